"""Damaged files are never read as rows. They are repaired, or the error says how."""

import shlex
from pathlib import Path

import pytest
from support import cli, cli_error, cli_json, write_recipe

import tsabench_hub as tsa

TEST_FILE = "data/snapshot/test-00000-of-00001.parquet"


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)


DAMAGES = {
    "flipped": flip,
    "cut": lambda path: path.write_bytes(path.read_bytes()[:900]),
    "empty": lambda path: path.write_bytes(b""),
    "missing": Path.unlink,
}


@pytest.mark.parametrize("command", ["build", "release"])
def test_building_again_repairs_a_damaged_file(tmp_path, small, command):
    recipe, file = write_recipe(tmp_path, text=small), tmp_path / "stored/1.0.0" / TEST_FILE
    cli_json(command, recipe, "--store", tmp_path)
    whole = file.read_bytes()
    flip(file)
    cli_json("build", recipe, "--store", tmp_path)
    assert file.read_bytes() == whole


@pytest.mark.parametrize("damage", DAMAGES)
def test_every_reader_refuses_a_damaged_file(old, damage):
    store = old / "store"
    tsa.load_dataset("stored", store=store)
    for name in (TEST_FILE, "graph.json"):
        DAMAGES[damage](store / "stored/1.0.0" / name)
    for read in (
        lambda: tsa.load_dataset("stored", store=store),
        lambda: list(tsa.load_dataset("stored", split="test", streaming=True, store=store)),
        lambda: tsa.load_graph("stored", store=store),
        lambda: tsa.score(old / "model.onnx", "stored", store=store),
    ):
        with pytest.raises(tsa.TsabenchError, match=r"missing or damaged\. (To repair|Restore)"):
            read()


def test_the_command_in_the_error_repairs_a_version_whose_recipe_is_gone(tmp_path, small):
    recipe, store = write_recipe(tmp_path, text=small), tmp_path / "my store"
    flip(tsa.build(recipe, store=store) / TEST_FILE)
    recipe.unlink()
    advice = tsa.verify("stored", store=store).checks[0].detail
    assert cli(*shlex.split(advice.partition("run: tsabench ")[2])).exit_code == 0
    assert tsa.verify("stored", rows=0, store=store).ok


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_datasets_cache_is_written_again(old, damage):
    data = tsa.load_dataset("stored", "series", split="train", store=old / "store")
    rows, file = data.to_list(), Path(data.cache_files[0]["filename"])
    del data
    DAMAGES[damage](file)
    assert (
        tsa.load_dataset("stored", "series", split="train", store=old / "store").to_list() == rows
    )


@pytest.mark.parametrize("text", ["", "[]", '{"recipe": {}}'])
def test_an_unreadable_manifest_is_never_built_over_and_says_what_to_do(old, text):
    manifest = old / "store/stored/1.0.0/manifest.json"
    manifest.write_text(text)
    for command in (["build", old / "recipe.toml"], ["verify", "stored"]):
        assert "Restore the manifest" in cli_error(*command, "--store", old / "store")
    assert "Restore the manifest" in cli("list", "--store", old / "store").stderr
    assert manifest.read_text() == text


def test_a_damaged_shard_is_simulated_again(tmp_path, small, monkeypatch):
    recipe = write_recipe(tmp_path, text=small)
    whole = tsa.build(recipe, store=tmp_path / "calm") / "manifest.json"
    with monkeypatch.context() as patch:
        patch.setattr("tsabench_hub.registry.build.folder.assemble", None)
        with pytest.raises(TypeError):
            tsa.build(recipe, store=tmp_path)
    flip(tmp_path / "stored/.1.0.0.partial/test-0.arrow")
    assert (tsa.build(recipe, store=tmp_path) / "manifest.json").read_text() == whole.read_text()
