"""Equipment that is held as load, further swing buses, and islands."""

import contextlib
import random
import re

import numpy as np
import pytest
from raw_texts import DEVICES, VERSIONS, raw_text, read
from support import edited, shared

from tsabench_hub import TsabenchError, load_grid
from tsabench_hub.grid.powerflow import solve_power_flow
from tsabench_hub.grid.psse.dyr import read_dyr
from tsabench_hub.grid.psse.raw import read_raw


def held_mva(grid):
    loads = grid.loads
    assert loads.by_bus(len(grid.buses.number)) == pytest.approx(grid.buses.load_pu)
    return loads.load_pu[loads.stands_in, 0] * grid.base_mva


@pytest.mark.parametrize(
    ("section", "key", "drawn_mw"),
    [
        ("dc", "dc-lines", [50, -49.802]),  # 199 A through 5 ohm
        ("vsc", "dc-lines", [-30, 31.045]),
        ("mtdc", "dc-lines", [20, 10, -30]),
        ("facts", "facts", [25, -25]),
        ("gne", "gne-devices", [0, 0]),
        ("motor", "induction-machines", [8]),
    ],
)
def test_in_an_unsolved_case_a_device_draws_what_it_is_set_to(tmp_path, section, key, drawn_mw):
    grid = read(tmp_path, raw_text(**{section: DEVICES[section]}))
    (departure,) = grid.departures
    assert held_mva(grid).real == pytest.approx(drawn_mw, abs=1e-3)
    assert (departure.key, departure.mw) == (key, pytest.approx(max(np.abs(drawn_mw))))
    assert "estimated" in departure.suggestion
    with pytest.raises(TsabenchError, match=departure.title):
        load_grid(grid.raw, load_grid("smib").dyr)


def test_in_a_solved_case_a_device_draws_what_the_voltages_show(tmp_path):
    """A load of the solved nine-bus case gives way to a device whose set-points say nothing."""
    base = load_grid("wscc9")
    text = edited(
        base.raw.read_text(),
        ("125.00,   50.00", "0, 0"),
        ("BEGIN FACTS DEVICE DATA\n", "\n'SVC',5,0,1\n'OFF',6,0,0\n"),
    )
    grid = read(tmp_path, text)
    assert held_mva(grid) == pytest.approx([125 + 50j], abs=0.05)
    assert "stored injection" in grid.departures[0].suggestion
    assert solve_power_flow(grid).voltage_pu == pytest.approx(base.buses.voltage_pu, abs=2e-5)


def test_a_dc_lines_estimate_agrees_with_what_powerworld_solved(tmp_path):
    path = shared("more-cases", "ieee300-orig", "ieee300bus.raw")
    unsolved = re.sub(r"(?m)^( *(119|120),'.{13}.*,) *-?\d+\.\d+$", r"\g<1>0.0", path.read_text())
    grid = read(tmp_path, unsolved)
    assert "estimated" in grid.departures[0].suggestion
    assert held_mva(grid) == pytest.approx(held_mva(read_raw(path)), abs=0.3)


def test_further_swing_buses_keep_their_stored_output(tmp_path):
    grid = read(tmp_path, edited(raw_text(), ("230.0,2,", "230.0,3,")))
    assert [(each.key, each.places, each.mw) for each in grid.departures] == [
        ("swing-buses", ("bus 2 on line 5",), 80)
    ]
    assert solve_power_flow(grid).generation_pu[1].real == pytest.approx(0.8)


def test_the_largest_plant_stands_in_for_a_missing_swing_bus(tmp_path):
    grid = read(tmp_path, edited(raw_text(), ("230.0,3,", "230.0,2,")))
    assert (grid.departures[0].key, grid.buses.number[grid.swing_bus]) == ("swing-buses", 1)


def test_only_the_largest_island_is_kept_and_feels_no_change(tmp_path):
    far = {
        "bus": "8,'FAR',230.0,3\n9,'FARTHER',230.0,1",
        "branch": "8,9,'1',0,0.1",
        "generator": "8,'G',70",
        "load": "9,'L',1,1,1,20",
        "dc": DEVICES["dc"].replace("\n1,", "\n9,"),
    }
    grid = read(tmp_path, raw_text(**far))
    assert [(each.key, round(each.mw)) for each in grid.departures] == [
        ("dc-lines", 50),
        ("islands", 70),
    ]
    assert grid.buses.number.tolist() == [1, 2, 3, 4]
    assert held_mva(grid).real == pytest.approx([-49.802], abs=1e-3)
    (tmp_path / "g.dyr").write_text(
        "8 'GENCLS' G 3 0 /\n9 'IEELBL' * 1 /\n'Pole' 'CDC4T' 5 5 /\n'POLE' 'USRDCL' 'MINE' 18 /\n"
        "Line 'Toggle' Line_8 2.0 /\n2 'USRMDL' 1 'MYGOV' 5 0 /\n2 'USRBUS' 'PLANT' 504 /"
    )
    left = [r.model for r in read_dyr(tmp_path / "g.dyr") if r.unit not in grid.idle_units]
    assert left == ["TOGGLE", "USRMDL:MYGOV", "USRBUS:PLANT"]


JUNK = [
    "",
    "0",
    "-1",
    "1",
    "2",
    "3",
    "4",
    "9",
    "1e30",
    "-1e30",
    "1e-30",
    "nan",
    "'",
    "/",
    "Q",
    "\n",
]
DYR = (
    "1 'GENCLS' 1 3 0 /\n2 'GENCLS' '1' 3,\n0 /\n'POLE' 'CDC4T' 5 5 /\n"
    "Line 'Toggle' Line_8 2.0 /\n2 'USRMDL' 1 'MYGOV' 5 0 /\n0 'IEELAL' '*' 1 /\n"
)


def damaged(text, chance):
    tokens = re.split(r"([,\s]+)", text)
    for _ in range(chance.randint(0, 3)):
        tokens[chance.randrange(0, len(tokens), 2)] = chance.choice(JUNK)
    lines = "".join(tokens).split("\n")
    if chance.random() < 0.2:
        at = chance.randrange(len(lines))
        lines[at : at + 1] = lines[at : at + 1] * chance.choice([0, 2])
    return "\n".join(lines)


def read_damaged(folder, seed):
    """Whether a damaged pair of files was read and solved. Only a clear error may stop it."""
    chance = random.Random(seed)
    version = chance.choice(VERSIONS)
    more = DEVICES | {
        "table": "1,0.9,1.4,0,1.1,1.0,0,0,0,0" if version >= 34 else "1,0.9,1.4,1.1,1.0",
        "generator": "4,'W',9,1,5,-5,1,0," + "0," * (version >= 35) + "20,0,1,0.01,0.1,1.02,1,100",
        "transformer": "1,2,3,'S',1,1,1\n0,0.2,100,0,0.3,100,0,0.4,100,1.0,0\n1.0\n1.0\n1.0",
        "switch": "2,3,'@1',0.0001",
        "droop": "'SLOPE',1",
    }
    kept = {name: text for name, text in more.items() if chance.random() < 0.5}
    text = raw_text(version, chance.choice([None, "0 100"]), tab=1, **kept)
    (folder / "g.dyr").write_text(damaged(DYR, chance))
    with contextlib.suppress(TsabenchError):
        read_dyr(folder / "g.dyr")
    with contextlib.suppress(TsabenchError):
        flow = solve_power_flow(read(folder, damaged(text, chance)))
        assert np.isfinite(flow.generation_pu).all()
        return True
    return False


@pytest.mark.filterwarnings("error")
def test_damaged_files_give_a_grid_or_a_clear_error(tmp_path):
    assert 60 < sum(read_damaged(tmp_path, seed) for seed in range(200)) < 180
