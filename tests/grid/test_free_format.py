"""Raw and dyr files as people type them: omitted fields, odd names, and other formats."""

import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, cli_error, cli_json, edited

from tsabench_hub import TsabenchError, load_grid

INPUTS = Path(__file__).parent / "inputs"
RAW, DYR = ((INPUTS / name).read_text() for name in ("zero_R_ref.raw", "ring.dyr"))
FAULT = ("--fault-bus", 14, "--clear", 0.1)
WINDINGS = "1.0,0,0,0,0,0,0,0,1.1,0.9,1.1,0.9,33,0,0,0,0\n1.0,0\n"


def spread_deg(raw, dyr=INPUTS / "ring.dyr"):
    return cli_json("simulate", raw, "--dyr", dyr, *FAULT)["max_angle_spread_deg"]


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def network(folder, text):
    grid = load_grid(saved(folder, "grid.raw", text))
    parts = (grid.buses, grid.generators, grid.branches)
    return [np.asarray(v).tolist() for part in parts for v in dataclasses.astuple(part)]


def test_a_line_that_starts_with_a_comma_omits_its_first_field():
    assert spread_deg(INPUTS / "leading_R.raw") == spread_deg(INPUTS / "zero_R_ref.raw")
    assert spread_deg(INPUTS / "leading_R.raw") == pytest.approx(9.5, abs=0.3)


@pytest.mark.parametrize(
    "change",
    [
        ("0, 100.0, 33", ", 100.0, 33"),
        ("0, 100.0, 33", ",,33"),
        ("13,11,0,'1',1,1,1,0,0,2,'T',1,1,1", "13,11"),
        ("13,11,0,'1',1,1,1,0,0", "13,11,,,,,,,"),
        ("13,11,0,'1'", "13,11,0.0,'1'"),
        ("\n0,0.08\n", "\n , 0.08,,\n"),
        (WINDINGS, ",0,0\n,220\n"),
        (WINDINGS, ",\n,\n"),
        (WINDINGS, "\n\n"),
        (WINDINGS, "1.0\n/ no tap\n"),
        (WINDINGS + "0 /", "1.0\n\n0 /"),
        (WINDINGS, "\n1.0\n\n1.0\n\n"),
        ("13,'MILL',220.0,1,1,1,1,1.0,0.0", "13,,220.0"),
        ("13,'1',1,1,1,60.0", "13,,,,,60.0"),
        ("0 / end\n0\n0\n", "0 / end\n0\n'BLOCKED DC'\n13\n14\n0\n"),
        ("0 / end\n13,'1',1,1,1,60.0", "15,'SPARE',220\n0\n13,'1',1,1,1,60.0"),
    ],
)
def test_an_omitted_field_takes_its_default_on_any_line(tmp_path, change):
    assert network(tmp_path, edited(RAW, change)) == network(tmp_path, RAW)


def test_a_field_may_be_omitted_in_every_record(tmp_path):
    text = re.sub(r",1,1,1,1\.\d+,0\.0\n", "\n", RAW)
    assert text.count(",0.0\n") == 0
    expected = spread_deg(INPUTS / "zero_R_ref.raw")
    assert spread_deg(saved(tmp_path, "g.raw", text)) == pytest.approx(expected)


def test_a_shunt_alone_at_a_bus_changes_nothing(tmp_path):
    text = edited(RAW, ("0 / end\n0 / end\n", "0\n15,'1',1,0,5\n0\n"), ("0 / end", "15\n0"))
    assert network(tmp_path, text) == network(tmp_path, RAW)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("13,'1',1,1,1,60.0", ",'1',1,1,1,60.0"), "line 9: I is omitted"),
        (("13,14,'1',0.01,0.2,", "13,14,'1',0.01,,"), "line 16: X is omitted"),
        (("\n0,0.08\n", "\n0\n"), "line 19: X12 is omitted"),
        (("13,'MILL'", "13,BUS 13"), "line 6: the bus type IDE .* need quotes"),
        (("13,11,0,'1'", "13,11,0,'1"), "line 19: a quote is not closed"),
        (("0\n0\n0\n0\n0\nQ", "13,1,0,1,1.1,0.9,0,100,'',50\n0\n0\n0\n0\nQ"), "not owner data"),
    ],
)
def test_a_field_that_is_missing_or_out_of_place_is_named(tmp_path, change, message):
    with pytest.raises(TsabenchError, match=message):
        network(tmp_path, edited(RAW, change))


@pytest.mark.parametrize("record", ["11,'GENCLS',,5.0,2.0/", "11,'GENCLS',1\n,5.0,\n2.0,/"])
def test_a_dyr_record_may_omit_its_id_and_break_at_any_comma(tmp_path, record):
    text = edited(DYR, (DYR.splitlines()[0], record))
    first = load_grid("smib", saved(tmp_path, "g.dyr", text)).records[0]
    assert (first.unit, first.values) == ("11:1", ("5.0", "2.0"))


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("11,'GENCLS',1,,2.0 /", "parameter 1 (h_s) is omitted"),
        ("11,'GENCLS',1,5.0,\n,2.0 /", "2 parameters are needed, not 3"),
        (",11,'GENCLS',1,5.0,2.0 /", "must begin with BUS"),
    ],
)
def test_an_omitted_field_never_shifts_a_dyr_record(tmp_path, record, message):
    dyr = saved(tmp_path, "g.dyr", edited(DYR, (DYR.splitlines()[0], record)))
    assert message in cli_error("simulate", INPUTS / "zero_R_ref.raw", "--dyr", dyr, *FAULT)


def test_a_name_may_hold_an_apostrophe():
    assert spread_deg(INPUTS / "apostrophe.raw") == pytest.approx(9.7, abs=0.3)


@pytest.mark.parametrize("separator", [",", " , ", " "])
@pytest.mark.parametrize(
    "name", ["O''BRIEN", "O'BRIEN'S", "KINGS' MILL", "KINGS'   ", "JOHN'S, NL", "'T ZAND", "L'A/B"]
)
def test_no_apostrophe_shifts_a_field(tmp_path, name, separator):
    text = edited(RAW.replace(",", separator), ("'MILL'", f"'{name}'"), ("'T'", f"'{name}'"))
    assert network(tmp_path, text) == network(tmp_path, RAW)


@given(st.text("AB' ", max_size=12))
def test_any_name_of_letters_blanks_and_apostrophes_is_one_field(tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("names")
    text = edited(RAW, ("'MILL'", "'" + name.replace("' ", "'A") + "'"))
    assert network(folder, text) == network(folder, RAW)


def test_a_missing_or_extra_title_line_is_named(tmp_path):
    assert "line 3: a title line is missing" in cli_error("simulate", INPUTS / "one_title.raw")
    lines = RAW.splitlines(keepends=True)
    for text, message in (
        ([lines[0], *lines[3:]], "a title line is missing"),
        ([*lines[:3], "A third title\n", *lines[3:]], "line 4: .* Only two title lines"),
    ):
        with pytest.raises(TsabenchError, match=message):
            network(tmp_path, "".join(text))


@pytest.mark.parametrize("as_dyr", [False, True])
@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize(
    ("suffix", "text", "named"),
    [
        (".m", "% A case\nfunction mpc = case2\nmpc.version = '2';\n", "MATPOWER"),
        (".dyd", 'models\ngencls 1 "A " 20.0 "1 " : #9 mva=100 /\n 5.0 2.0\n', ".dyd"),
        (".cfg", "STATION,1,1999\n3,2A,1D\n1,VA,A,,kV,1,0,0,-1,1\n", "COMTRADE"),
        (".epc", "title\n!\nbus data  [ 2] ty vsched\n", "PSLF"),
        (".rawx", '{"network": {"caseid": {}}}', "rawx"),
    ],
)
def test_a_file_in_another_format_is_refused_by_that_name(
    tmp_path, suffix, text, named, renamed, as_dyr
):
    path = saved(tmp_path, "case.txt" if renamed else f"case{suffix}", text)
    message = cli_error("simulate", *(["smib", "--dyr"] if as_dyr else []), path)
    assert named in message.replace(str(path), "")


def test_raw_and_dyr_files_in_each_others_place_are_named(tmp_path):
    assert "this is a PSS/E dyr file" in cli_error("simulate", INPUTS / "ring.dyr")
    raw = INPUTS / "zero_R_ref.raw"
    assert "this is a PSS/E raw file" in cli_error("simulate", raw, "--dyr", raw)
    assert load_grid(saved(tmp_path, "grid.m", RAW)).generator_names == ["11:1", "12:1"]


def test_an_input_that_has_no_effect_is_named(tmp_path):
    raw = saved(tmp_path, "g.raw", edited(RAW, ("1.01,0,150", "1.01,99,150")))
    dyr = saved(tmp_path, "g.dyr", edited(DYR, ("/\n", "/ 11 'TGOV1' 1 0.05 0.5 1 0 2 7 0 /\n")))
    notes = cli("simulate", raw, "--dyr", dyr, *FAULT).stderr
    assert "line 14: IREG names a bus that the file does not have" in notes
    assert "a second record follows the slash of the one on line 1" in notes
    notes = cli("modes", "kundur", "--omit", "2:1 SEXS").stderr
    assert "no exciter has no effect, at 1 of the generators (2:1)" in notes
    assert "smib has no load" in cli("modes", "smib", "--constant-power", 0.5).stderr
