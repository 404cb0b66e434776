import json

import numpy as np
import pandas as pd
import pytest
from support import cli, cli_error, cli_json

from tsabench_hub.signals.analysis import analyse
from tsabench_hub.signals.records import read_record


def record(rate_hz=30, seconds=30, ratio=0.04):
    """Three wrapped channels in degrees, quiet until 5 s and then ringing at 0.62 Hz."""
    time_s = np.arange(seconds * rate_hz) / rate_hz
    turn = 2 * np.pi * 0.62 * np.maximum(time_s - 5, 0)
    ring = np.exp(-ratio * turn) * np.sin(turn)
    noise = 0.01 * np.random.default_rng(0).normal(size=(3, len(time_s)))
    angles = np.array([[150], [170], [-140]]) + 14 * time_s + np.outer([6, 2, -7], ring) + noise
    return pd.DataFrame(
        {"time": time_s, **dict(zip("ABC", (angles + 180) % 360 - 180, strict=True))}
    )


def stamps(table, form, start="2024-02-01 23:59:50"):
    moments = pd.Timestamp(start) + pd.to_timedelta(table["time"], "s")
    return table.assign(time=[form(moment.round("ms")) for moment in moments])


def with_units(table, *units):
    return pd.concat([pd.DataFrame([units], columns=table.columns), table])


def analysed(folder, table, **saving):
    table.to_csv(folder / "records.csv", **{"index": False} | saving)
    return analyse(read_record(folder / "records.csv"), None)


@pytest.mark.parametrize("rate_hz", [25, 30, 50, 60, 120])
@pytest.mark.parametrize("ratio", [-0.01, 0.04, 0.12])
def test_the_dominant_mode_is_found_at_any_frame_rate(tmp_path, rate_hz, ratio):
    found = analysed(tmp_path, record(rate_hz, ratio=ratio))
    assert (found.record.rate_hz, found.record.unit) == (rate_hz, "degrees")
    assert (found.mode.frequency_hz, found.mode.damping_ratio) == pytest.approx(
        (0.62, ratio), abs=0.004
    )
    assert found.correlation.min() > 0.95


@pytest.mark.parametrize(
    ("change", "saving"),
    [
        (lambda t: t, {"sep": ";", "decimal": ","}),
        (lambda t: t, {"index": True}),
        (lambda t: t[::-1], {}),
        (lambda t: with_units(t, "-", "-", "-", "-"), {}),
        (lambda t: with_units(t.assign(V=1.02), "s", "deg", "(Deg)", "°", "p.u."), {"index": True}),
        (lambda t: with_units(t.assign(W=t["A"] / 50), "s", "deg", "deg", "deg", "deg/s"), {}),
        (lambda t: t.assign(**{"omega (rad/s)": t["A"] / 50, "w_rad_s": 0.1}), {}),
        (lambda t: t.assign(time=(1000 * t["time"]).round()), {}),
        (lambda t: t.assign(time=t["time"] + 1.7e9), {}),
        (lambda t: t.assign(A=t["A"] % 360, B=np.unwrap(t["B"], period=360)), {}),
        (lambda t: t.assign(frequency=60.01, Status=0, Remarks="checked"), {}),
        (lambda t: t.rename(columns={"time": "Time (UTC)"})[["A", "B", "C", "Time (UTC)"]], {}),
        (lambda t: stamps(t, lambda m: m.isoformat() + "Z"), {}),
        (lambda t: stamps(t, lambda m: m.strftime("%d/%m/%Y %H:%M:%S.%f")), {}),
        (lambda t: stamps(t, lambda m: m.strftime("%m/%d/%y %I:%M:%S.%f %p")), {}),
        (lambda t: stamps(t, lambda m: m.strftime("%d.%m.%Y %H:%M:%S,%f")), {"sep": ";"}),
        (lambda t: stamps(t, lambda m: m.strftime("%H:%M:%S.%f")), {}),
    ],
)
def test_another_way_of_saving_gives_the_same_signals(tmp_path, change, saving):
    clean, other = analysed(tmp_path, record()), analysed(tmp_path, change(record()), **saving)
    assert (other.record.channels, other.record.rate_hz) == (["A", "B", "C"], 30)
    assert other.detrended == pytest.approx(clean.detrended, abs=1e-8)


def test_radians_give_the_same_signals_in_radians(tmp_path):
    table = record()
    degrees = analysed(tmp_path, table)
    table[["A", "B", "C"]] *= np.pi / 180
    radians = analysed(tmp_path, table)
    assert radians.record.unit == "radians"
    assert np.degrees(radians.vmd) == pytest.approx(degrees.vmd, abs=1e-4)


def test_a_row_of_units_settles_the_unit(tmp_path):
    table = record(seconds=8).assign(A=lambda t: np.sin(t["time"]))[["time", "A"]]
    assert analysed(tmp_path, table).record.unit is None
    assert analysed(tmp_path, with_units(table, "s", "rad")).record.unit == "radians"


@pytest.mark.parametrize("decimals", [0, 1, 2, 12])
def test_a_channel_at_rest_or_coarsely_rounded_is_not_taken_for_frozen(tmp_path, decimals):
    time_s = np.arange(1800) / 30
    since = np.maximum(time_s - 5, 0)
    angle = (20 + 6 * np.exp(-0.6 * since) * np.sin(4 * since)).round(decimals)
    assert analysed(tmp_path, pd.DataFrame({"time": time_s, "A": angle})).record.gaps == []


def test_short_drop_outs_are_filled_and_reported(tmp_path):
    table = record()
    table.loc[300:302, "A"], table.loc[450:451, "B"], table.loc[510, "C"] = np.nan, 0, -9999
    found = analysed(tmp_path, table.drop(index=[600, 601]))
    gaps = {(gap.channel, gap.start_s, gap.frames) for gap in found.record.gaps}
    assert gaps == {("A", 10, 3), ("B", 15, 2), ("C", 17, 1), *((name, 20, 2) for name in "ABC")}
    assert found.detrended == pytest.approx(analysed(tmp_path, record()).detrended, abs=0.1)


@pytest.mark.parametrize("sag_deg_s", [0, 18])
def test_one_channel_off_nominal_frequency_keeps_its_ringdown(tmp_path, sag_deg_s):
    table = record()[["time", "A"]]
    after = np.maximum(table["time"] - 5, 0)
    table["A"] = (table["A"] - sag_deg_s * (after - 4 * (1 - np.exp(-after / 4)))) % 360
    found = analysed(tmp_path, table)
    assert (found.mode.frequency_hz, found.mode.damping_ratio) == pytest.approx(
        (0.62, 0.04), abs=0.004
    )
    assert sag_deg_s or found.correlation.min() > 0.95


def test_magnitudes_beside_angles_are_left_out_by_their_titles(tmp_path):
    table = (
        record()
        .rename(columns={name: f"{name} VA_A" for name in "ABC"})
        .assign(**{"A VA_M": 132.8})
    )
    assert analysed(tmp_path, table).record.ignored == ["A VA_M"]


def test_noise_alone_has_no_dominant_mode(tmp_path):
    assert analysed(tmp_path, record().iloc[:140]).mode is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda t: t.drop(index=range(301, 331)),
            "line 302: rows are missing for 1 s after the time 10.0",
        ),
        (
            lambda t: t.assign(B=t["B"].mask(t["time"].between(10.01, 12))),
            "B is missing or frozen for 2 s after the time 10.0",
        ),
        (
            lambda t: t.assign(B=t["B"].round(2).mask(t["time"].between(10.01, 14)).ffill()),
            "B is missing or frozen for 4 s after the time 10.0",
        ),
        (lambda t: t.assign(time=t["time"].round(1)), "line 3: the time repeats or goes back"),
        (lambda t: t.assign(D=132_790 + t["A"]), "'D' looks like a magnitude"),
        (lambda t: t.assign(f1=59.9 + t["time"] / 1000), "'f1' looks like a frequency"),
        (lambda t: t.assign(D=0), "'D' looks like a dead channel"),
        (lambda t: t[::3], "10 frames a second, and 25 to 120 are needed"),
        (lambda t: t.rename(columns={"time": "when"}), "--time-column"),
        (
            lambda t: t.assign(A=t["A"].astype(object).mask(t.index == 5, "bad")),
            "line 7: A must be a plain number",
        ),
    ],
)
def test_a_record_that_cannot_be_used_is_refused_and_nothing_is_written(tmp_path, change, message):
    change(record()).to_csv(tmp_path / "r.csv", index=False)
    assert message in cli_error("augment", tmp_path / "r.csv", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_writes_signals_a_plot_and_with_enough_records_the_verdicts(tmp_path):
    for name in "ab":
        record().rename(columns={"A": "=1+1"}).to_csv(tmp_path / f"{name}.csv", index=False)
    one = cli_json("augment", tmp_path / "a.csv", "--out", tmp_path, "--inertias", "1,0,0")
    written = pd.read_csv(one["records"][0]["signals"])
    assert list(written)[:2] == ["time_s", "detrended:=1+1"]
    assert (one["mmd"], written.shape, written["detrended:=1+1"].abs().max()) == (None, (900, 7), 0)
    assert (tmp_path / "a_vmd.png").read_bytes().startswith(b"\x89PNG")
    cli("augment", tmp_path / "b.csv", "--out", tmp_path)
    assert json.loads((tmp_path / "a_vmd.json").read_text()) == one["records"][0]
    both = cli("augment", tmp_path / "a.csv", tmp_path / "b.csv", "--out", tmp_path).stdout
    assert "0.620 Hz with 4.0% damping" in both
    assert "MMD between 24 signals" in both
    assert "rademacher does not reject" in both
