import pytest
from support import cli_error, cli_json, write_recipe

from tsabench_hub.generate.recipe import read_recipe
from tsabench_hub.registry import catalogue

BARE = """
name = "bare"
grid = { name = "wscc9" }
splits = { train = { rows = 8 }, validation = { rows = 4 }, test = { rows = 4 } }
"""


@pytest.mark.parametrize("name", catalogue.catalogue())
def test_an_entry_says_what_its_checked_recipe_does(name, tmp_path):
    entry, recipe = catalogue.find_entry(name, tmp_path), read_recipe(catalogue.catalogue()[name])
    assert (entry.version, entry.task) == (recipe.version, recipe.task)
    assert entry.configs == recipe.config_names


def test_a_new_folder_needs_no_key_that_has_a_default(tmp_path, monkeypatch):
    recipe = write_recipe(tmp_path / "bare", text=BARE)
    monkeypatch.setattr(catalogue, "catalogue", lambda: {"bare": recipe})
    (entry,) = cli_json("list", "--store", tmp_path / "store")
    assert (entry["version"], entry["task"], entry["configs"]) == ("1.0.0", "tsa", ["snapshot"])
    for change, message in (
        (('"bare"', '"copied"'), "must be its folder's, not 'copied'"),
        (("rows = 8", "row = 8"), "Did you mean 'rows'"),
        (("}\n", "\n"), "cannot be read"),
    ):
        write_recipe(tmp_path / "bare", change, text=BARE)
        assert message in cli_error("list", "--store", tmp_path / "store")
