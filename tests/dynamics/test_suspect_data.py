"""Data that no real grid has is named, with its real cause, wherever the grid is used."""

from dataclasses import replace

import pytest
from support import SPARE, changed_grid, cli_json, write_recipe

import tsabench_hub as tsa
from tsabench_hub.dynamics.devices.remarks import remarks_on
from tsabench_hub.dynamics.devices.sites import read_sites
from tsabench_hub.dynamics.engine.inspection import inspect_grid

SOURCES = {
    "GENCLS": "6.4 0",
    "REGFMA1": "1 1 .01 .01 .01 2.5 1.2 0 2 0 1 -1 .01 .05 .01 .1 3 20 0 6",
    "GENROU": "8 0.03 0.4 0.05 6.5 0 1.8 1.7 0.3 0.55 0.25 {xl} 0 0",
}


def with_source(folder, model, impedance="0.0, 0.1198", xl=0.2):
    """The nine-bus grid with this model at bus 2, which gives 163 MVA on a base of 100."""
    record = f"'{model}' 1 {SOURCES[model].format(xl=xl)}"
    return changed_grid(
        folder, "wscc9", raw=[("0.0, 0.1198", impedance)], dyr=[("'GENCLS' 1  6.4 0", record)]
    )


@pytest.mark.parametrize(("xl", "remarked"), [(0.2, False), (0.25, False), (0.28, True)])
def test_a_leakage_above_the_subtransient_reactance_is_remarked(tmp_path, xl, remarked):
    grid = with_source(tmp_path, "GENROU", xl=xl)
    remarks = remarks_on(grid, read_sites(grid))
    assert ["(2:1), Xl is above X''" in remark for remark in remarks] == [True] * remarked


@pytest.mark.parametrize("mva", [100, 200, 1e6])
@pytest.mark.parametrize(
    ("model", "impedance"),
    [("REGFMA1", "0, 9999"), ("GENCLS", "0, 99"), ("GENCLS", "0, -0.2"), ("GENROU", "999, 0.2")],
)
def test_an_impossible_source_impedance_is_blamed_on_any_base(tmp_path, model, impedance, mva):
    grid = with_source(tmp_path, model, impedance)
    grid = replace(
        grid, generators=replace(grid.generators, mva=grid.generators.mva * [1, mva / 100, 1])
    )
    with pytest.raises(tsa.TsabenchError, match="ZSORCE is ZR and ZX of generator 2:1"):
        read_sites(grid)


@pytest.mark.parametrize(
    ("impedance", "keys"), [("0, 1.5", ["rebase"]), ("0, 2.5", ["omit", "as_load"])]
)
def test_a_larger_base_is_suggested_only_where_it_helps(tmp_path, impedance, keys):
    obstacles, _ = inspect_grid(with_source(tmp_path, "GENCLS", impedance))
    assert [each.key for each in obstacles] == keys


def test_a_reactance_that_the_model_does_not_read_may_be_a_placeholder(tmp_path):
    assert read_sites(with_source(tmp_path, "GENROU", "0, 9999"))[1].admittance_pu == -4j


def test_prose_in_a_dyr_file_is_not_blamed_on_a_slash(tmp_path):
    grid = changed_grid(tmp_path, "wscc9", dyr=[("  2 'GENCLS'", "nuclear units\n2 'GENCLS'")])
    with pytest.raises(tsa.TsabenchError, match=r"line 2: .* If this is a comment, begin it with"):
        read_sites(grid)


def test_a_clearing_time_lists_the_omitted_models():
    found = cli_json("cct", "kundur", "--fault-bus", 7, "--omit", "TGOV1")
    assert found["omitted_models"] == ["TGOV1"]


def test_a_card_shows_the_remarks_on_its_grid(tmp_path):
    changed_grid(tmp_path, "wscc9", raw=[("125.00", "135.00")])
    files = ('name = "wscc9"', 'raw = "wscc9.raw"\ndyr = "wscc9.dyr"')
    recipe = write_recipe(tmp_path, files, ("rows = 302", "rows = 60"), text=SPARE)
    card = (tsa.build(recipe, store=tmp_path, workers=1) / "README.md").read_text()
    assert "  - **Note:** wscc9 is stored 10 MW out of balance" in card
