"""A wrong version in a raw file's header, and comments in a dyr file."""

import pytest
from support import changed_grid, edited, shared

import tsabench_hub as tsa

SAVNW = "more-cases/savnw/savnw.raw", "100.00, 34,"
CASE25 = "cases/raw-samples/case25_v35_savnwb.raw", "100.00, 35,"


@pytest.mark.parametrize(("case", "stated"), [(SAVNW, 35), (SAVNW, 33), (CASE25, 34)])
def test_a_wrong_version_is_named_with_the_one_that_fits(tmp_path, case, stated):
    name, header = case
    path = tmp_path / "wrong.raw"
    path.write_text(edited(shared(name).read_text(), (header, f"100.00, {stated},")))
    message = rf"wrong.raw, line \d+: .* {stated}, may be wrong: .* fit version {header[-3:-1]}"
    with pytest.raises(tsa.TsabenchError, match=message):
        tsa.load_grid(path)


@pytest.mark.parametrize("stated", [30, 34, 35, 36])
def test_a_version_33_file_is_refused_under_another_layout(tmp_path, stated):
    with pytest.raises(tsa.TsabenchError, match=rf"line \d+: .* version, {stated}, may be wrong"):
        changed_grid(tmp_path, "wscc9", raw=[("100.00, 33,", f"100.00, {stated},")])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("1,100.0,  192.0", "100,100.0,  192.0"), "STATUS must be from 0 to 1, not 100"),
        (("100.0,0.0, 0.1198", "0,0.0, 0.1198"), "MBASE must be above zero"),
    ],
)
def test_an_impossible_generator_is_refused_with_its_line(tmp_path, change, message):
    with pytest.raises(tsa.TsabenchError, match=rf"wscc9.raw, line 20: {message}"):
        changed_grid(tmp_path, "wscc9", raw=[change])


@pytest.mark.parametrize("mark", ["#", " !", "%", ";", "//", "@!"])
def test_a_comment_line_in_a_dyr_file_is_skipped(tmp_path, mark):
    comments = f"{mark} the owner's nuclear units\n{mark}2 'GENCLS' 1 9 0 /\n  2 'GENCLS'"
    grid = changed_grid(tmp_path, "wscc9", dyr=[("  2 'GENCLS'", comments)])
    assert [(r.unit, r.values) for r in grid.records] == [
        (r.unit, r.values) for r in tsa.load_grid("wscc9").records
    ]
