"""The labels of the criteria."""

import dataclasses

import numpy as np
import pytest
from generate.recipes import AS_STORED, IEEE39, build, event, faults, labels, maker_of, recipe, rows
from support import public_grid, rows_of
from torch.utils.data import DataLoader

import tsabench_hub as tsa
from tsabench_hub.generate.recipe import CriteriaLimits, read_recipe
from tsabench_hub.generate.rows import RowMaker

NUMBERS = (
    "frequency_nadir_hz frequency_peak_hz rocof_hz_per_s frequency_secure voltage_recovery_s "
    "voltage_after_recovery_pu voltage_collapse_s voltage_secure"
).split()
ALL = labels(*NUMBERS, "critical_machines", "ride_through_s")


def test_a_recipes_default_limits_are_those_of_simulate():
    assert CriteriaLimits().model_dump() == dataclasses.asdict(tsa.Criteria())


def test_each_criterion_is_what_simulate_gives_under_the_recipes_limits(tmp_path):
    limits = {"frequency_band_hz": 0.4, "recovery_share": 0.9, "recovery_time_s": 0.5}
    table = "[criteria]\n" + "".join(f"{key} = {value}\n" for key, value in limits.items())
    found = rows(tmp_path, AS_STORED, IEEE39, ALL, ("[faults]", table + "[faults]"), groups=8)
    names = np.array([f"{bus}:1" for bus in range(30, 40)])
    for row in found:
        run = tsa.simulate(
            "ieee39",
            fault_bus=row["fault_bus"],
            trip=row["tripped_branch"] or None,
            clear_s=row["clearing_time_s"],
            horizon_s=3,
            criteria=tsa.Criteria(**limits),
        )
        assert names[row["critical_machines"]].tolist() == run.critical_machines
        for name in NUMBERS:
            expected = getattr(run, name)
            assert row[name] == (None if expected is None else pytest.approx(+expected, abs=1e-4))
    for verdict in ("frequency_secure", "voltage_secure"):
        assert {row[verdict] for row in found} == {0, 1, None}


def test_ride_through_is_what_simulate_gives(tmp_path):
    grid = public_grid("wecc240")
    bus = int(grid.buses.number[grid.branches.line_ends[0]])
    changes = ("rows_each = 4", "rows_each = 1"), ("[0.1, 0.5]", f"[0.05, 0.05]\nbuses = [{bus}]")
    made = read_recipe(recipe(tmp_path, AS_STORED, ALL, *changes))
    (row,) = RowMaker(made, {"": grid}).rows("train", [0])[0].to_pylist()
    trip = row["tripped_branch"] or None
    run = tsa.simulate(grid, fault_bus=bus, trip=trip, clear_s=0.05, horizon_s=3)
    assert row["ride_through_s"] == pytest.approx(list(run.ride_through_s.values()), abs=1e-6)
    assert row["ride_through_s"][-1] > 0


def test_rows_without_a_value_still_batch_and_verify(tmp_path):
    mixed = (
        event("load_step", "percent = 5"),
        faults("probability = 0.7\nalong_line_probability = 0.5"),
    )
    folder = build(tmp_path, ALL, *mixed)
    (batch,) = DataLoader(tsa.load_dataset(folder, split="train").with_format("torch"), 48)
    lost = batch["label"] == 1
    assert 0 < lost.sum() < 48
    assert batch["frequency_secure"].isnan().equal(lost)
    assert batch["critical_machines"].any(dim=1).equal(lost)
    assert batch["ride_through_s"].shape == (48, 4)
    assert batch["cct_s"].isnan().tolist() == [s == "no_fault" for s in batch["cct_status"]]
    assert {check.status for check in tsa.verify(folder, rows=24).checks} == {"passed"}
    card = (folder / "README.md").read_text()
    assert f"| No fault | {batch['cct_s'].isnan().float().mean():.1%} |" in card


def test_a_dataset_that_never_loses_synchronism_builds_if_it_has_other_labels(tmp_path):
    steps = event("load_step", "percent = { range = [-20, 20] }"), faults("probability = 0")
    folder = build(tmp_path, labels("frequency_nadir_hz"), *steps)
    train = rows_of(folder, "train", "series")
    assert set(train["label"]) == {0}
    assert train["load_step_mw"].corr(train["frequency_nadir_hz"]) < -0.7
    assert np.isfinite(train[["ssi", "stability_score"]]).all(axis=None)


def test_a_voltage_collapse_is_a_row_and_no_rejected_run(tmp_path, monkeypatch):
    """An inverter whose current does not fade leaves no solution during a fault beside it."""
    monkeypatch.setattr("tsabench_hub.dynamics.devices.converters.regca1._LOCKED_ABOVE_PU", 1e-30)
    converter = "3 'REGCA1' 1 0 0.02 10 0.9 0.4 1.22 1.2 -1 -2 -1.3 0.02 0.7 99 -99 0.7 /"
    machines = tsa.load_grid("wscc9").dyr.read_text().splitlines()[:2]
    (tmp_path / "inverter.dyr").write_text("\n".join([*machines, converter]))
    inverter = ('"wscc9"', '"wscc9"\ndyr = "inverter.dyr"')
    table, tally = maker_of(tmp_path, AS_STORED, ALL, inverter, faults("buses = [9]")).rows(
        "train", [0]
    )
    rows = table.to_pandas()
    assert rows["voltage_collapse_s"].tolist() == pytest.approx((-rows["clearing_time_s"]).tolist())
    assert set(rows["voltage_secure"][rows["label"] == 0]) == {0}
    assert not tally.rejected
