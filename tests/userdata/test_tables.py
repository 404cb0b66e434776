from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli_json

from tsabench_hub import TsabenchError
from tsabench_hub.support.files import read_text
from tsabench_hub.userdata.reader import as_table, read_table
from tsabench_hub.userdata.writer import write_csv

INPUTS = Path(__file__).parent / "inputs"
ROWS = {"Xf (pu)": ["0,5", "0,25"], "trip": ["16-17+16-19", "30:1"], "V, kV": ["NA", "Süd, 1°"]}


def cells(table):
    return {title: table.text(key).to_pylist() for key, title in table.titles.items()}


@pytest.mark.parametrize("form", ["Excel's CSV", "UTF-16", "workbook"])
def test_a_list_saved_by_a_spreadsheet_gives_the_same_runs(tmp_path, form):
    frame = pd.read_csv(INPUTS / "excel.csv", encoding="cp1252")
    frame.to_csv(tmp_path / "plain.csv", index=False)
    frame.to_csv(tmp_path / "list.txt", index=False, sep="\t", encoding="utf-16")
    frame.to_excel(tmp_path / "list.xlsx", index=False)
    files = {"UTF-16": tmp_path / "list.txt", "workbook": tmp_path / "list.xlsx"}
    saved, plain = (
        cli_json("simulate", "wscc9", "--contingencies", file)
        for file in (files.get(form, INPUTS / "excel.csv"), tmp_path / "plain.csv")
    )
    assert saved == plain


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), min_size=1),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from([0, 2000]),
)
def test_unicode_text_is_read_exactly_however_short_or_odd(tmp_path_factory, text, encoding, rows):
    path, text = tmp_path_factory.getbasetemp() / "text", "0.5,1\n" * rows + text
    path.write_bytes(text.encode(encoding))
    assert read_text(path, 1) == text


def test_bytes_that_are_not_text_are_refused_and_any_code_page_keeps_its_numbers(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"PK\3\4\0\0")
    with pytest.raises(TsabenchError, match="not a text file"):
        read_table(tmp_path / "t.csv", ["a"])
    (tmp_path / "t.csv").write_bytes("name,a\n変電所、東,1.5\n".encode("cp932"))
    assert read_table(tmp_path / "t.csv", ["a"]).numbers("a").tolist() == [1.5]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " "])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_titles_and_cells_survive_any_way_of_saving(tmp_path, encoding, separator, line_end):
    body = pd.DataFrame(ROWS).to_csv(sep=separator, index=False, lineterminator=line_end)
    (tmp_path / "t.csv").write_bytes(f"The trip list{line_end * 2}{body}".encode(encoding))
    table = read_table(tmp_path / "t.csv", ["xf_pu", "trip"])
    assert (cells(table), table.lines.tolist()) == (ROWS, [4, 5])
    assert table.numbers("xf_pu").tolist() == [0.5, 0.25]


@pytest.mark.parametrize(
    "cells", ["1,250.5;980.5;2,000", "1.250,5;980,5;2.000", "1\xa0250,5;980,5;2\xa0000"]
)
def test_marks_that_can_only_group_thousands_are_understood(cells):
    table = as_table({"mw": cells.split(";")}, ["mw"])
    assert table.numbers("mw").tolist() == [1250.5, 980.5, 2000]


def test_a_workbooks_table_is_found_and_two_are_ambiguous(tmp_path):
    frame = pd.DataFrame(ROWS | {"bus": [7, None]})
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["trips"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Summer", index=False, startrow=2, startcol=1)
        frame[["bus"]].to_excel(book, sheet_name="Winter", index=False)
    table = read_table(tmp_path / "t.xlsx", ["trip"])
    assert (cells(table), table.lines.tolist()) == (ROWS | {"bus": ["7", ""]}, [4, 5])
    with pytest.raises(TsabenchError, match="the sheets Summer, Winter"):
        read_table(tmp_path / "t.xlsx", ["bus"])
    (tmp_path / "t.xlsx").write_text("bus\n7\n")
    with pytest.raises(TsabenchError, match="not a readable workbook"):
        read_table(tmp_path / "t.xlsx", ["bus"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b c\n1 2 3\n1 2 3\n1 3\n", "line 4: 2 values under 3 columns"),
        ("a,b\n1,2\n1,2,3\n", "line 3: 3 values under 2 columns"),
        ('a,b\n1,2\n1,"x\n1,2\n', "line 3: this is not CSV"),
        ("a,b,B\n1,2,3\n", "'B' appears twice"),
    ],
)
def test_a_row_that_does_not_fit_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "t.txt").write_text(text)
    with pytest.raises(TsabenchError, match=message):
        read_table(tmp_path / "t.txt", ["a"])


def test_values_without_a_title_are_not_dropped(tmp_path):
    (tmp_path / "t.csv").write_text(",a,,\n0,1,5-7,\n")
    assert cells(read_table(tmp_path / "t.csv", ["a"])) == {
        "a": ["1"],
        "untitled column 3": ["5-7"],
    }


def test_a_frames_column_may_mix_numbers_words_and_blanks():
    frame = pd.DataFrame({"unit": [3, "30:1", None, "", np.nan], "x": [0.5, "", 1, None, 2]})
    table = as_table(frame, ["unit"])
    assert table.text("unit").to_pylist() == ["3", "30:1", "", "", ""]
    np.testing.assert_array_equal(table.numbers("x"), [0.5, np.nan, 1, np.nan, 2])


def test_missing_values_are_written_as_empty_cells(tmp_path):
    columns = {"a": np.array([np.nan, 1.5]), "b": [None, 2], "c": [np.nan, "=1"], "d": [None, None]}
    write_csv(tmp_path / "t.csv", columns | {"e": [3, "30:1"]})
    assert (tmp_path / "t.csv").read_text() == 'a,b,c,d,e\n,,,,"3"\n1.5,2,"\'=1",,"30:1"\n'


@pytest.mark.parametrize(
    ("cells", "other", "expected"),
    [
        (("1,250", "980"), "0,5", 1.25),
        (("1,250", "0,980"), "7", 1.25),
        (("1.250", "980"), "0.5", 1.25),
        (("1.250", "980"), "7", 1.25),
        (("1,250", "980"), "0.5", None),
        (("1,250", "980"), "7", None),
        (("1.250", "980"), "0,5", None),
    ],
)
def test_a_thousands_separator_is_never_taken_for_a_decimal_mark(tmp_path, cells, other, expected):
    (tmp_path / "t.csv").write_text("mw;other\n" + "".join(f"{c};{other}\n" for c in cells))
    table = read_table(tmp_path / "t.csv", ["mw"])
    if expected:
        assert table.numbers("mw")[0] == expected
    else:
        with pytest.raises(TsabenchError, match=r"line 2: in mw, is the .* a decimal mark"):
            table.numbers("mw")
