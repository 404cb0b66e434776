import pytest
from support import changed_grid, cli_error, cli_json, write_recipe

import tsabench_hub as tsa
from tsabench_hub.generate.grid_tables import GridSource
from tsabench_hub.generate.recipe import read_recipe
from tsabench_hub.grid.powerflow import solve_power_flow

STABILISER = "STAB1 20 10 2.5 0.02 0.56 5.4 0.1"


def test_a_loaded_grid_keeps_its_earlier_choices():
    first = {"constant_power": 0.2, "omit": "IEEEST", "as_load": "4:1", "stabiliser": STABILISER}
    stepwise = tsa.load_grid(tsa.load_grid("kundur", **first), omit="TGOV1", constant_current=0.3)
    at_once = tsa.load_grid("kundur", **first | {"omit": ["IEEEST", "TGOV1"]}, constant_current=0.3)
    assert stepwise.modelling == at_once.modelling
    assert tsa.load_grid(stepwise, stepwise.dyr).modelling == at_once.modelling
    assert tsa.load_grid(stepwise) is stepwise
    assert isinstance(stepwise, tsa.Grid)


def test_a_share_can_be_taken_back_and_is_checked_with_the_earlier_one():
    grid = tsa.load_grid("kundur", constant_power=0.6)
    assert tsa.load_grid(grid, constant_power=0).modelling == tsa.load_grid("kundur").modelling
    with pytest.raises(tsa.TsabenchError, match="at most 1 in all"):
        tsa.load_grid(grid, constant_current=0.6)


@pytest.mark.parametrize("choice", [{"as_load": 3}, {"omit": [None]}, {"stabiliser": ["STAB1"]}])
def test_a_choice_of_the_wrong_type_is_refused_by_name(choice):
    with pytest.raises(tsa.TsabenchError, match=f"^{next(iter(choice))}: "):
        tsa.load_grid("kundur", **choice)


def test_one_share_covers_p_and_q_and_a_pair_separates_them(tmp_path):
    event = ("simulate", "wscc9", "--fault-bus", 7, "--clear", 0.05, "--constant-current")
    spreads = {
        text: cli_json(*event, text)["max_angle_spread_deg"] for text in ("1", "1, 1", "1,0", "0,1")
    }
    assert spreads["1"] == spreads["1, 1"]
    assert len(set(spreads.values())) == 3
    path = write_recipe(tmp_path, ("[grid]", "[grid]\nconstant_current = [1, 0]"))
    grid = tsa.load_grid("wscc9", **read_recipe(path).grid.modelling)
    assert tsa.simulate(grid, fault_bus=7, clear_s=0.05).max_angle_spread_deg == spreads["1,0"]


def test_a_recipe_stores_equal_shares_as_one_number():
    one, pair = (GridSource(name="smib", constant_power=given) for given in (0.2, (0.2, 0.2)))
    assert one == pair
    assert '"constant_current":0.0,"constant_power":0.2,' in pair.model_dump_json()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--constant-power", "0,5"], "numbers from 0 to 1"),
        (["--constant-power", "0.1,0.1,0.1"], "or a pair"),
        (["--constant-power", "0.1,"], "--constant-power"),
        (["--constant-power", "0,0.6", "--constant-current", "1,0.5"], "at most 1 in all"),
        (["--motors", "30"], "one number from 0 to 1"),
        (["--motors", "nan"], "one number from 0 to 1"),
    ],
)
def test_impossible_shares_are_refused(options, message):
    assert message in cli_error("simulate", "wscc9", *options)


def test_motors_reach_the_grid_from_a_recipe_and_are_stored_only_if_used():
    source = GridSource(name="wscc9", motors=0.3)
    assert tsa.load_grid(tsa.load_grid("wscc9", **source.modelling)).modelling.motors == 0.3
    assert GridSource.model_validate_json(source.model_dump_json()) == source
    assert "motors" not in GridSource(name="wscc9", motors=0).model_dump_json()


def test_a_unit_whose_remote_bus_is_the_swing_bus_regulates_its_own(tmp_path):
    grid = changed_grid(tmp_path, "kundur", raw=[("1.0100,0,", "1.0200,3,")])
    assert solve_power_flow(grid).voltage_pu[[1, 2]] == pytest.approx([1.02, 1.03])
