import contextlib
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import changed_grid, shared

from tsabench_hub import TsabenchError, load_grid, simulate
from tsabench_hub.dynamics.devices.sites import read_sites
from tsabench_hub.grid.powerflow import solve_power_flow
from tsabench_hub.grid.psse.fields import split_fields


def test_ieee39_has_its_published_size_and_load():
    grid = load_grid("ieee39")
    assert (len(grid.buses.number), grid.branches.is_line.sum(), len(grid.branch_names)) == (
        39,
        34,
        46,
    )
    assert grid.buses.load_pu.real.sum() * grid.base_mva == pytest.approx(6097.1)


@pytest.mark.parametrize(
    ("line", "fields", "ended"),
    [
        ("1,'A/B, C',,3 4 / note, it's", ["1", "A/B, C", "", "3", "4"], True),
        ('1\t"X" , 2.5D0', ["1", "X", "2.5D0"], False),
        ("0.0000/", ["0.0000"], True),
    ],
)
def test_fields_split_on_commas_and_blanks_but_not_inside_quotes(line, fields, ended):
    split = split_fields(line)
    assert (split.values, split.comment is not None) == (fields, ended)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.lower().replace("'", '"'),
        lambda text: "\n\n" + re.sub(r"(/.*\n)", r"\1\n", text),
    ],
)
def test_files_saved_another_way_give_the_same_run(tmp_path, save):
    base = load_grid("kundur")
    for source in (base.raw, base.dyr):
        (tmp_path / source.name).write_bytes(save(source.read_text()).encode())
    event = {"fault_bus": 7, "clear_s": 0.1, "trip": "7-8-1"}
    again = load_grid(tmp_path / "kundur.raw", tmp_path / "kundur.dyr")
    assert simulate(again, **event) == simulate(base, **event)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("100.00, 33,", "100.00, 37,"), r"line 1: the header is version 37"),
        (("967.00", "9x7"), r"line 16: PL must be a number, not '9x7'"),
        (("  7,'1 ',1,1,1,", " 77,'1 ',1,1,1,"), r"line 16: the load is at unknown bus 77"),
        (("  2,'BUS 2", "  1,'BUS 2"), r"line 5: bus 1 was already given on line 4"),
        (("0, 100.00", "1, 100.00"), r"line 1: IC is 1"),
    ],
)
def test_a_bad_raw_file_is_refused_with_its_place(tmp_path, change, message):
    with pytest.raises(TsabenchError, match=rf"(?s)kundur.raw.*{message}"):
        changed_grid(tmp_path, "kundur", raw=[change])


def test_a_raw_file_cut_short_is_refused(tmp_path):
    text = load_grid("kundur").raw.read_text()
    (tmp_path / "cut.raw").write_text(text[: text.index("  8,  9,'2 '")])
    with pytest.raises(TsabenchError, match="ends inside the branch data"):
        load_grid(tmp_path / "cut.raw")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([("'SEXS'", "'ESST9Z'")] * 2 + [("'TGOV1'", "'WEIRD'")], r"(?s)ESST9Z: 2 .*WEIRD: 1"),
        ([("200 0.02 -6 7 /", "200 0.02 -6 /")], r"line 2, SEXS: 6 parameters are needed, not 5"),
        ([("1 1 200 0.02", "1 1 200 -0.02")], r"line 2, SEXS: parameter 4 \(te_s\) cannot be neg"),
        ([("  1 'SEXS'   1", "  1 'SEXS'   2")], r"do not exist\): 1 \(1:2; first on line 2"),
        (
            [("  2 'SEXS'   1  1", "  1 'SEXS'   1  2")],
            r"line 6, SEXS: 1:1 already has SEXS, on line 2",
        ),
        ([("'IEEEST' 1  1", "'IEEEST' 1  7")], r"input code 7 is not supported"),
        ([("  1 'GENROU'", "/ ")], r"NONE \(no machine model\): 1 with 700 MW \(1:1\)"),
    ],
)
def test_bad_or_unsupported_models_are_refused_by_name(tmp_path, changes, message):
    with pytest.raises(TsabenchError, match=message):
        read_sites(changed_grid(tmp_path, "kundur", dyr=changes))


@pytest.mark.parametrize(
    ("find", "wrong", "message"),
    [
        ("find_bus", 40, "no bus 40 in service. Did you mean 11"),
        ("find_branch", "9-11", "no branch 9-11 in service. Did you mean 9-10-1"),
        ("find_branch", "8-7", "2 circuits. Did you mean 7-8-1 or 7-8-2"),
        ("find_branch", "05-Jun", "does not name a branch"),
        ("find_generator", "3:2", "Did you mean '3:1'"),
    ],
)
def test_a_wrong_name_suggests_the_nearest(find, wrong, message):
    with pytest.raises(TsabenchError, match=message):
        getattr(load_grid("kundur"), find)(wrong)


@given(st.data())
def test_a_damaged_file_gives_a_grid_or_a_clear_error(tmp_path_factory, data):
    folder, base = tmp_path_factory.mktemp("fuzz"), load_grid("kundur")
    junk = st.sampled_from(
        ["", "0", "-1", "1e999", "1e300", "nan", "'", "/", "Q", "é", "2.5", "\n"]
    )
    for source in (base.raw, base.dyr):
        tokens = re.split(r"([,\s]+)", source.read_text())
        for _ in range(data.draw(st.integers(0, 2))):
            tokens[data.draw(st.integers(0, len(tokens) - 1))] = data.draw(junk)
        (folder / source.name).write_text("".join(tokens), encoding="utf-8")
    with contextlib.suppress(TsabenchError):
        grid = load_grid(folder / "kundur.raw", folder / "kundur.dyr")
        assert len(read_sites(grid)) == len(grid.generator_names)
        assert np.isfinite(solve_power_flow(grid).voltage_pu).all()


def test_a_large_case_lacks_only_the_models_that_its_file_leaves_out():
    folder = shared("cases", "activsg2000")
    grid = load_grid(folder / "ACTIVSg2000.RAW", folder / "ACTIVSg2000_dynamics.dyr")
    with pytest.raises(TsabenchError, match=r"simulated:\n  NONE .*\nLeave each out"):
        read_sites(grid)


@pytest.mark.parametrize("omit", [[], ["SEXS"]])
def test_a_record_without_its_slash_is_named_even_if_it_is_omitted(tmp_path, omit):
    base = load_grid("kundur")
    (tmp_path / "g.dyr").write_text(re.sub(r"('SEXS'.*)/", r"\1", base.dyr.read_text(), count=1))
    with pytest.raises(TsabenchError, match=r"line \d+, SEXS: it runs on into a \w+ record"):
        simulate(load_grid(base.raw, tmp_path / "g.dyr", omit=omit))


def test_names_in_a_windows_code_page_do_not_matter(tmp_path):
    base = load_grid("kundur")
    text = base.raw.read_text().replace("\n", " Zürich\n", 2)
    (tmp_path / "g.raw").write_bytes(text.encode("cp1252"))
    assert simulate(load_grid(tmp_path / "g.raw", base.dyr)) == simulate(base)
