"""The public cases in motion, the user's choices about a grid, and inverters."""

from dataclasses import replace

import numpy as np
import pytest
from support import changed_grid, public_grid, shared

from benchmarks.public_grids import pairs_in, try_grid
from tsabench_hub import TsabenchError, find_modes, load_grid, simulate
from tsabench_hub.dynamics.devices.choices import unsupported
from tsabench_hub.dynamics.devices.sites import read_sites
from tsabench_hub.dynamics.engine.batch import Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import safe_step_s
from tsabench_hub.dynamics.engine.system import system_of

FAULT = {"fault_bus": 7, "clear_s": 0.05}
FOREIGN = [("1 'SEXS'", "1 'ESST9Z'"), ("2 'GENROU'", "2 'GENTPJ'"), ("  3 'GENROU'", "/")]


@pytest.mark.parametrize("case", ["activsg500", "saudi225", "wecc240", "nets68", "benchmark4"])
def test_a_public_grid_stays_flat(case):
    system = system_of(public_grid(case))
    states = Recording(system.rows(system.states), frames=600)
    run = run_batch(Cases.of(system), Physics(safe_step_s(system)), states)
    assert run.times_s[0, -1] > 9.9
    assert np.abs(run.frames[0] - run.frames[0, 0]).max() < 1e-6


SMALL_GRIDS = (
    "australia14 benchmark4-rena brazil7 hawaii40 ieee14-ren ieee145 ieee39-pes ieee39-rlgc "
    "kundur-wind nordic44 savnw shandong133 threemib wscc9-gridpack"
).split()


@pytest.mark.parametrize("case", SMALL_GRIDS)
def test_a_public_grid_runs_as_it_comes(case):
    trial = try_grid(*pairs_in(shared("more-cases", case))[case])
    assert not trial.failures
    assert len(trial.runs) == min(10, len(trial.grid.buses.number))


def test_a_stabiliser_of_very_high_gain_gives_no_false_growing_mode():
    assert min(mode.damping_ratio for mode in find_modes(public_grid("activsg500"))) > 0.05


def test_a_start_outside_limits_is_refused_until_those_controllers_are_omitted():
    with pytest.raises(TsabenchError, match=r"(?s)3135:NG, SEXS.*5032:W, REPCA1"):
        system_of(public_grid("wecc240-v34")).base_start  # noqa: B018
    chosen = public_grid("wecc240-v34", omit=["3135:ng sexs", "5032:W REPCA1"])
    assert system_of(chosen).base_start.breaches == [[]]


def test_unsupported_models_are_listed_with_their_power_and_go_only_by_choice(tmp_path):
    grid = changed_grid(tmp_path, "kundur", dyr=FOREIGN)
    listed = r"(?s)ESST9Z: 1 with 700 MW.*GENTPJ: 1 with 700 MW.*model\): 2 with 1,419 MW"
    with pytest.raises(TsabenchError, match=listed):
        simulate(grid, **FAULT)
    with pytest.raises(TsabenchError, match=r"model\): 2 with 1,419 MW"):
        simulate(load_grid(grid, omit=["ESST9Z", "GENTPJ"]), **FAULT)
    chosen = load_grid(grid, omit="esst9z", as_load=["GENTPJ", "NONE"])
    sources = [type(site.source).__name__ for site in read_sites(chosen)]
    assert sources == ["GENROU", "ZipLoad", "ZipLoad", "GENROU"]
    with pytest.raises(TsabenchError, match="Did you mean 'ESST9Z'"):
        simulate(load_grid(grid, omit="ESST9"), **FAULT)


def test_users_models_loads_relays_and_stray_records_are_each_named(tmp_path):
    base = load_grid("kundur")
    first = base.dyr.read_text().splitlines()[0]
    more = (
        "1 'USRMDL' 1 'MYOEL' 10 0 0 /\n7 'CLODBL' 1 0 /\n0 'LDFRAL' * 1 /\n7 'DISTR1' 8 1 /\n"
        f"99 'SEXS' 1 1 1 200 0.02 -6 7 /\n{first}\n\x1a"
    )
    (tmp_path / "more.dyr").write_text(base.dyr.read_text() + more)
    grid = load_grid("kundur", tmp_path / "more.dyr")
    found = {each.model: each.mw and round(each.mw) for each in unsupported(grid)}
    expected = {"USRMDL:MYOEL": 700, "CLODBL": 967, "LDFRAL": 2734, "DISTR1": None, "UNKNOWN": None}
    assert found == expected
    expected = replace(simulate(base, **FAULT), omitted_models=list(found))
    assert simulate(load_grid(grid, omit=found), **FAULT) == expected


def test_a_generator_as_a_load_is_a_negative_load(tmp_path):
    netted = load_grid("wscc9", as_load="3:1")
    power = 100 * system_of(netted).base_start.nortons[0, 2].conjugate() * 1.025**2
    assert (power.real, power.imag) == pytest.approx((-85, 10.86), abs=0.01)
    text = netted.raw.read_text()
    unit = next(line for line in text.splitlines() if "-51.2" in line)
    load = next(line for line in text.splitlines() if "125.00" in line)
    added = f"{load}\n3,'1',1,1,1,{power.real},{power.imag}"
    record = netted.dyr.read_text().splitlines()[-1]
    by_hand = changed_grid(tmp_path, "wscc9", [(unit + "\n", ""), (load, added)], [(record, "")])
    ours, theirs = (simulate(grid, **FAULT).max_angle_spread_deg for grid in (netted, by_hand))
    assert ours == pytest.approx(theirs, abs=1e-4)
    assert simulate(netted, trip_generator="3").trajectory["speed_pu:1:1"][-1] < 0.99


def test_an_added_stabiliser_equals_one_in_the_file(tmp_path):
    base = load_grid("kundur")
    lines = base.dyr.read_text().splitlines()
    (tmp_path / "bare.dyr").write_text("\n".join(line for line in lines if "IEEEST" not in line))
    added = "ieeest " + " ".join(base.records[3].values)
    grid = load_grid("kundur", tmp_path / "bare.dyr", stabiliser=added)
    assert simulate(grid, **FAULT) == simulate(base, **FAULT)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"constant_current": 0.6, "constant_power": 0.6}, "at most 1 in all"),
        ({"constant_power": float("nan")}, "from 0 to 1"),
        ({"stabiliser": "SEXS 1 1 200 0.02 -6 7"}, "Choose from: IEEEST, .*STAB1"),
        ({"stabiliser": "STAB1 20"}, "7 parameters are needed"),
        ({"stabiliser": "STAB1 20 10 2.5 0.02 0.56 5.4 0.1"}, "lacks a stabiliser"),
        ({"constant_power": "0.2"}, "numbers from 0 to 1"),
        ({"as_load": ["GENROU"]}, "no machine is left"),
    ],
)
def test_an_impossible_choice_is_refused(choice, message):
    with pytest.raises(TsabenchError, match=message):
        simulate(load_grid("kundur", **choice), **FAULT)
