"""Each draw has a stream of its own, so a change to a recipe moves no other draw."""

import numpy as np
import pytest
from generate.recipes import IEEE39, event, faults, maker_of

from tsabench_hub.generate.sampling.faults import NONE, FaultDraws
from tsabench_hub.generate.sampling.streams import streams
from tsabench_hub.signals import angles
from tsabench_hub.support.arrow import column_array

SERIES = 'series = { kind = "series", frames = 2 }'
NOISY = ("rows = 48", "rows = 48, vector_error = 0.02")
ANGLES = (SERIES, SERIES + '\nangles = { kind = "angles", frames = 12, noise_deg = 1 }')
FAULT = ["fault_bus", "tripped_branch", "clearing_time_s"]


def columns(folder, *changes):
    table, tally = maker_of(folder, *changes).rows("train", range(4))
    assert not tally.rejected
    return {name: column_array(table[name]) for name in table.column_names}


def test_another_config_moves_no_noise(tmp_path):
    others = (
        '[configs]\nlong = { kind = "series", frames = 40, buses = [2, 7] }\n'
        'rough = { kind = "angles", frames = 30, noise_deg = 2 }'
    )
    before = columns(tmp_path, NOISY, ANGLES)
    after = columns(tmp_path, NOISY, ANGLES, ("[configs]", others))
    for name, values in before.items():
        np.testing.assert_array_equal(after[name], values, name)
    assert not np.allclose(before["x:series"], columns(tmp_path)["x:series"], atol=1e-3)


def test_a_longer_window_or_fewer_pmus_leave_each_phasors_error(tmp_path):
    def measured(*changes):
        x = columns(tmp_path, NOISY, *changes)["x:series"]
        features = maker_of(tmp_path, *changes).benches[0].inputs["series"].features()
        names = zip(features["quantity"], features["index"], strict=True)
        return {name: x[:, k, :3] for k, name in enumerate(names) if name[0] != "angle"}

    everywhere, fewer = measured(), measured(("frames = 2", "frames = 9, buses = [3, 7, 8]"))
    assert {quantity for quantity, _ in fewer} == {"voltage", "p", "q"}
    for name, values in fewer.items():
        np.testing.assert_allclose(values, everywhere[name], 1e-6, err_msg=str(name))


def test_a_longer_window_or_fewer_pmus_leave_the_noise_on_angles(tmp_path, monkeypatch):
    seen = []
    augment = angles.augment
    monkeypatch.setattr(angles, "augment", lambda x, *a, **k: seen.append(x) or augment(x, *a, **k))
    columns(tmp_path, ANGLES)
    columns(tmp_path, ANGLES, ("frames = 12", "frames = 20, buses = [1, 3]"))
    np.testing.assert_array_equal(seen[1][..., :12], seen[0][:, [0, 2]])


@pytest.mark.parametrize(
    ("option", "kept"),
    [
        (("rows_each", "stabiliser_gain = [0.9, 1]\nrows_each"), FAULT),
        (faults("types = { 3PH = 1, LLG = 1 }"), FAULT),
        (faults("trip_probability = 0"), ["fault_bus", "clearing_time_s"]),
        (faults("along_line_probability = 0.5"), FAULT[1:]),
        (faults("breaker_failure = {}\nreclosing = {}"), FAULT),
        (event("load_step", "percent = { range = [0, 1] }"), FAULT),
        (("rows = 48", "rows = 48, around_cct = { rows = 1 }"), FAULT[:2]),
        (NOISY, [*FAULT, "cct_s"]),
    ],
)
def test_an_option_moves_no_other_draw(tmp_path, option, kept):
    before, after = columns(tmp_path), columns(tmp_path, option)
    for name in ("total_load_mw", *kept):
        np.testing.assert_array_equal(after[name], before[name], name)


def test_a_tie_flow_or_a_gain_moves_neither_the_other_nor_the_outage(tmp_path):
    tie, gain = "exporting_buses = [1, 4, 5]\ntie_flow_mw = [-60, -40]", "stabiliser_gain = [0, 1]"
    outage = ("rows = 48", "rows = 48, outage = true")
    plain, gained, both = (
        columns(tmp_path, outage, ("rows_each", f"{keys}\nrows_each"))
        for keys in ("", gain, f"{tie}\n{gain}")
    )
    assert len(set(plain["outaged_branch"])) > 1
    assert plain["outaged_branch"].tolist() == both["outaged_branch"].tolist()
    assert gained["stabiliser_gain"].tolist() == both["stabiliser_gain"].tolist()


def test_an_outage_moves_only_the_faults_on_its_own_line(tmp_path):
    maker = maker_of(tmp_path, IEEE39, faults("along_line_probability = 1"))
    grid, split = maker.grids[""], maker.recipe.splits["train"]
    draws, outage = FaultDraws(grid, maker.recipe.faults), grid.find_branch("3-4")
    moved = 0
    for k in range(300):
        whole, weakened = (
            draws.draw(split, out, streams(0, "train", k))[0] for out in (NONE, outage)
        )
        assert (weakened.fault_branch != whole.fault_branch) == (whole.fault_branch == "3-4-1")
        assert weakened.clear_s == whole.clear_s
        moved += whole.fault_branch == "3-4-1"
    assert moved
