import pytest
from support import cli_error, write_recipe

from tsabench_hub.generate.recipe import read_recipe
from tsabench_hub.registry.catalogue import catalogue, find_entry


@pytest.mark.parametrize("name", catalogue())
def test_a_catalogue_recipe_is_valid_and_listed_as_it_builds(name):
    recipe, entry = read_recipe(catalogue()[name]), find_entry(name, None)
    assert (recipe.name, recipe.task, recipe.config_names) == (name, entry.task, entry.configs)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("seed =", "sead ="), "unknown key 'sead'. Did you mean 'seed'?"),
        (
            ("clearing_time_s", "clearing_time"),
            "'faults.clearing_time'. Did you mean 'clearing_time_s'?",
        ),
        (("outage =", "outages ="), "'splits.test_topology.outages'. Did you mean 'outage'?"),
        (("[0.1, 0.6]", "[0.6, 0.1]"), "faults.clearing_time_s: give the lower end first"),
        (("[0.1, 0.6]", "[100, 600]"), "less than or equal to 1, not '100'"),
        (("rows = 302", "rows = 1e12"), "splits.train.rows"),
        (("seed = 7", "seed = = 7"), "line 6"),
        (('"tiny"', '"../up"'), "name: string should match"),
        (('"wscc9"', '"wscc"'), "Unknown grid 'wscc'. Did you mean 'wscc9'?"),
        (("[8]", "[80]"), "faults.held_out_buses: wscc9 has no bus 80 in service. Did you mean 9?"),
        (
            ("frames = 20", "frames = 400"),
            "the longest window would end after simulation.horizon_s",
        ),
        (("[0.1, 0.6]", "[0, 0.01]"), "Every training row is stable"),
        (
            ("[1.1, 1.2]", "[50, 60]"),
            "splits.test_stress: too many draws were rejected: no power flow",
        ),
    ],
)
def test_a_wrong_recipe_gets_a_clear_error_and_leaves_no_rows(tmp_path, change, message):
    recipe = write_recipe(tmp_path, change)
    error = cli_error("build", recipe, "--store", tmp_path / "store")
    assert f"Error: {recipe}" in error
    assert message in error
    assert [path.name for path in (tmp_path / "store").glob("*/*") if path.suffix != ".lock"] == []
