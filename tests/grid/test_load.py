import pytest

import tsabench_hub as tsa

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
