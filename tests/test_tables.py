import pytest

from tsabench_hub import TsabenchError
from tsabench_hub.userdata.reader import read_table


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
