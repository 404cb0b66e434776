"""The sections of each version of the raw format, and the fields of their records.

A layout names the leading fields of each line of a record. A number that we do not use is written
`-`, and such a text `'`.
"""

VERSIONS = (23, 26, *range(29, 37))
HEADER = "IC SBASE REV XFRRAT NXFRAT BASFRQ"
TEXT_FIELDS = frozenset({"ID", "CKT", "NAME", "DROOP", "'"})
CONVERTER = "I BRIDGES ANGMX ANGMN - XC EBAS TR TAP - - - SETVL - - CNVCOD"
"""A line-commutated converter. The fields from SETVL on are those of a multi-terminal line."""
VSC = "I TYPE MODE DCSET ACSET ALOSS BLOSS MINLOSS"

_SINCE = {
    "load": 26,
    "transformer": 29,
    "VSC DC line": 29,
    "fixed shunt": 31,
    "GNE device": 31,
    "induction machine": 31,
    "switching device": 34,
    "voltage droop control": 36,
    "switching device rating set": 36,
}


def layouts(version: int) -> dict[str, list[str]]:
    """The sections in file order. Those after the last change no result."""

    def since(first: int, fields: str) -> str:
        return fields if version >= first else ""

    ratings = "- " * (12 if version >= 34 else 3)
    node, owners = since(35, "-"), "- " * 8
    if version >= 31:
        bus = "I NAME BASKV IDE AREA ZONE OWNER VM VA"
    elif version >= 26:
        bus = "I NAME BASKV IDE GL BL AREA ZONE VM VA OWNER"
    else:
        bus = "I IDE PL QL GL BL AREA VM VA NAME BASKV ZONE"
    sections = {
        "bus": [bus],
        "load": [
            "I ID STATUS AREA ZONE PL QL IP IQ YP YQ OWNER " + since(34, "- - DGENP DGENQ DGENF")
        ],
        "fixed shunt": ["I ID STATUS GL BL"],
        "voltage droop control": ["NAME STATUS"],
        "generator": [
            f"I ID PG QG QT QB VS IREG {node} MBASE ZR ZX RT XT GTAP STATUS RMPCT PT PB {node} "
            f"{since(31, owners + 'WMOD WPF')} {since(36, 'DROOP')}"
        ],
        "switching device rating set": [""],
        "branch": [
            f"I J CKT R X B {since(34, 'NAME')} {ratings} {'RATIO ANGLE' * (version < 29)} "
            f"GI BI GJ BJ STATUS {since(36, 'FLAG - LEN')}"  # Release 36.0 lacks the flag.
        ],
        "switching device": [f"I J CKT X {since(36, 'NAME') or ratings} STATUS"],
        "transformer adjustment": ["I J CKT - - - - - - TAB1"],
        "transformer": [
            "I J K CKT CW CZ CM MAG1 MAG2 - NAME STATUS " + since(34, owners + "' ZCOD"),
            "R12 X12 SBASE12 R23 X23 SBASE23 R31 X31 SBASE31 VMSTAR ANSTAR",
            *(f"WINDV{k} NOMV{k} ANG{k} {ratings} COD{k} - {node} - - - - - TAB{k}" for k in "123"),
        ],
        "area": [""],
        "two-terminal DC line": ["NAME MDC RDC SETVL VSCHD - RCOMP"],
        "VSC DC line": ["NAME STATUS RDC"],
        "impedance correction table": ["I"],
        "multi-terminal DC line": ["NAME NCONV NDCBS NDCLN MDC VCONV - VCONVN"],
        "multi-section line": [""],
        "zone": [""],
        "inter-area transfer": [""],
        "owner": [""],
        "FACTS device": ["NAME I J STATUS PDES QDES"],
        "switched shunt": [
            f"I {since(35, 'ID')} MODSW {since(32, 'ADJM STATUS')} - - - {node} {since(30, '-')} "
            f"{since(29, 'NAME')} BINIT"
        ],
        "GNE device": ["NAME ' NTERM"],
        "induction machine": [f"I ID STATUS - - - - - {since(36, 'NAME')} - - - - - PSET"],
    }
    order = [name for name in sections if version >= _SINCE.get(name, 0)]
    if version >= 29:
        order.remove("transformer adjustment")
    if version <= 30:
        order.remove("switched shunt")
        order.insert(order.index("impedance correction table"), "switched shunt")
    return {name: sections[name] for name in order}


def may_end_before(section: str, version: int) -> bool:
    """Whether whole files of this version are written without the section."""
    old = "inter-area transfer", "owner", "FACTS device"
    later = old if version < 29 else ("GNE device", "induction machine")
    return section in later
