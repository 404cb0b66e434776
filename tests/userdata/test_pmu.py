import json

import numpy as np
import pandas as pd
import pytest
from support import cli, cli_error, cli_json

from tsabench_hub.signals.analysis import analyse
from tsabench_hub.userdata.pmu import read_pmu_record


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


def switched(table, *times_s):
    """With more rows, as a simulator writes at a switching instant."""
    more = pd.DataFrame({"time": times_s, "A": 33.0, "B": 44.0, "C": 55.0})
    return pd.concat([more, table]).sort_values("time", kind="stable")


def counted(table, base):
    """With IEEE C37.118's second of century and fraction, starting within a second."""
    seconds, frame = np.divmod(table.index + 7, 30)
    clock = {"SOC": seconds + 1_583_316_900, "FRACSEC": np.rint(frame / 30 * base).astype(int)}
    return table.drop(columns="time").assign(**clock)


def with_units(table, *units):
    return pd.concat([pd.DataFrame([units], columns=table.columns), table])


def analysed(folder, table, **saving):
    table.to_csv(folder / "records.csv", **{"index": False} | saving)
    return analyse(read_pmu_record(folder / "records.csv"), None)


@pytest.mark.parametrize("rate_hz", [10, 12, 25, 30, 50, 60, 120, 240])
@pytest.mark.parametrize("ratio", [-0.01, 0.04, 0.12])
def test_the_dominant_mode_is_found_at_any_frame_rate(tmp_path, rate_hz, ratio):
    found = analysed(tmp_path, record(rate_hz, ratio=ratio))
    assert (found.record.rate_hz, found.record.unit) == (rate_hz, "degrees")
    assert (found.modes[0].frequency_hz, found.modes[0].damping_ratio) == pytest.approx(
        (0.62, ratio), abs=0.004
    )
    assert found.correlation.min() > 0.95


@pytest.mark.parametrize(
    ("change", "saving"),
    [
        (lambda t: t, {"sep": ";", "decimal": ","}),
        (lambda t: t, {"index": True}),
        (lambda t: t[::-1], {}),
        (lambda t: t, {"sep": " "}),
        (lambda t: t.assign(D=np.nan), {}),
        (lambda t: t, {"sep": "\t", "encoding": "utf-16"}),
        (lambda t: t.rename(columns={"time": "# time"}), {}),
        (lambda t: switched(t, 5.0), {}),
        (lambda t: switched(t, 5.01, 5.01), {}),
        *((lambda t, base=base: counted(t, base), {}) for base in (30, 1e3, 1e6, 2**24)),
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


def test_lost_first_frames_are_not_taken_for_lines_of_the_header(tmp_path):
    table = record(seconds=8)[["time", "A"]]
    table.loc[:1, "A"] = np.nan
    (gap,) = analysed(tmp_path, table, na_rep="NaN").record.gaps
    assert (gap.start_s, gap.frames) == (0, 2)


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
    assert (found.modes[0].frequency_hz, found.modes[0].damping_ratio) == pytest.approx(
        (0.62, 0.04), abs=0.004
    )
    assert sag_deg_s or found.correlation.min() > 0.95


def test_magnitudes_beside_angles_are_left_out_by_their_titles(tmp_path):
    table = (
        record()
        .rename(columns={name: f"{name} VA_A" for name in "ABC"})
        .assign(**{"A VA_M": 132.8})
    )
    assert analysed(tmp_path, table).record.left_out == {"A VA_M": "it holds a magnitude"}


@pytest.mark.parametrize(
    ("angle", "other"),
    [
        ("Hill V angle", "Hill I angle"),
        ("Hill:VPHA", "Hill:IPHA"),
        ("Hill:VPHA", "Hill:VPHM"),
        ("HILL-PA1", "HILL-PM1"),
        ("HILL.V1A", "HILL.V1M"),
        ("VA_ang", "IA_ang"),
        ("VoltageAngle", "CurrentAngle"),
        ("Bus 230 kV angle", "Bus 230 kV angle quality"),
        ("Voltage phase", "Phase A voltage"),
        ("θ1", "ω1"),
        ("delta_1", "w1"),
        ("Hill", "P_12"),
        ("Los Angeles", "Los Angeles V_rms"),
        ("101|HILL 230.", "SPD 101|HILL 230."),
        ("Hill 230kV", "Hill (kV)"),
        ("V1 angle", "Negative sequence angle"),
    ],
)
def test_a_title_tells_a_voltage_angle_from_its_neighbour(tmp_path, angle, other):
    table = record(seconds=8)[["time", "B", "A"]].set_axis(["time", other, angle], axis=1)
    found = analysed(tmp_path, table).record
    assert (found.channels, list(found.left_out)) == ([angle], [other])


@pytest.mark.parametrize(
    "header",
    [
        ",Hill,,Vale,\nTime,Mag,Angle,Mag,Angle",
        "Time,Hill,,Vale,\n,Mag,Angle,Mag,Angle",
        "Time,Hill,Hill,Vale,Vale\ns,Mag,Angle,Mag,Angle",
    ],
)
def test_places_and_quantities_may_have_a_header_line_each(tmp_path, header):
    rows = record(seconds=8).assign(M=230, N=231)[["time", "M", "A", "N", "B"]]
    (tmp_path / "r.csv").write_text(f"{header}\n{rows.to_csv(index=False, header=False)}")
    found = read_pmu_record(tmp_path / "r.csv")
    assert (found.channels, found.angles.shape) == (["Hill Angle", "Vale Angle"], (2, 240))


def test_one_phase_is_taken_from_each_of_several_pmus(tmp_path):
    places, shifts = record()[["time", "A", "C"]], {"1": 0, "2": -120, "3": 120}
    phases = {f"{p}{n}": (places[p] + by) % 360 for p in "AC" for n, by in shifts.items()}
    found = analysed(tmp_path, places[["time"]].assign(**phases))
    assert found.record.channels == ["A1", "C1"]
    assert found.detrended == pytest.approx(analysed(tmp_path, places).detrended, abs=1e-8)


def test_a_workbook_with_timestamps_gives_the_same_signals(tmp_path):
    table = record(seconds=8)
    stamps(table, lambda moment: moment).to_excel(tmp_path / "r.xlsx", index=False)
    found = read_pmu_record(tmp_path / "r.xlsx")
    assert found.angles == pytest.approx(analysed(tmp_path, table).record.angles)


def test_the_ripple_of_a_rounded_drift_is_no_mode(tmp_path):
    time_s = np.arange(900) / 30
    table = pd.DataFrame({"time": time_s, "angle": (0.07 * time_s).round(1)})
    assert analysed(tmp_path, table).modes == []


def test_noise_alone_has_no_dominant_mode(tmp_path):
    assert analysed(tmp_path, record().iloc[:140]).modes == []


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
        (lambda t: t.assign(time=["n/a", *t["time"][1:]]), "line 2: the time is missing"),
        (lambda t: t[::6], "5 frames a second, and 10 to 240 are needed"),
        (
            lambda t: t.assign(time=20 * t.index).rename(columns={"time": "time (s)"}),
            "0.05 frames a second",
        ),
        (lambda t: pd.concat([t, t]).sort_values("time"), "line 3: the time repeats"),
        (lambda t: t.assign(D=np.random.default_rng(0).uniform(-180, 180, len(t))), "like noise"),
        (lambda t: t[["time"]].assign(A=-2 + 4 * (t["time"] > 5)), "Give --unit"),
        (lambda t: t[["time"]].assign(A_deg=np.radians(t["A"])), "wrap like radians"),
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


@pytest.mark.parametrize("title", ["Temp (deg C)", "Oil (°F)", "Wind direction (deg)"])
def test_other_degrees_are_not_angles(tmp_path, title):
    assert analysed(tmp_path, record().assign(**{title: 25.0})).record.channels == list("ABC")


@pytest.mark.parametrize("forms", [("V pos", "V neg", "V zero"), ("V1", "V2", "V0")])
def test_only_the_positive_sequence_is_a_place(tmp_path, forms):
    titles = [f"Hill {form} angle" for form in forms]
    table = record().set_axis(["time", *titles], axis=1)
    assert analysed(tmp_path, table).record.channels == titles[:1]


def test_a_drift_between_islands_does_not_enter_the_variant(tmp_path):
    table = record()
    drifting = table.assign(A=(table["A"] + 18 * table["time"] + 180) % 360 - 180)
    np.testing.assert_allclose(*(analysed(tmp_path, t).vmd for t in (table, drifting)), atol=1e-6)


def test_a_noise_free_record_may_rest_at_zero_before_a_step(tmp_path):
    time_s = np.arange(600) / 30
    turn = 2 * np.pi * 0.7 * np.maximum(time_s - 2, 0)
    ring = 2 * np.exp(-0.05 * turn) * np.sin(turn)
    table = pd.DataFrame({"time": time_s, "a_deg": (time_s >= 2) * (10 + ring), "b_deg": -ring})
    mode = analysed(tmp_path, table).modes[0]
    assert (mode.frequency_hz, mode.damping_ratio) == pytest.approx((0.7, 0.05), abs=0.002)
    table["a_deg"] += (time_s >= 2) * np.random.default_rng(0).normal(0, 0.02, 600)
    table.to_csv(tmp_path / "r.csv", index=False)
    assert "missing or frozen for 2 s" in cli_error("augment", tmp_path / "r.csv")


@pytest.mark.parametrize("seed", [106, 113])
def test_a_long_random_walk_has_no_mode(tmp_path, seed):
    walk, first, second = np.random.default_rng(seed).normal(0, 0.003, (3, 9000))
    table = {"time": np.arange(9000) / 30, "a_angle": 10 + walk.cumsum() + first, "b_angle": second}
    assert analysed(tmp_path, pd.DataFrame(table)).modes == []
