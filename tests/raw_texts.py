"""One small network as each version of the raw format writes it, with room for more equipment."""

from tsabench_hub.grid.powerflow import as_solved
from tsabench_hub.grid.psse.raw import read_raw

VERSIONS = (23, 26, 29, 30, 31, 32, 33, 34, 35, 36)
# Number, type, load in MW and Mvar, and shunt in Mvar.
BUSES = ((1, 3, 0, 0, 0), (2, 2, 0, 0, 0), (3, 1, 120, 30, 15), (4, 1, 40, 10, 0))
LINES = ((1, 2, 1), (1, 3, 1), (2, 3, 1), (1, 4, 0))
TAIL = "mtdc multisection zone transfer owner facts"
ORDER = {
    23: f"bus generator branch adjustment area dc switched table {TAIL}",
    26: f"bus load generator branch adjustment area dc switched table {TAIL}",
    29: f"bus load generator branch transformer area dc vsc switched table {TAIL}",
    31: f"bus load shunt generator branch transformer area dc vsc table {TAIL} switched gne motor",
    34: "settings bus load shunt generator branch switch transformer area dc vsc table "
    f"{TAIL} switched gne motor substation",
    36: "settings bus load shunt droop generator ratings branch switch transformer area dc vsc "
    f"table {TAIL} switched gne motor types interface element substation",
}
DEVICES = {
    "dc": "'POLE',1,5.0,50,250\n1,1,20,15,0,10,230,0.85,1\n4,1,20,18,0,10,230,0.85,1",
    "vsc": "'LINK',1,2.0\n2,1,1,200,1.0,500,0,0\n3,2,2,30,0.8,500,0,0",
    "mtdc": "'MESH',3,3,2,1,4\n1,2,20,15,0,5,230,1,1,1.5,0.5,0.01,20,1,0,1\n"
    "2,2,20,15,0,5,230,1,1,1.5,0.5,0.01,10,1,0,1\n4,2,20,15,0,5,230,1,1,1.5,0.5,0.01,500,1,0,1\n"
    "1,1\n2,2\n3,4\n1,3,'1',1,5.0\n2,3,'1',1,5.0",
    "facts": "'UPFC',2,3,1,25,5",
    "gne": "'BOX','MODEL',2,3,4,12,0,1\n1,1,3\n" + "0," * 9 + "0\n0,0\n'A'",
    "motor": "4,'M1',1,1,2,1,1,1,1,1,10,230,2,8.0",
}


def _either(version, by_first_version):
    return by_first_version[max(first for first in by_first_version if first <= version)]


def raw_text(version=33, header=None, tab=0, **more):
    """`more` adds records to sections. `tab` is the transformer's correction table."""
    rates = ",".join(["0.0"] * (12 if version >= 34 else 3))
    node, name = "0," * (version >= 35), "'A NAME'," * (version >= 34)
    tap = "0.0,0.0," * (version <= 26)
    sections = {
        "settings": ["GENERAL, THRSHZ=0.0001", 'RATING, 1, "RATE1 ", "SET 1"'],
        "bus": [
            _either(
                version,
                {
                    23: f"{n},{kind},{p}.0,{q}.0,0.0,{b}.0,7,1.0,0.0,'BUS {n}',230.0,8",
                    26: f"{n},'BUS {n}',230.0,{kind},0.0,{b}.0,7,8,1.0,0.0,1",
                    31: f"{n},'BUS {n}',230.0,{kind},7,8,1,1.0,0.0",
                },
            )
            for n, kind, p, q, b in BUSES
        ],
        "load": [f"{n},'1',1,7,8,{p},{q},0,0,0,0,1" for n, _, p, q, _ in BUSES if p],
        "shunt": ["3,'1',1,0.0,15.0"],
        "generator": [
            f"{n},'1',{p},0,90,-90,1.02,0,{node}{mva},0,0.2,0,0,1,1,100,150,0"
            for n, p, mva in ((1, 80, 200), (2, 80, 150))
        ],
        "branch": [
            f"{a},-{b},'1',0.01,0.1,0.02,{name}{rates},{tap}0.0,0.0,0.0,0.0,{status}"
            for a, b, status in LINES
        ]
        + [f"3,4,'T',0.0,0.05,0.0,{rates},1.05,3.0,0.0,0.0,0.0,0.0,1"] * (version <= 26),
        "adjustment": [f"3,4,'T',0,1.5,0.5,1.5,0.5,0.01,{tab}"],
        "transformer": [
            "3,4,0,'T',1,1,1,0,0,2,'TAP',1\n0.0,0.05,100\n"
            f"1.05,0,3.0,{rates},0,0,{node}1.1,0.9,1.1,0.9,33,{tab}\n1.0,0"
        ],
        "switched": [
            _either(
                version,
                {
                    23: "4,1,1.1,0.9,0,12.0,2,20.0",
                    29: "4,1,1.1,0.9,0,' ',12.0,2,20.0",
                    30: "4,1,1.1,0.9,0,100.0,' ',12.0,2,20.0",
                    32: "4,1,0,1,1.1,0.9,0,100.0,' ',12.0,2,20.0",
                    35: "4,'1',1,0,1,1.1,0.9,0,0,100.0,' ',12.0,1,2,20.0",
                },
            )
        ],
        "zone": ["8,'SOUTH'"],
    }
    lines = [header or f"0, 100.0, {version}, 0, 0, 60", "A title", ""]
    for section in _either(version, ORDER).split():
        lines += [*sections.get(section, []), *filter(None, [more.get(section)]), "0 / end"]
    return "\n".join([*lines, "Q\n"])


def read(folder, text):
    (folder / "grid.raw").write_text(text, encoding="utf-8")
    return as_solved(read_raw(folder / "grid.raw"))
