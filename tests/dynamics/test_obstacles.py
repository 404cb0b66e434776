"""What cannot be simulated is listed in one pass, and goes only by the user's choice."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pytest
from support import changed_grid, cli, cli_error, cli_json

import tsabench_hub as tsa
from tsabench_hub.dynamics.devices.blocks import limit, limits_in_force
from tsabench_hub.dynamics.devices.choices import describe_choices
from tsabench_hub.dynamics.devices.governors.tgov1 import TGOV1
from tsabench_hub.dynamics.devices.library import known_models
from tsabench_hub.dynamics.devices.machines.gencls import GENCLS
from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.dynamics.devices.unit import Start, Unit
from tsabench_hub.dynamics.engine import system
from tsabench_hub.dynamics.engine.inspection import inspect_grid
from tsabench_hub.grid.departures import Departure
from tsabench_hub.grid.powerflow import solve_power_flow

FAULT = {"fault_bus": 7, "clear_s": 0.05}


def with_records(folder, *records, without=()):
    """Kundur's grid, without the records that begin so, and with these."""
    lines = tsa.load_grid("kundur").dyr.read_text().splitlines()
    kept = [line for line in lines if not " ".join(line.split()).startswith(without)]
    path = folder / f"{len(list(folder.iterdir()))}.dyr"
    path.write_text("\n".join([*kept, *records]))
    return tsa.load_grid("kundur", path)


@pytest.fixture
def troubled(tmp_path):
    return with_records(
        tmp_path,
        "1 'SEXS' 1 1 1 200 0.02 -6 1.5 /",
        "1 'USRMDL' 1 'MYOEL' 10 0 0 /",
        "Line 'Toggle' Line_8 2.0 /",
        "2 'GENTPJ' 1 1 2 3 /",
        "3 'TGOV1' 1 0 0.5 1 0 2 7 0 /",
        "4 'GENCLS' 1 6 0 /",
        without=("1 'SEXS'", "2 'GENROU'", "3 'TGOV1'", "4 'IEEEST'"),
    )


def test_every_obstacle_is_found_with_its_power_and_nothing_is_compiled(troubled, monkeypatch):
    monkeypatch.setattr(system, "Kernels", None)
    found, cleared = inspect_grid(troubled)
    assert [(each.title, each.mw and round(each.mw), each.entries) for each in found] == [
        ("USRMDL:MYOEL", 700, ["USRMDL:MYOEL"]),
        ("TOGGLE", None, ["TOGGLE"]),
        ("GENTPJ", 700, ["GENTPJ"]),
        ("TGOV1 (parameters that cannot be simulated)", 719, ["3:1 TGOV1"]),
        ("GENROU (replaced by a later record)", 700, ["4:1 GENROU"]),
        ("NONE (no machine model)", 700, ["NONE"]),
        ("SEXS (depends on a model that is absent)", 700, ["4:1 SEXS"]),
        ("SEXS (starts outside a limit)", 700, ["1:1 SEXS"]),
    ]
    assert inspect_grid(cleared) == ([], cleared)


@pytest.mark.parametrize("command", ["simulate", "cct --fault-bus 7", "screen", "modes"])
def test_each_command_refuses_with_the_whole_list(troubled, command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    message = cli_error(*command.split(), "kundur", "--dyr", troubled.dyr)
    assert message.count("Suggestion: ") == 8
    assert re.search(r"1:1, SEXS: the .* starts at 1\.9\d+, above its upper limit of 1.5", message)
    assert "--accept-suggestions" in message


def test_accepted_suggestions_are_printed_and_equal_the_same_choices_made_by_hand(troubled):
    asked = ("simulate", "kundur", "--dyr", troubled.dyr, "--fault-bus", 7, "--clear", 0.05)
    assert cli(*asked, "--accept-suggestions").stderr.count("Suggestion: ") == 8
    omit = ["USRMDL:MYOEL", "TOGGLE", "GENTPJ", "3:1 TGOV1", "4:1 GENROU", "4:1 SEXS"]
    by_hand = [word for name in omit for word in ("--omit", name)]
    run = cli_json(*asked, *by_hand, "--as-load", "none", "--widen", "1:1 sexs")
    assert run["omitted_models"] == omit
    ours = tsa.simulate(troubled, accept_suggestions=True, **FAULT)
    assert ours.max_angle_spread_deg == run["max_angle_spread_deg"]
    assert tsa.find_modes(troubled, accept_suggestions=True)
    assert tsa.critical_clearing_time(troubled, fault_bus=7, accept_suggestions=True).cct_s
    assert tsa.screen(troubled, contingencies=[FAULT], accept_suggestions=True)


def test_a_grid_with_no_obstacle_is_left_as_it_is(capsys):
    grid = tsa.load_grid("kundur")
    assert tsa.load_grid(grid, accept_suggestions=True) is grid
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("record", "by_hand"),
    [
        ("'TGOV1' 1 0.05 0.5 0.5 0 2 7 0", "'TGOV1' 1 0.05 0.5 {} 0 2 7 0"),
        ("'TGOV1' 1 0.05 0.5 1 0.9 2 7 0", "'TGOV1' 1 0.05 0.5 1 {} 2 7 0"),
        ("'TGOV1' 1 0.05 0.5 0.7 0.79 2 7 0", "'TGOV1' 1 0.05 0.5 0.79 0.7 2 7 0"),
        ("'GAST' 1 0.05 0.4 0.1 3 0.6 2 1 0 0", "'GAST' 1 0.05 0.4 0.1 3 {} 2 1 0 0"),
    ],
)
def test_a_widened_limit_acts_as_the_starting_value_written_in_the_file(tmp_path, record, by_hand):
    grid = with_records(tmp_path, f"1 {record} /", without="1 'TGOV1'")
    started = system.system_of(widened := tsa.load_grid(grid, accept_suggestions=True))
    start = started.base_start.values[0, started.row["1:1", "valve"]]
    edited = with_records(tmp_path, f"1 {by_hand.format(start)} /", without="1 'TGOV1'")
    ours, theirs, free = (
        tsa.simulate(each, **FAULT, load_step="all=5%" if "0.9" not in record else "all=-5%")
        for each in (widened, edited, "kundur")
    )
    speeds = [run.trajectory["speed_pu:1:1"] for run in (ours, theirs, free)]
    assert np.abs(speeds[0] - speeds[1]).max() < 1e-9 < 1e-5 < np.abs(speeds[0] - speeds[2]).max()
    assert widened.modelling.omit == ()


def test_a_limit_that_follows_a_voltage_still_does_so_when_widened():
    site = Site("unit", 0, 100, 0, GENCLS(1, 0), widened=frozenset({"GENCLS"}))
    grid, memory = tsa.load_grid("smib"), {("unit", "a leeway down"): 0, ("unit", "a leeway up"): 0}
    start = Start(np.ones(1, complex), 0, np.zeros(1, complex), widening=True)
    assert limit(Unit(grid, site, memory, start), "a", 3.0, -2.0, 2.0) == 3
    assert limits_in_force(Unit(grid, site, memory), "a", -2 * 0.5, 2 * 0.5) == (-1, 2)


def test_other_operating_points_widen_the_named_model_and_no_other(tmp_path):
    grid = with_records(
        tmp_path,
        "1 'SEXS' 1 1 1 200 0.02 -6 1.5 /",
        "1 'TGOV1' 1 0.05 0.5 0.85 0 2 7 0 /",
        without=("1 'SEXS'", "1 'TGOV1'"),
    )
    grid = tsa.load_grid(grid, accept_suggestions=True)
    flows = [
        solve_power_flow(replace(grid, generators=replace(grid.generators, p_pu=outputs)))
        for outputs in grid.generators.p_pu + np.outer([-0.4, 0.4, 1], [1, -1, 0, 0])
    ]
    breaches = system.system_of(grid).start(flows).breaches
    assert [[breach[:2] for breach in point] for point in breaches] == [[], [], [("1:1", "TGOV1")]]
    assert "widened to each start that lies outside them: 1:1 SEXS." in describe_choices(grid)[0]


def test_a_model_that_widening_does_not_bring_to_rest_is_omitted(tmp_path, monkeypatch):
    @dataclass(frozen=True)
    class LEAKY(TGOV1):
        def derivatives(self, unit):
            super().derivatives(unit)
            unit.set_rate("valve", np.minimum(self.v_max - unit["valve"], 0.0))

    monkeypatch.setitem(known_models(), "LEAKY", LEAKY)
    grid = with_records(tmp_path, "1 'LEAKY' 1 0.05 0.5 0.5 0 2 7 0 /", without="1 'TGOV1'")
    (found,), _ = inspect_grid(grid)
    assert (found.key, found.entries) == ("omit", ["LEAKY"])
    assert "does not stay at its starting value" in found.causes[0]


def test_an_error_in_a_models_equations_is_listed_with_the_rest(tmp_path):
    grid = changed_grid(tmp_path, "kundur", dyr=[("'IEEEST' 1  1 0", "'IEEEST' 1  5 99")])
    grid = replace(grid, records=grid.records[:-4])
    with pytest.raises(tsa.TsabenchError, match=r"(?s)no machine model.*IEEEST.*99"):
        tsa.simulate(grid, **FAULT)


def test_of_two_records_of_one_model_only_the_earlier_is_omitted(tmp_path):
    grid = with_records(tmp_path, "1 'SEXS' 1 1 1 50 0.02 -6 7 /")
    cleared = tsa.load_grid(grid, accept_suggestions=True)
    assert cleared.modelling.omit == ("1:1 SEXS LINE 2",)
    assert system.system_of(cleared).sites[0].controllers[-1].k == 50


def test_suggestions_that_leave_no_machine_are_refused(tmp_path):
    (tmp_path / "none.dyr").write_text("1 'GENTPJ' 1 1 /")
    asked = ("simulate", "wscc9", "--dyr", tmp_path / "none.dyr", "--accept-suggestions")
    assert "no machine is left" in cli_error(*asked)


def test_a_departure_from_the_raw_file_must_be_accepted(troubled):
    departure = Departure("dc-lines", "DC lines", ("7-9",), 200.0, "Hold them as load.")
    with pytest.raises(tsa.TsabenchError, match=r"(?s)DC lines: 1 with 200 MW.*GENTPJ.*outside"):
        tsa.load_grid(replace(troubled, departures=(departure,)))
    grid = replace(tsa.load_grid("kundur"), departures=(departure,))
    with pytest.raises(tsa.TsabenchError, match="DC lines"):
        system.system_of(grid)
    with pytest.raises(tsa.TsabenchError, match="Did you mean 'dc-lines'"):
        tsa.load_grid(grid, accept="dc")
    accepted = tsa.load_grid(grid, accept="DC-lines")
    assert tsa.load_grid(grid, accept_suggestions=True).modelling == accepted.modelling
    assert describe_choices(accepted) == ["DC lines: 1 with 200 MW (7-9). Hold them as load."]


def test_a_controller_that_the_file_leaves_nothing_to_act_on_is_named_and_changes_nothing(tmp_path):
    classical = "4 'GENCLS' 1 6 0 /"
    grid = with_records(tmp_path, classical, without="4 'GENROU'")
    bare = with_records(tmp_path, classical, without=("4 'GENROU'", "4 'SEXS'", "4 'IEEEST'"))
    notes = cli("modes", "kundur", "--dyr", grid.dyr).stderr
    assert "SEXS has nothing to act on, so it has no effect, at 1 of the generators (4:1)" in notes
    assert "a stabiliser with no exciter has no effect, at 1 of the generators (4:1)" in notes
    assert tsa.simulate(grid, **FAULT) == tsa.simulate(bare, **FAULT)


def test_a_machine_far_beyond_its_base_is_given_its_output_as_its_base():
    base = tsa.load_grid("wscc9")
    small = replace(base, generators=replace(base.generators, mva=np.array([100, 5.0, 20.0])))
    with pytest.raises(tsa.TsabenchError, match=r"beyond MBASE: 2 with 248 MW \(2:1, 3:1\)"):
        tsa.simulate(small, **FAULT)
    rebased = tsa.load_grid(small, accept_suggestions=True)
    assert [site.mva for site in system.system_of(rebased).sites] == pytest.approx(
        [100, abs(163 + 6.65j), abs(85 - 10.86j)], abs=0.01
    )
    assert describe_choices(rebased) == ["MBASE is raised to the stored output at 2:1, 3:1."]


def test_a_case_that_is_stored_out_of_balance_is_named_with_its_power(tmp_path):
    grid = changed_grid(tmp_path, "wscc9", raw=[("125.00", "175.00")])
    notes = cli("modes", grid.raw, "--dyr", grid.dyr).stderr
    taken_up = re.search(r"stored (\d+) MW out of balance. The swing bus, 1, .* from 72 to", notes)
    assert 50 <= int(taken_up[1]) <= 52  # The load, and its losses.
    assert "balance" not in cli("modes", "wscc9", "--constant-power", 0.01).stderr


def test_a_name_in_widen_must_match_a_record():
    assert "Did you mean '1:1 SEXS'" in cli_error("modes", "kundur", "--widen", "1:1 SEX")
