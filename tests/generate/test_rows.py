import math

import numpy as np
import pyarrow as pa
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from support import rows_of, shrunk_recipe, write_recipe, x_of

import tsabench_hub as tsa
from tsabench_hub.generate.recipe import OperatingPoints
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.registry.build.plan import Plan
from tsabench_hub.signals.angles import correlation

FIXED_LOADING = (
    "[faults]",
    "[operating_points]\ntotal_load = [1, 1]\nbus_load = [1, 1]\ndispatch = [1, 1]\n"
    "voltage_shift_pu = [0, 0]\n[faults]",
)


def maker_of(folder, *changes):
    plan = Plan.read(write_recipe(folder, *changes))
    return RowMaker(plan.recipe, plan.grids)


@pytest.mark.parametrize("split", ["train", "test_boundary", "test_topology", "test_noisy"])
def test_a_row_does_not_depend_on_its_batch(tmp_path, split):
    maker = maker_of(tmp_path)
    alone = pa.concat_tables(maker.rows(split, [group])[0] for group in range(6))
    assert maker.rows(split, range(6))[0].equals(alone)


def test_a_row_is_what_simulate_and_cct_give_for_its_scenario(tmp_path):
    for row in maker_of(tmp_path, FIXED_LOADING).rows("train", range(3))[0].to_pylist():
        event = {
            "fault_bus": row["fault_bus"],
            "trip": row["tripped_branch"] or None,
            "horizon_s": 3,
        }
        run = tsa.simulate("wscc9", clear_s=row["clearing_time_s"], **event)
        assert row["label"] == (run.status == "unstable")
        assert row["cct_s"] == pytest.approx(tsa.critical_clearing_time("wscc9", **event).cct_s)
        for name in ("max_angle_spread_deg", "time_to_instability_s", "final_min_voltage_pu"):
            assert row[name] == pytest.approx(getattr(run, name), abs=1e-4)
        cleared = np.flatnonzero(run.trajectory["time_s"] == row["clearing_time_s"])[0]
        voltages = [run.trajectory[f"voltage_pu:{bus}"][cleared] for bus in range(1, 10)]
        assert row["x:snapshot"][:9] == pytest.approx(voltages, 1e-5)


def test_flows_follow_from_the_voltages_and_the_graph(tiny):
    graph, rows = tsa.load_graph(tiny, "series"), rows_of(tiny, "test_topology")
    branches, quantity = graph["branches"], graph["features"]["quantity"]
    x = x_of(tiny, "test_topology", "series").transpose(0, 2, 1)
    voltage = x[..., quantity == "voltage"] * np.exp(1j * x[..., quantity == "angle"])
    near, far = voltage[..., branches["from_bus"]], voltage[..., branches["to_bus"]]
    current = (near - far) / (branches["r_pu"] + 1j * branches["x_pu"]) + 0.5j * branches[
        "b_pu"
    ] * near
    expected = near * current.conj()
    for k, row in rows.iterrows():
        expected[k, :, branches["name"] == row["outaged_branch"]] = 0
        expected[k, 1:, branches["name"] == row["tripped_branch"]] = 0
    assert (rows["outaged_branch"] != "").all()
    assert x[..., quantity == "p"] + 1j * x[..., quantity == "q"] == pytest.approx(
        expected, abs=1e-4
    )


def test_the_simulators_frame_does_not_leak(tiny):
    series = x_of(tiny, "train", "series")
    generators = np.exp(1j * series[:, 9:12, :2]).sum(axis=1)
    assert np.angle(generators) == pytest.approx(0, abs=1e-4)
    assert np.abs(np.diff(series[:, 9:18, 1:])).max() <= np.pi
    np.testing.assert_array_equal(series[..., 1], x_of(tiny, "train", "snapshot"))


def test_noise_stays_within_its_total_vector_error(tmp_path):
    clean, noisy = (
        np.array(
            maker_of(tmp_path, ("0.01 }", f"{error} }}"))
            .rows("test_noisy", range(10))[0]["x:series"]
            .to_pylist()
        )
        for error in (0, 0.01)
    )
    assert 0.009 < np.abs(noisy[:, :9] / clean[:, :9] - 1).max() < 0.01001
    np.testing.assert_array_equal(noisy[:, 18:] == 0, clean[:, 18:] == 0)


def test_each_split_differs_as_its_recipe_says(tiny):
    names = ("train", "test_boundary", "test_unseen_faults", "test_topology", "test_stress")
    train, boundary, unseen, topology, stress = (rows_of(tiny, name) for name in names)
    assert (boundary["margin_s"].abs().max() <= 0.02, (boundary["margin_s"] > 0).mean()) == (
        True,
        0.5,
    )
    assert (set(unseen["fault_bus"]), set(unseen["tripped_branch"]) - {""}) == (
        {8},
        {"7-8-1", "8-9-1"},
    )
    for rows in (train, boundary, topology, stress):
        assert 8 not in set(rows["fault_bus"])
        assert not {"7-8-1", "8-9-1"} & {*rows["tripped_branch"], *rows["outaged_branch"]}
    assert (topology["tripped_branch"] == "").all(), "a second open line would split this ring"
    assert stress["total_load_mw"].mean() > 1.1 * 315 > train["total_load_mw"].mean()
    assert (len(train), train["group"].nunique()) == (302, 76)
    assert train["time_to_instability_s"].isna().equals(train["label"] == 0)


def test_the_single_machines_labels_follow_its_energy(tmp_path):
    folder = tsa.build(shrunk_recipe("tsa-smib", "one-machine", tmp_path, 2000, 50), store=tmp_path)
    angle, speed = x_of(folder, "train", "snapshot").T
    terminal = np.exp(1j * math.asin(0.16))
    peak = abs(terminal + 1.5 * (terminal - 1)) / 0.5
    last = math.pi - math.asin(0.8 / peak)
    surplus = (
        5 * 120 * math.pi * speed**2
        - 0.8 * (angle - last)
        - peak * (np.cos(angle) - math.cos(last))
    )
    rows = rows_of(folder, "train")
    assert ((surplus > 0) | (angle > last)).tolist() == rows["label"].astype(bool).tolist()
    assert 0.4 < rows["label"].mean() < 0.6
    assert "cct_s" not in rows


def test_a_small_signal_row_has_the_eigenvalue_of_its_own_contingency(tmp_path):
    plan = Plan.read(shrunk_recipe("sssa-kundur", "fixed", tmp_path, 16, 4))
    fixed = {
        "total_load": (1, 1),
        "bus_load": (1, 1),
        "dispatch": (1, 1),
        "voltage_shift_pu": (0, 0),
    }
    points = OperatingPoints(stabiliser_gain=(0, 0.5), **fixed)
    maker = RowMaker(plan.recipe.model_copy(update={"operating_points": points}), plan.grids)
    rows = maker.rows("train", range(4))[0].to_pylist()
    assert len({(row["label"], row["tripped_branch"] == "") for row in rows}) >= 3
    for row in rows:
        mode = tsa.find_modes(
            "kundur", trip=row["tripped_branch"] or None, stabiliser_gain=row["stabiliser_gain"]
        )[0]
        assert (row["frequency_hz"], row["damping_ratio"]) == pytest.approx(
            (mode.frequency_hz, mode.damping_ratio), 1e-4
        )
        assert row["label"] == (mode.damping_ratio < 0.05)


def test_small_signal_labels_are_balanced_and_not_given_away_by_the_disturbance(ringing):
    rows = rows_of(ringing, "train", "angles")
    assert 0.12 < rows["label"].mean() < 0.3
    assert rows["tie_flow_mw"].between(90, 510).all()
    assert rows_of(ringing, "test_stress", "short")["tie_flow_mw"].min() > 490
    disturbance = np.c_[
        rows["fault_bus"], rows["clearing_time_s"], rows["tripped_branch"].factorize()[0]
    ]
    guesses = cross_val_predict(
        HistGradientBoostingClassifier(max_iter=20),
        disturbance,
        rows["label"],
        groups=rows["group"],
        cv=GroupKFold(4),
        method="predict_proba",
    )
    assert roc_auc_score(rows["label"], guesses[:, 1]) < 0.65


@pytest.mark.parametrize(("config", "frames"), [("angles", 400), ("short", 180)])
def test_a_vmd_variant_is_like_its_original_but_no_copy(ringing, config, frames):
    original, variant = (x_of(ringing, "train", name) for name in (config, f"{config}_vmd"))
    assert original.shape == (400, 4, frames)
    low, middle = np.percentile(correlation(original, variant), [5, 50])
    assert (low >= 0.95, 0.98 <= middle < 0.9999) == (True, True)


def test_guided_rows_share_a_contingency_and_straddle_its_cct(tmp_path):
    guided = "train = { rows = 400, around_cct = { rows = 2, spread_s = 0.02 } }"
    faults = "buses = [5, 7]\nheld_out_buses"
    path = write_recipe(tmp_path, ("train = { rows = 302 }", guided), ("held_out_buses", faults))
    plan = Plan.read(path)
    rows = RowMaker(plan.recipe, plan.grids).rows("train", range(100))[0].to_pandas()
    early, late = rows[::2].reset_index(), rows[1::2].reset_index()
    shared = ["group", "fault_bus", "tripped_branch", "cct_s"]
    assert early[shared].equals(late[shared])
    assert set(rows["fault_bus"]) == {5, 7}
    assert (early["margin_s"] > 0).all()
    assert (late["margin_s"] < 0).all()
    assert rows["margin_s"].abs().mean() == pytest.approx(0.02, rel=0.15)
    assert abs(early["margin_s"].corr(late["margin_s"])) < 0.25
