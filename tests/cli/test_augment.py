import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli, cli_error, cli_json

INPUTS = Path(__file__).parent / "inputs"


def augmented(folder, path, *options):
    return cli_json("augment", path, "--out", folder / "out", *options)["records"][0]


def mode_of(mode):
    return pytest.approx((mode["frequency_hz"], mode["damping_ratio"]), abs=0.005)


@pytest.mark.parametrize(
    "name", ["spaces.txt", "event_twice.csv", "four_header.csv", "rate15.csv", "soc_frac.csv"]
)
def test_each_usual_form_of_export_gives_its_mode(tmp_path, name):
    found = augmented(tmp_path, INPUTS / name)
    assert (len(found["channels"]), mode_of(found["dominant_mode"])) == (2, (0.7, 0.05))


@pytest.mark.parametrize("columns", ["three phases", "a current", "two meters", "named phases"])
def test_angles_from_one_place_do_not_cancel_their_swing(tmp_path, columns):
    table, options = pd.read_csv(INPUTS / "three_phase.csv"), []
    if columns == "named phases":
        options = ["--channel", "VA_ang", "--channel", "VB_ang"]
    elif columns != "three phases":
        other = {"IA_ang" if columns == "a current" else "Spare_ang": table["VB_ang"] + 95}
        table = table[["TIMESTAMP", "VA_ang"]].assign(**other)
    table.to_csv(tmp_path / "r.csv", index=False)
    found = augmented(tmp_path, tmp_path / "r.csv", *options)
    assert pd.read_csv(found["signals"])["vmd:VA_ang"].abs().max() > 0.5
    assert mode_of(found["dominant_mode"]) == (0.7, 0.05)


def test_what_was_taken_as_what_is_printed(tmp_path):
    printed = cli("augment", INPUTS / "three_phase.csv", "--out", tmp_path).stdout
    assert "Time: TIMESTAMP, as seconds" in printed
    assert "Channels (titled as angles): VA_ang\n" in printed
    assert "another phase of VA_ang: VB_ang, VC_ang" in printed
    assert "a magnitude: VA_mag, VB_mag, VC_mag" in printed


def test_the_settling_after_a_step_is_not_a_mode(tmp_path):
    assert mode_of(augmented(tmp_path, INPUTS / "settling.csv")["dominant_mode"]) == (1.8, 0.15)


def test_an_undamped_oscillation_comes_before_a_larger_damped_one(tmp_path):
    found = augmented(tmp_path, INPUTS / "sustained.csv")
    assert mode_of(found["dominant_mode"]) == (0.8, 0)
    assert [mode_of(mode) for mode in found["modes"]] == [(0.8, 0), (0.35, 0.15)]


@pytest.mark.parametrize(
    ("title", "scale", "offset"),
    [
        ("V2_rms", 1, 0),
        ("HILL:VPHM", 230, 0),
        ("SPD 101", 1, 0),
        ("omega_1", 377, 0),
        ("Hill", 1, 0),
        ("Hill", 230, 0),
        ("Hill", 13.8, 0),
        ("G1", 0.01, -0.0104),
    ],
)
def test_magnitudes_and_speeds_are_not_taken_as_angles(tmp_path, title, scale, offset):
    table = pd.read_csv(INPUTS / "rms.csv")
    table = table[["Time"]].assign(**{title: table["V2_rms"] * scale + offset})
    table.to_csv(tmp_path / "r.csv", index=False)
    assert "--channel" in cli_error("augment", tmp_path / "r.csv", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_pattern_names_channels_that_would_be_refused(tmp_path):
    found = augmented(tmp_path, INPUTS / "rms.csv", "--channel", "v*")
    assert found["channels"] == ["V2_rms", "V3_rms"]


def test_no_input_is_overwritten(tmp_path):
    files = [shutil.copy(INPUTS / "settling.csv", tmp_path / n) for n in ("r.csv", "r_vmd.csv")]
    assert "would replace the input" in cli_error("augment", *files, "--out", tmp_path)
    assert np.unique([file.read_text() for file in tmp_path.iterdir()]).size == 1


@pytest.mark.parametrize(
    "name", ["summary.json", *(f"settling_vmd.{e}" for e in ("csv", "png", "json"))]
)
def test_a_users_file_in_the_folder_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text('{"records": []}')
    assert "--out" in cli_error("augment", INPUTS / "settling.csv", "--out", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ['{"records": []}']
