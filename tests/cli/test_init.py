import re
import shutil

import pytest
from support import changed_grid, cli, cli_error, cli_json, rows_of

import tsabench_hub as tsa
from tsabench_hub.dynamics.engine.inspection import inspect_grid
from tsabench_hub.generate.recipe import read_recipe
from tsabench_hub.generate.source import recipe_grids


def shrink(recipe, train_rows):
    text = re.sub(r"rows = 500", "rows = 8", recipe.read_text())
    text = text.replace("rows = 4000", f"rows = {train_rows}")
    recipe.write_text(text + "[annotations]\nprobes = 1\nepoch = 1\nearly_epoch = 1\n")


def test_a_users_grid_gets_a_recipe_with_balanced_classes(tmp_path):
    grid, recipe = tsa.load_grid("wscc9"), tmp_path / "recipes" / "mine.toml"
    raw = shutil.copy(grid.raw, tmp_path / "My Grid [#2].RAW")
    found = cli_json("init", raw, "--dyr", grid.dyr, "--out", recipe)
    assert found["ready"]
    assert found["drift"] < 1e-6
    assert [mode["frequency_hz"] for mode in found["modes"]] in (
        pytest.approx(order, rel=0.01) for order in ([1.383, 2.126], [2.126, 1.383])
    )
    shrink(recipe, 400)
    built = tsa.build(recipe)
    assert built.parent.name == "tsa-my-grid-2"
    assert 0.35 < rows_of(built, "train")["label"].mean() < 0.55
    assert "exists already" in cli_error("init", raw, "--dyr", grid.dyr, "--out", recipe)


def test_unsupported_models_wait_for_a_choice_that_then_shows_on_the_card(tmp_path):
    changes = [("1 'TGOV1'", "1 'DEGOV'"), ("2 'GENROU'", "2 'GENTPJ'")]
    grid, recipe = changed_grid(tmp_path, "kundur", dyr=changes), tmp_path / "recipe.toml"
    shown = cli("init", grid.raw, "--dyr", grid.dyr, "--out", recipe).stdout
    assert re.search(r"DEGOV +1 +700 +1:1 +Omit it\s+GENTPJ +1 +700", shown)
    shrink(recipe, 24)
    assert "DEGOV: 1 with 700 MW" in cli_error("build", recipe)
    recipe.write_text(recipe.read_text().replace('    # "', '    "'))
    card = (tsa.build(recipe) / "README.md").read_text()
    assert "Left out: DEGOV, GENTPJ." in card
    assert "(NONE): 1 with 700 MW (2:1)" in card


def test_accepted_suggestions_and_given_choices_are_written_into_the_recipe(tmp_path):
    changes = [("0.02 -6 7 /", "0.02 -6 1.5 /"), ("2 'SEXS'", "2 'ESST9Z'"), ("3 'IEEEST'", "/")]
    grid, recipe = changed_grid(tmp_path, "kundur", dyr=changes), tmp_path / "recipe.toml"
    added = "STAB1 20 10 2.5 0.02 0.56 5.4 0.1"
    asked = ("init", grid.raw, "--dyr", grid.dyr, "--out", recipe, "--stabiliser", added)
    found = cli_json(*asked, "--accept-suggestions")
    assert found["ready"]
    assert found["drift"] < 1e-6
    assert found["operating_points"]["total_load"] == [0.8, 1.1]
    assert [(each["key"], each["mw"]) for each in found["obstacles"]] == [
        ("omit", 700),
        ("widen", 700),
    ]
    assert "a stabiliser with no exciter has no effect, at 1" in found["remarks"][0]
    (built,) = recipe_grids(read_recipe(recipe).sources, recipe).values()
    assert not inspect_grid(built)[0]
    chosen = read_recipe(recipe).grid
    assert (chosen.omit, chosen.widen, chosen.stabiliser) == (("ESST9Z",), ("1:1 SEXS",), added)


def test_a_growing_mode_is_named_by_each_command_and_on_the_card(tmp_path):
    changes = [("10 10 20 0.1", "10 10 -2 0.1")] * 4
    grid, recipe = changed_grid(tmp_path, "kundur", dyr=changes), tmp_path / "recipe.toml"
    assert (
        "not stable by itself"
        in cli_json("init", grid.raw, "--dyr", grid.dyr, "--out", recipe)["growth"]
    )
    for command in (["cct"], ["simulate", "--clear", 0.05]):
        asked = [*command, grid.raw, "--dyr", grid.dyr, "--fault-bus", 7]
        assert "not stable by itself" in cli(*asked).stderr
    assert not cli("cct", "kundur", "--fault-bus", 7).stderr
    shrink(recipe, 24)
    assert "not stable by itself: a mode at 0.6" in (tsa.build(recipe) / "README.md").read_text()


@pytest.mark.parametrize(("name", "text"), [("case.sav", "\0\1"), ("case.raw", "0,100.0,37\n\n\n")])
def test_a_file_that_cannot_be_read_says_what_to_export(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert "35 or 33" in cli_error("init", tmp_path / name, "--dyr", tsa.load_grid("smib").dyr)
