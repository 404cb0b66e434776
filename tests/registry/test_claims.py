"""A build never takes the place of a dataset or a file that is not its own."""

import shutil

import pytest
from support import ROOT, cli, cli_error, cli_json, write_recipe

import tsabench_hub as tsa

OTHER_GRID, OTHER_SEED = ('"wscc9"', '"kundur"'), ("licence", "seed = 5\nlicence")


def version(number):
    return "licence", f'version = "{number}"\nlicence'


def test_init_suggests_a_name_that_is_neither_in_the_catalogue_nor_stored(
    tmp_path, old, monkeypatch
):
    grid = tsa.load_grid("wscc9")
    raw = shutil.copy(grid.raw, tmp_path / "IEEE39_mini.raw")
    shutil.copytree(old / "store/stored", old / "store/tsa-ieee39-mini-2")
    monkeypatch.setenv("TSABENCH_STORE", str(old / "store"))
    cli_json("init", raw, "--dyr", grid.dyr, "--out", tmp_path / "recipe.toml")
    assert 'name = "tsa-ieee39-mini-3"' in (tmp_path / "recipe.toml").read_text()


def test_init_leaves_a_link_to_a_missing_file_alone(tmp_path):
    (tmp_path / "recipe.toml").symlink_to(tmp_path / "on-another-disk.toml")
    assert "exists already" in cli_error("init", "wscc9", "--out", tmp_path / "recipe.toml")


@pytest.mark.parametrize("number", ["1.0.0", "1.0.1", "7.0.0"])
def test_a_users_recipe_cannot_take_a_catalogue_name(tmp_path, small, number):
    recipe = write_recipe(tmp_path, ('"stored"', '"tsa-smib"'), version(number), text=small)
    for command in ("build", "release"):
        assert "name of a catalogue dataset" in cli_error(command, recipe, "--store", tmp_path)
    assert not list(tmp_path.glob("*/*/manifest.json"))


def test_a_copy_of_the_catalogues_recipe_and_a_checkouts_next_version_build(tmp_path, cards, small):
    cli_json("release", write_recipe(cards / "stored", text=small), "--store", tmp_path / "first")
    assert tsa.build(write_recipe(tmp_path / "copy", text=small), store=tmp_path).name == "1.0.0"
    checkout = shutil.copytree(cards / "stored", tmp_path / "checkout")
    recipe = write_recipe(checkout, version("2.0.0"), OTHER_SEED, text=small)
    assert tsa.build(recipe, store=tmp_path).name == "2.0.0"


def test_other_rows_under_a_catalogue_name_neither_load_nor_verify_nor_are_lost(
    tmp_path, cards, small
):
    store = tmp_path / "store"
    folder = tsa.build(write_recipe(tmp_path, text=small), store=store)
    cli_json(
        "release", write_recipe(cards / "stored", OTHER_SEED, text=small), "--store", tmp_path / "b"
    )
    with pytest.raises(tsa.TsabenchError, match="does not hold the catalogue's stored"):
        tsa.load_dataset("stored", store=store)
    assert not tsa.verify("stored", rows=0, store=store).ok
    assert "would replace stored 1.0.0" in cli_error("build", "stored", "--store", store)
    assert len(tsa.load_dataset(folder, split="test")) == 16


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([OTHER_GRID], "would replace stored 1.0.0"),
        ([OTHER_SEED], "would replace stored 1.0.0"),
        ([OTHER_GRID, version("2.0.0")], "the name belongs to stored 1.0.0"),
    ],
)
def test_a_recipe_cannot_replace_or_shadow_anothers_dataset(tmp_path, small, changes, message):
    first = write_recipe(tmp_path / "a", text=small)
    manifest = tsa.build(first, store=tmp_path) / "manifest.json"
    before = manifest.read_bytes()
    error = cli_error(
        "build", write_recipe(tmp_path / "b", *changes, text=small), "--store", tmp_path
    )
    assert message in error
    assert str(first) in error
    assert manifest.read_bytes() == before


def test_a_recipe_that_was_moved_and_edited_still_replaces_its_own_draft(tmp_path, small):
    tsa.build(write_recipe(tmp_path / "a", text=small), store=tmp_path)
    (tmp_path / "a").rename(tmp_path / "b")
    tsa.build(write_recipe(tmp_path / "b", ("rows = 16", "rows = 12"), text=small), store=tmp_path)
    assert len(tsa.load_dataset("stored", split="test", store=tmp_path)) == 12


def test_files_that_a_user_saved_in_a_draft_outlive_its_replacement(tmp_path, small):
    folder = tsa.build(write_recipe(tmp_path, text=small), store=tmp_path)
    for name in ("figures/mine.svg", "model.onnx", "README.md"):
        (folder / name).write_text(name)
    tsa.build(write_recipe(tmp_path, OTHER_SEED, text=small), store=tmp_path)
    kept = [
        (folder / n).read_text() for n in ("figures/mine.svg", "model.onnx", "README-kept-1.md")
    ]
    assert kept == ["figures/mine.svg", "model.onnx", "README.md"]
    assert tsa.verify(folder, rows=0).ok


def test_release_leaves_other_files_in_its_folder_alone(tmp_path, small):
    recipe, releases = write_recipe(tmp_path, text=small), tmp_path / "releases"
    shutil.copytree(ROOT / "dataset_cards/tsa-smib/releases", releases)
    (releases / "stored-2026-notes.json").write_text("[]")
    (releases / "tsa-smib-1.0.0.json").rename(releases / "stored-1.0.0.json")
    assert "holds tsa-smib 1.0.0" in cli_error("release", recipe, "--store", tmp_path)
    (releases / "stored-1.0.0.json").unlink()
    assert cli("release", recipe, "--store", tmp_path).exit_code == 0
    assert (releases / "stored-2026-notes.json").read_text() == "[]"
