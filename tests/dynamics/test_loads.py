"""Load models from dyr records: who gets which, and the static IEEL family."""

import numpy as np
import pytest

from tsabench_hub import Clear, Fault, LoadStep, TsabenchError, load_grid
from tsabench_hub.dynamics.devices.choices import chosen_records
from tsabench_hub.dynamics.devices.loads.placement import records_by_load
from tsabench_hub.dynamics.devices.remarks import remarks_on
from tsabench_hub.dynamics.devices.sites import read_sites
from tsabench_hub.dynamics.engine.batch import Physics, Recording, run_batch
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.inspection import inspect_grid
from tsabench_hub.dynamics.engine.system import System

CURRENT = "1 0 0 1 0 0 0 0 1 0 0 1 0 0"
IMPEDANCE = "1 0 0 1 0 0 0 0 2 0 0 2 0 0"
MOTOR = "1 0.01 0.1 3 0.02 0.1 0 0 0 0 0 0 0 {p_mult} 0.6 {v_trip} 0 0 2 0"
RAW = """0, 100, 33


1,'SOURCE',230,3
2,'A',230,1
3,'B',230,1
0
1,'1',1,1,1,5,1,0,0,0,0,1
2,'1',1,1,1,30,10,0,0,0,0,1
2,'2',1,1,4,0,0,20,5,0,0,1
3,'1',1,2,4,20,5,0,0,0,0,7
3,'2',1,2,5,-4,0,0,0,0,0,1
3,'3',0,2,5,10,0,0,0,0,0,1
0
0
1,'1',0,0,999,-999,1,0,100,0,0.1
1,'2',0,0,999,-999,1,0,100,0,0.1,0,0,1,0
0
1,2,'1',0,0.1
2,3,'1',0,0.1
0
Q
"""
NAMES = ["1:1", "2:1", "2:2", "3:1", "3:2"]


def small_grid(folder, *records, machine="0 0", **choices):
    (folder / "g.raw").write_text(RAW)
    lines = [f"1 'GENCLS' 1 {machine}", *records]
    (folder / "g.dyr").write_text("".join(f"{line} /\n" for line in lines))
    return load_grid(folder / "g.raw", folder / "g.dyr", **choices)


def lines_of(grid):
    found = records_by_load(grid, chosen_records(grid)[0][1:])
    return {NAMES[load]: record.line for load, record in found.items()}


def test_the_narrowest_record_takes_precedence_in_any_order(tmp_path):
    heads = ["0 'IEELAL' *", "2 'IEELAR' *", "4 'IEELZN' *", "7 'IEELOW' *", "2 'IEELBL' *"]
    heads += ["2 'IEELBL' 1", "4 'IEELZN' 2"]
    for count, expected in (
        (2, [0, 0, 0, 1, 1]),
        (3, [0, 0, 2, 2, 1]),
        (4, [0, 0, 2, 3, 1]),
        (7, [0, 5, 4, 3, 1]),
    ):
        order = np.random.default_rng(count).permutation(count).tolist()
        grid = small_grid(tmp_path, *(f"{heads[k]} {CURRENT}" for k in order))
        assert lines_of(grid) == {
            n: order.index(k) + 2 for n, k in zip(NAMES, expected, strict=True)
        }


def test_a_load_that_draws_no_power_takes_no_motor(tmp_path):
    motor = MOTOR.format(p_mult=1.25, v_trip=0)
    grid = small_grid(tmp_path, f"0 'IEELAL' * {CURRENT}", f"3 'CIM5BL' * {motor}")
    assert lines_of(grid) == {"1:1": 2, "2:1": 2, "2:2": 2, "3:1": 3, "3:2": 2}


def test_a_load_record_is_not_taken_for_a_generator_of_the_same_name(tmp_path):
    grid = small_grid(tmp_path, f"1 'IEELBL' 1 {CURRENT}", f"1 'IEELAR' 2 {CURRENT}")
    assert inspect_grid(grid)[0] == []
    assert lines_of(grid) == {"1:1": 2, "2:2": 3}
    netted = load_grid(grid, as_load=["1:1"])
    assert [site.name for site in read_sites(netted)] == ["1:1", "load 1", "load 2"]


def test_records_and_choices_that_have_no_effect_are_named(tmp_path):
    records = [f"3 'IEELBL' 3 {CURRENT}", f"2 'IEELBL' * {IMPEDANCE}", f"9 'IEELZN' * {CURRENT}"]
    grid = small_grid(tmp_path, *records, constant_power=0.5)
    imbalance, unused, overruled = remarks_on(grid, sites := read_sites(grid))
    assert "out of balance" in imbalance
    assert "the load model on line 2, 4 has no effect" in unused
    assert "2 of the loads follow their own model (IEELBL)" in overruled
    assert [site.name for site in sites] == ["1:1", "load 1", "load 3"]


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([f"2 'IEELBL' 1 {CURRENT}", f"2 'IEELBL' 1 {IMPEDANCE}"], "also has IEELBL, on line 3"),
        (["2 'IEELBL' 1 1 0 0 0 0 0 0 0 1 0 0 1 0 0"], "a4 + a5 + a6 can be zero"),
        (["2 'IEELBL' 1 1 0 0"], "14 parameters are needed"),
        ([f"2 'CIM5BL' 1 {MOTOR.format(p_mult=0, v_trip=0)}"], "MBASE or PMULT"),
        ([f"2 'CIM5BL' 1 {MOTOR.format(p_mult=0.2, v_trip=0)}"], "cannot run at its load"),
        ([f"0 'CIM5AL' * {MOTOR.format(p_mult=1, v_trip=1.1)}"], "starts below its VI"),
    ],
)
def test_a_bad_load_record_is_an_obstacle_that_can_be_omitted(tmp_path, records, cause):
    grid = small_grid(tmp_path, *records, machine="5 2")
    with pytest.raises(TsabenchError):
        System(grid).base_start  # noqa: B018
    (obstacle,), mended = inspect_grid(grid)
    assert (obstacle.key, obstacle.causes[0][:6]) == ("omit", "line 2")
    assert cause in obstacle.causes[0]
    assert inspect_grid(mended)[0] == []


def test_a_record_of_constant_impedance_costs_nothing(tmp_path):
    assert len(read_sites(small_grid(tmp_path, f"0 'IEELAL' * {IMPEDANCE}"))) == 1


def voltages(system, events, end_s, clear_s=0.0, signals=()):
    rows = np.append(system.voltage_rows([0, 1, 2]), system.rows(signals))
    results = run_batch(Cases.of(system, [events], clear_s), Physics(0.01, end_s), Recording(rows))
    assert results.status[0] == 0
    frames = results.frames[0, np.isfinite(results.times_s[0])].astype(float)
    return frames[:, 0:6:2] + 1j * frames[:, 1:6:2], frames[:, 6:]


def test_a_load_follows_its_formula_in_voltage_and_frequency(tmp_path):
    record = "3 'IEELBL' * 0.5 0.3 0.4 2 -1.2 0.1 1.5 -2 1.3 0.4 2 3.1 2 -1"
    system = System(small_grid(tmp_path, record, machine="0.5 40"))
    v, speed = voltages(system, (LoadStep(2, percent=150),), 0.8, signals=[("1:1", "speed")])
    drawn, level, df = v[:, 2] * ((v[:, 1] - v[:, 2]) / 0.1j).conj(), abs(v[:, 2]), speed[-1, 0]
    p = 0.5 * level**1.3 + 0.3 * level**0.4 + 0.4 * level**2
    q = 2 * level**3.1 - 1.2 * level**2 + 0.1 / level
    assert (df < -0.01, level[-1] < level[0] - 0.03) == (True, True)
    assert drawn[0] == pytest.approx(0.16 + 0.05j)
    assert drawn[-1].real == pytest.approx(0.16 * p[-1] / p[0] * (1 + 1.5 * df), rel=1e-3)
    assert drawn[-1].imag == pytest.approx(0.05 * q[-1] / q[0] * (1 - 2 * df), rel=1e-3)


def test_in_a_fault_a_record_follows_the_curves_of_the_shares(tmp_path):
    record = "0 'IEELAL' * 1 0 0 1 0 0 0 0 1 0 0 0 0 0"
    shares = {"constant_current": (1, 0), "constant_power": (0, 1)}
    fault = (Fault(2, x_pu=0.1), Clear())
    ours, theirs = (
        voltages(System(grid), fault, 0.3, 0.1)[0]
        for grid in (
            small_grid(tmp_path, record, machine="5 2"),
            small_grid(tmp_path, machine="5 2", **shares),
        )
    )
    assert abs(ours).min() < 0.4
    assert ours == pytest.approx(theirs, abs=1e-5)
