"""No cell of a contingency list is passed over."""

import openpyxl
import pandas as pd
import pytest

import tsabench_hub as tsa
from tsabench_hub.dynamics.events.words import IS_NUMBER
from tsabench_hub.userdata.contingencies import read_contingencies
from tsabench_hub.userdata.reader import as_table


def read(source):
    return [row for _, row in read_contingencies(source, IS_NUMBER, ())]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fault_bus,clear_s,trip\n7,0.05,#N/A", "line 2: trip holds the spreadsheet error"),
        ("fault_bus,clear_s,reclose\n7,0.05,#N/A", "line 2: reclose holds the spreadsheet error"),
        (",fault_bus,clear_s\n7-8-1,7,0.05", "first column has no title"),
        (",clear_s,trip\n7,,7-8-1", "first column has no title"),
        ("fault_bus clear_s trip\n7 0.05 7-8-1\n7 0.05", "line 3: 2 values under 3 columns"),
        ("fault_bus clear_s trip\n7 0.05", "line 2: 2 values under 3 columns"),
        ("fault_bus,clear_s,gen\n7,0.05,3", "Did you mean 'trip_generator'"),
        ("fault_bus,clear_s,events\n7,0.05,3", "Unknown column 'events'"),
    ],
)
def test_a_cell_that_could_be_a_lost_event_is_refused(tmp_path, text, message):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(tsa.TsabenchError, match=message):
        read(tmp_path / "list.csv")


@pytest.mark.parametrize("start", [0, 1])
def test_an_untitled_row_counter_is_no_event(tmp_path, start):
    pd.DataFrame({"trip": ["7-8", "8-9"]}, [start, start + 1]).to_csv(tmp_path / "list.csv")
    assert read(tmp_path / "list.csv") == [{"trip": "7-8"}, {"trip": "8-9"}]


@pytest.mark.filterwarnings("error")
def test_a_workbooks_merged_cells_count_in_each_row_and_its_errors_are_not_blank(tmp_path):
    book = openpyxl.Workbook()
    for row in (["fault_bus", "trip", "trip_generator"], [7, "7-8-1"], [8], [9, None, "#REF!"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "list.xlsx")
    rows = read(tmp_path / "list.xlsx")
    assert [row.get("trip") for row in rows] == ["7-8-1", "7-8-1", None]
    assert rows[2]["trip_generator"] == "#REF!"


@pytest.mark.parametrize("index", [pd.Index([3, 1, 2]), pd.RangeIndex(1, 4)])
def test_a_named_index_is_a_column(tmp_path, index):
    frame = pd.DataFrame({"fault_bus": [7, 8, 9]}, index.rename("trip_generator"))
    frame.to_parquet(tmp_path / "list.parquet")
    expected = read(frame.reset_index())
    assert read(frame) == read(tmp_path / "list.parquet") == expected
    assert read(frame.reset_index().set_index("fault_bus", drop=False)) == expected
    assert as_table(frame.rename_axis("id"), ["id"]).numbers("id").tolist() == list(index)
