"""Grid-forming inverters and load models, in modes, recipes and cards."""

import numpy as np
import pytest
from support import SPARE, changed_grid, cli_error, write_recipe

import tsabench_hub as tsa

INVERTER = "'REGFMA1' 1 0 0 0.5 0.01 0.01 2 1.5 0 9 -9 9 -9 0.05 0.05 0.01 0.1 0 1 0 5.86 /"


def test_two_equal_inverters_swing_against_each_other(tmp_path):
    buses = "1,'',1,3\n2,'',1,2\n3\n0\n3,,,,,100,0\n0\n0\n"
    units = "1,,50,,,,,,,0,0.2\n2,,50,,,,,,,0,0.2\n0\n"
    (tmp_path / "g.raw").write_text(f"0,100,33\n\n\n{buses}{units}1,3,,0,0.2\n2,3,,0,0.2\nQ\n")
    (tmp_path / "g.dyr").write_text(f"1 {INVERTER}\n2 {INVERTER}\n")
    (mode,) = tsa.find_modes(tsa.load_grid(tmp_path / "g.raw", tmp_path / "g.dyr"))
    assert sorted(np.abs(list(mode.shape_deg.values()))) == pytest.approx([0, 180], abs=0.1)


def recipe_for(grid, *changes):
    files = f'raw = "{grid.raw.name}"\ndyr = "{grid.dyr.name}"'
    return write_recipe(grid.raw.parent, ('name = "wscc9"', files), *changes, text=SPARE)


def test_drawn_states_are_refused_for_an_inverter(tmp_path):
    grid = changed_grid(tmp_path, "smib")
    grid.dyr.write_text(f"1 {INVERTER}\n2 'GENCLS' 1 0 0 /\n")
    faults = "[faults]\nclearing_time_s = [0.1, 0.6]\nheld_out_buses = [8]"
    states = "[states]\nangle_rad = [0, 1]\nspeed_deviation_pu = [0, 0.01]"
    recipe = recipe_for(grid, (faults, states), ('kind = "snapshot"', 'kind = "state"'))
    assert "the speed of REGFMA1 at 1:1" in cli_error("build", recipe, "--store", tmp_path / "s")


def test_a_card_counts_the_loads_that_have_a_model(tmp_path):
    grid = changed_grid(tmp_path, "wscc9")
    ieel = "1 0 0 1 0 0 0 0 1.5 0 0 2 0 0 /"
    motor = "1 0.02 0.1 3 0.02 0.1 0 0 0 0 0 0 0 1.25 0.5 0 0 0 2 0 /"
    grid.dyr.write_text(f"{grid.dyr.read_text()}\n0 'IEELAL' * {ieel}\n6 'CIM5BL' * {motor}\n")
    recipe = recipe_for(grid, ("302", "40"), ("rows = 60", "rows = 8"), ("rows = 120", "rows = 8"))
    card = (tsa.build(recipe, store=tmp_path / "s", workers=1) / "README.md").read_text()
    assert "2 IEELAL" in card
    assert "1 CIM5BL" in card
