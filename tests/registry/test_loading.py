import itertools
import shutil
from pathlib import Path

import datasets
import numpy as np
import pyarrow.parquet as pq
import pytest
from support import cli, cli_json, write_recipe, x_of
from torch.utils.data import DataLoader

import tsabench_hub as tsa
from tsabench_hub.registry.manifest import FileEntry, read_manifest, write_manifest
from tsabench_hub.support.files import sha256


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("source", ["ours", "plain datasets", "stored by 1.0.0"])
def test_a_data_loader_gives_batches(tmp_path, old, small, source, streaming):
    folder = old / "store/stored/1.0.0"
    if source != "stored by 1.0.0":
        folder = tsa.build(write_recipe(tmp_path, text=small), store=tmp_path)
    load = datasets.load_dataset if source == "plain datasets" else tsa.load_dataset
    train = load(str(folder), "series", split="train", streaming=streaming)
    (batch,) = DataLoader(train.with_format("torch"), batch_size=64)
    assert batch["x"].shape == (24, 36, 3)
    assert batch["time_to_instability_s"].isnan().equal(batch["label"] == 0)
    assert set(batch["outaged_branch"]) == {""} < set(batch["tripped_branch"])


def test_null_and_empty_text_are_no_difference(tmp_path, old):
    folder = shutil.copytree(old / "store/stored/1.0.0", tmp_path / "filled")
    manifest = read_manifest(folder / "manifest.json")
    for path in folder.rglob("*.parquet"):
        table = pq.read_table(path)
        position = table.column_names.index("outaged_branch")
        pq.write_table(table.set_column(position, "outaged_branch", [[""] * len(table)]), path)
        manifest.files[path.relative_to(folder).as_posix()] = FileEntry(
            sha256=sha256(path), bytes=1
        )
    write_manifest(folder / "manifest.json", manifest)
    assert cli_json("diff", old / "store/stored/1.0.0", folder)["part"] is None
    assert tsa.verify(folder, rows=0).ok


def test_streaming_in_the_numpy_format_converts_no_single_numbers(old, monkeypatch):
    formatter, converted = datasets.formatting.NumpyFormatter, []
    convert = formatter._tensorize
    monkeypatch.setattr(formatter, "_tensorize", lambda *a: converted.append(0) or convert(*a))
    stream = tsa.load_dataset("stored", "series", split="test", streaming=True, store=old / "store")
    rows = list(stream.with_format("numpy"))
    assert 0 < len(converted) <= 2 * len(rows) * len(rows[0])
    x = np.stack([row["x"] for row in rows])
    np.testing.assert_array_equal(
        x, x_of(old / "store/stored/1.0.0", "test", "series"), strict=True
    )


def test_a_stream_shuffles_maps_and_batches(old):
    stream = tsa.load_dataset(
        "stored", "series", split="train", streaming=True, store=old / "store"
    )
    changed = stream.shuffle(seed=0).map(lambda row: {"twice": 2 * row["label"]}).batch(10)
    assert sorted(i for batch in changed for i in batch["id"]) == [row["id"] for row in stream]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": "angles_vmd", "augmented": True}, "load 'angles' with augmented=True"),
        ({"augmented": True}, "has no VMD twin. These do: angles"),
        ({"split": "train[:10%]"}, r"one name.*\.select"),
        ({"split": ["train", "test"]}, "one name"),
        ({"name": ["tsa-smib"]}, "not a list"),
        ({"name": "x" * 300}, "cannot be a dataset's name"),
        ({"name": "recipes/mine.toml"}, "run `tsabench build recipes/mine.toml`"),
        ({"version": 1}, "Write it as 1.0.0"),
    ],
)
def test_a_wrong_argument_says_what_to_do_before_any_build(tmp_path, arguments, message):
    (tmp_path / "store").touch()  # Nothing can be built here.
    with pytest.raises(tsa.TsabenchError, match=message):
        tsa.load_dataset(**{"name": "tsa-ieee39", "store": tmp_path / "store"} | arguments)


@pytest.mark.parametrize("arguments", [{"seed": -1}, {"rows": 2.5}, {"rows": None}])
def test_verify_names_a_wrong_number(old, arguments):
    with pytest.raises(tsa.TsabenchError, match="must be a whole number"):
        tsa.verify("stored", store=old / "store", **arguments)


def test_a_folder_is_never_mistaken_for_a_stored_dataset_of_its_name(
    tmp_path, old, small, monkeypatch
):
    tsa.build(write_recipe(tmp_path, ("rows = 16", "rows = 12"), text=small), store=tmp_path / "s")
    shutil.copytree(old / "store/stored/1.0.0", tmp_path / "stored")
    monkeypatch.chdir(tmp_path)
    for name, rows in ((Path("./stored"), 16), ("./stored", 16), ("stored@1.0.0", 12)):
        assert len(tsa.load_dataset(name, split="test", store="s")) == rows
    with pytest.raises(tsa.TsabenchError, match=r"Write \./stored for the folder"):
        tsa.load_dataset("stored", store="s")


@pytest.mark.parametrize("kind", ["numpy", "torch"])
@pytest.mark.parametrize("config", ["snapshot", "series"])
def test_a_formatted_stream_converts_batches_and_resumes_at_its_row(old, monkeypatch, kind, config):
    stream = tsa.load_dataset("stored", config, split="train", streaming=True, store=old / "store")
    expected = list(datasets.IterableDataset.with_format(stream, kind))
    monkeypatch.setattr(type(datasets.formatting.get_formatter(kind)), "format_row", None)
    formatted, resumed = stream.with_format(kind), stream.with_format(kind)
    first = list(itertools.islice(formatted, 5))
    resumed.load_state_dict(formatted.state_dict())
    for row, wanted in zip([*first, *resumed], expected, strict=True):
        assert list(row) == list(wanted)
        for key, value in row.items():
            assert type(value).__module__ == type(wanted[key]).__module__
            ours, theirs = np.asarray(value), np.asarray(wanted[key])
            if kind == "numpy" and stream.features[key] == datasets.Value("float64"):
                assert ours.dtype == np.float64  # Older releases of datasets round it to float32.
                ours = ours.astype(theirs.dtype)
            np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("state", ["damaged", "missing"])
def test_one_bad_manifest_is_named_and_the_rest_are_listed(old, state):
    folder = shutil.copytree(old / "store/stored", old / "store/other") / "1.0.0"
    (folder / "manifest.json").write_text("")
    if state == "missing":
        (folder / "manifest.json").unlink()
    listing = cli("list", "--store", old / "store")
    assert (listing.exit_code, "stored" in listing.stdout) == (0, True)
    assert f"the manifest is {state}. Restore" in " ".join(listing.stderr.split())
    with pytest.raises(tsa.TsabenchError, match=f"the manifest is {state}. Restore"):
        tsa.load_dataset("other", store=old / "store")
