"""Events in recipes."""

import json
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from generate.recipes import AS_STORED, IEEE39, build, event, faults, maker_of, recipe, rows
from support import cli_error, rows_of

import tsabench_hub as tsa
from tsabench_hub.generate.sampling.faults import NONE, FaultDraws
from tsabench_hub.generate.sampling.streams import streams
from tsabench_hub.registry.release.leakage import check_leakage

PROTECTION = """
along_line_probability = 0.5
types = { 3PH = 2, LLG = 1, LL = 1, SLG = 1 }
z0_ratio = 2
further_trips = [2, 1, 1]
breaker_failure = { probability = 0.3, backup_trip = true }
reclosing = { probability = 0.5, onto_fault_probability = 0.5 }
"""
OTHER_EVENTS = (
    faults("probability = 0.8"),
    event("trip_unit", 'unit = { choose = "units" }', "probability_with_fault = 0.2"),
    event("load_step", "bus = 8, percent = { range = [-30, 60] }", "probability_with_fault = 0.3"),
    event(
        "set_point_step",
        'unit = 31, quantity = { choose = ["voltage", "power"] }, change_pu = 0.05, after_s = 0.1',
        "probability_with_fault = 0.3",
    ),
)
WORDS = (
    "fault_bus fault_branch fault_position fault_type breaker_failure_s backup_trip reclose_s "
    "reclose_fault_s"
).split()


def words_of(row):
    """The row's contingency, from its columns alone."""
    words = {word: row.get(word) or None for word in WORDS} | {
        "trip": row["tripped_branch"] or None
    }
    events = json.loads(row.get("events", "[]"))
    words["events"] = [tsa.Event.named(e["name"])(**e["parameters"]) for e in events]
    return words | ({"z0_ratio": 2} if row["cct_s"] is not None else {})


def test_a_rows_columns_say_what_happened_and_its_flows_follow_that(tmp_path):
    window = ("frames = 2", "frames = 45")
    found = rows(tmp_path, AS_STORED, IEEE39, faults(PROTECTION), *OTHER_EVENTS, window, groups=12)
    branches = tsa.load_grid("ieee39").branch_names
    for row in found:
        clear_s = row["clearing_time_s"]
        run = tsa.simulate("ieee39", clear_s=clear_s, horizon_s=3, **words_of(row))
        assert row["max_angle_spread_deg"] == pytest.approx(run.max_angle_spread_deg, abs=1e-2)
        time_s = run.trajectory["time_s"]
        frames = np.isclose(time_s[1:, None], (clear_s or 0) + np.arange(45) / 60, atol=1e-7)
        at, frame = frames.nonzero()
        flows = np.array([run.trajectory[f"p_flow_mw:{name}"][1 + at] for name in branches])
        assert 100 * np.array(row["x:series"])[78:124, 1 + frame] == pytest.approx(flows, abs=0.1)
        lost = [e.unit for e in words_of(row)["events"] if e.name == "trip_unit"]
        assert row["tripped_generator"] == "+".join(lost)
        percent = sum(e.percent for e in words_of(row)["events"] if e.name == "load_step")
        assert row["load_step_mw"] == pytest.approx(5.22 * percent)
    for column in (*WORDS, "tripped_generator", "load_step_mw"):
        assert {bool(row[column]) for row in found} == {True, False}, column
    assert max(row["tripped_branch"].count("+") for row in found) >= 1
    assert {row["cct_status"] == "no_fault" for row in found} == {True, False}


@pytest.mark.parametrize("seed", range(2))
def test_rows_of_one_point_that_differ_in_any_event_never_share_a_cct(tmp_path, seed):
    """One bus and one operating point, so that rows differ in nothing but their other events."""
    one_place = ("seed = 3", f"seed = {seed}"), ("rows_each = 4", "rows_each = 24")
    changes = AS_STORED, IEEE39, faults("buses = [29]" + PROTECTION), *OTHER_EVENTS, *one_place
    found = [row for row in rows(tmp_path, *changes, groups=1) if row["cct_s"] is not None]
    for row in found:
        alone = tsa.critical_clearing_time("ieee39", horizon_s=3, **words_of(row))
        assert (row["cct_status"], row["cct_s"]) == (alone.cct_status, pytest.approx(alone.cct_s))
    assert len({row["cct_s"] for row in found}) > len(found) / 2


def test_rows_of_one_point_that_differ_in_any_event_never_share_eigenvalues(tmp_path):
    changes = (
        AS_STORED,
        ('"wscc9"', '"kundur"'),
        ("rows_each = 4", "rows_each = 24"),
        ("[0.1, 0.5]", "[0.02, 0.05]\nbuses = [8]\nreclosing = { probability = 0.3 }"),
        ("[configs]", "[small_signal]\n[configs]"),
        ('"series", frames = 2', '"angles", frames = 30'),
        event(
            "load_step", "bus = 7, percent = { choose = [-4, 4] }", "probability_with_fault = 0.6"
        ),
    )
    maker = maker_of(tmp_path, *changes)
    sampler, together = maker.samplers[""], {}
    for trials in sampler.trials("train", np.arange(1), maker.rows("train", [0])[1]):
        for k, contingency in enumerate(trials.contingencies):
            alone = trials[np.arange(len(trials)) == k]
            shared = trials.measures["damping_ratio"][k]
            maker.kind.add_modes(alone)
            assert shared == alone.measures["damping_ratio"][0]
            left_open = None if contingency.reclose_s else contingency.trip
            together.setdefault(round(shared, 9), set()).add((bool(left_open), contingency.events))
            if not contingency.events:
                mode = tsa.find_modes("kundur", trip=left_open)[0]
                assert shared == pytest.approx(mode.damping_ratio, 1e-4)
    assert len(together) >= 6
    assert {len(states) for states in together.values()} == {1}


def test_a_row_with_events_does_not_depend_on_its_batch(tmp_path):
    maker = maker_of(tmp_path, IEEE39, faults(PROTECTION), *OTHER_EVENTS)
    alone = pa.concat_tables(maker.rows("train", [group])[0] for group in range(3))
    assert maker.rows("train", range(3))[0].equals(alone)


def test_draws_follow_their_weights(tmp_path):
    maker = maker_of(tmp_path, IEEE39, faults(PROTECTION + "position = [0, 0.2]\nbuses = [16]"))
    draws, split = FaultDraws(maker.grids[""], maker.recipe.faults), maker.recipe.splits["train"]
    drawn = [draws.draw(split, NONE, streams(0, "train", k))[0] for k in range(1500)]
    types = Counter(each.fault_type for each in drawn)
    assert [types[t] / 1500 for t in ("3PH", "LLG", "LL", "SLG")] == pytest.approx(
        [0.4, 0.2, 0.2, 0.2], abs=0.04
    )
    trips = [each.trip.split("+") for each in drawn if each.trip]
    assert np.bincount(list(map(len, trips)))[1:] / len(trips) == pytest.approx(
        [0.5, 0.25, 0.25], abs=0.05
    )
    for first, *others in trips:
        assert all(set(first.split("-")[:2]) & set(other.split("-")[:2]) for other in others)
    for each in (each for each in drawn if each.fault_branch):
        from_16 = each.fault_branch.startswith("16-")
        assert (each.fault_position if from_16 else 1 - each.fault_position) <= 0.2


def test_held_out_equipment_stays_out_and_islanding_draws_are_counted(tmp_path):
    unseen = ("[splits]", "[splits]\ntest_unseen = { rows = 24, held_out_faults = true }")
    opening = event("open", 'branch = { choose = "lines" }', "probability_with_fault = 0.3")
    held_out = faults("held_out_buses = [4, 16, 26]" + PROTECTION)
    folder = build(tmp_path, IEEE39, held_out, opening, unseen, ("rows = 48", "rows = 120"))
    train = rows_of(folder, "train", "series")
    opened = [e["parameters"]["branch"] for text in train["events"] for e in json.loads(text)]
    cells = train[["tripped_branch", "backup_trip", "fault_branch"]].to_numpy().ravel()
    lines = [line for cell in (*cells, *opened) for line in cell.split("+")]
    ends = {bus for line in lines for bus in line.split("-")[:2]} | set(
        map(str, train["fault_bus"])
    )
    assert opened
    assert not ends & {"4", "16", "26"}
    assert {check.status for check in tsa.verify(folder, rows=8).checks} == {"passed"}
    rejected = json.loads((folder / "manifest.json").read_text())["splits"]["train"]["rejected"]
    card = (folder / "README.md").read_text()
    for cause in ("islanded", "an event on a held-out bus or line"):
        assert f"{cause}: {rejected[cause]}" in card
    two_lines = (train["tripped_branch"].str.count(r"\+") == 1).mean()
    assert (two_lines > 0, f"| 2 lines opened | {two_lines:.1%} |" in card) == (True, True)
    assert "three-phase (40%) or double line-to-ground (20%)" in card


def test_a_generator_bus_that_is_cut_off_reads_zero(tmp_path):
    loss = event("trip_unit", "unit = 3, with_transformer = true")
    x = np.array([row["x:series"] for row in rows(tmp_path, loss, groups=2)])
    assert not x[:, [2, 11], 1:].any()
    assert x[:, 2, 0].min() > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            event("load_stop", ""),
            "events.0.name: Unknown event 'load_stop'. Did you mean 'load_step'?",
        ),
        (event("load_step", "percnt = 3"), "Did you mean 'percent'?"),
        (event("trip_unit", ""), "the parameter 'unit' is missing"),
        (event("trip_unit", "unit = { choose = [2, 77] }"), "with unit = 77"),
        (event("trip_unit", 'unit = { choose = "unit" }'), "Did you mean 'units'?"),
        (event("load_step", "percent = { range = [-200, 5] }"), "at least -100"),
        (event("load_step", "percent = { rang = [1, 5] }"), "Did you mean 'range'?"),
        (event("load_step", "percent = nan"), "a finite number"),
        (event("load_step", "bus = { range = [5, 6] }, percent = 1"), "has no bus 5.3"),
        (event("load_step", "percent = 1, after_s = 9"), "after simulation.horizon_s"),
        (event("open", "branch = 5"), "with branch = 5"),
        (faults("probability = 0.5"), "a row with no fault needs [[events]]"),
        (faults("types = { 2PH = 1 }"), "'2PH' is none of 3PH, LLG, LL, SLG"),
        (faults("further_trips = [0, 0]"), "a weight above zero"),
        (faults("reclosing = { delay_s = [1, 4] }"), "would still act after simulation.horizon_s"),
        (faults("reclosing = { delay = [1, 2] }"), "Did you mean 'delay_s'?"),
        (("labels = []", 'labels = ["rocof"]'), "labels: Unknown label 'rocof'"),
        (("labels = []", 'labels = ["damping_ratio"]'), "of the kind small_signal"),
        (('"series", f', '"seris", f'), "Did you mean 'series'?"),
        (('"series", frames = 2', '"state"'), "of the kind states"),
    ],
)
def test_a_bad_name_or_value_is_refused_before_the_build(tmp_path, change, message):
    assert message in cli_error("build", recipe(tmp_path, change), "--store", tmp_path / "store")
    assert not (tmp_path / "store").exists()


@pytest.mark.parametrize("column", ["fault_branch", "tripped_branch", "backup_trip"])
def test_the_leakage_check_finds_a_held_out_line_in_any_column(column):
    def found(line):
        columns = {"fault_branch": "", "tripped_branch": "", "backup_trip": "", "fault_bus": 0}
        splits = {
            "train": columns | {"group": "a", column: f"1-2-1+{line}"},
            "test": columns | {"group": "b", "tripped_branch": "7-8-1+5-7-1"},
        }
        held_out = {split: {"held_out_faults": split == "test"} for split in splits}
        return SimpleNamespace(
            manifest=SimpleNamespace(
                splits=splits, columns=splits["train"], recipe={"splits": held_out}
            ),
            contents=SimpleNamespace(read=lambda s, names: {n: [splits[s][n]] for n in names}),
        )

    assert "held-out faults are in no other" in check_leakage(found("5-7-1"))
    with pytest.raises(tsa.TsabenchError, match="train uses buses or lines of test: 7-8-1"):
        check_leakage(found("7-8-1"))
