import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import SPARE, cli, cli_error, cli_json, edited, write_recipe

import tsabench_hub as tsa
from tsabench_hub.registry.contents import Contents
from tsabench_hub.registry.manifest import FileEntry, read_manifest, write_manifest
from tsabench_hub.registry.release.identity import digest
from tsabench_hub.support.files import sha256

MORE_ROWS = ("rows = 302", "rows = 400")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    written = cli_json("release", write_recipe(folder, text=SPARE), "--store", folder / "store")
    assert written["manifest"] == str(folder / "releases" / "tiny-1.0.0.json")
    return folder


@pytest.fixture
def project(released, tmp_path):
    """A copy of a recipe's folder, with its release and its store."""
    return shutil.copytree(released, tmp_path / "project")


@pytest.mark.parametrize(
    ("changes", "part", "version"),
    [
        ([("Few rows", "Some rows")], "patch", "1.0.1"),
        ([MORE_ROWS], "minor", "1.1.0"),
        ([("epoch = 4", "epoch = 5"), ("1.0.0", "1.0.1")], "minor", "1.1.0"),
        ([("seed = 7", "seed = 8"), MORE_ROWS], "major", "2.0.0"),
        ([("rows = 120", "rows = 124"), ("1.0.0", "1.1.0")], "major", "2.0.0"),
        ([('"wscc9"', '"wscc9"\ndyr = "heavy.dyr"')], "major", "2.0.0"),
    ],
)
def test_a_change_without_its_version_is_caught(project, changes, part, version):
    (project / "heavy.dyr").write_text(edited(tsa.load_grid("wscc9").dyr.read_text(), ("6.4", "7")))
    recipe = write_recipe(project, *changes, text=SPARE)
    for store in ("store", "elsewhere"):
        error = cli_error("build", recipe, "--store", project / store)
        assert f'the {part} part must rise: set version = "{version}"' in error


def test_versions_stand_side_by_side_and_diff_says_what_changed(project):
    store = project / "store"
    for changes in (
        [("1.0.0", "1.1.0"), MORE_ROWS],
        [("1.0.0", "2.0.0"), ("[0.1, 0.6]", "[0.1, 0.5]")],
    ):
        tsa.build(write_recipe(project, *changes, text=SPARE), store=store)
    sizes = [
        len(tsa.load_dataset("tiny", split="train", version=v, store=store))
        for v in ("1.0.0", "1.1.0", None)
    ]
    assert sizes == [302, 400, 302]
    digests = [
        read_manifest(path).released_digest for path in sorted(store.glob("tiny/*/manifest.json"))
    ]
    assert digests[0] == digests[1] != digests[2]

    minor = cli_json("diff", "tiny@1.0.0", "tiny@1.1.0", "--store", store)
    assert (minor["part"], minor["recipe"]) == ("minor", {"splits.train.rows": [302, 400]})
    assert (minor["splits"]["train"]["rows_before"], minor["splits"]["train"]["rows_after"]) == (
        302,
        400,
    )
    assert set(minor["splits"]["test"]["changed"]) == {"ssi", "ssi_early", "stability_score"}
    major = cli_json("diff", "tiny@1.0.0", store / "tiny/2.0.0", "--store", store)
    old, new = (
        tsa.load_dataset("tiny", split="test", version=v, store=store) for v in ("1.0.0", "2.0.0")
    )
    flipped = np.not_equal(old["label"][:], new["label"][:]).sum()
    assert (major["part"], major["splits"]["test"]["changed"]["label"]) == ("major", flipped)
    assert "cct_s" not in major["splits"]["test"]["changed"]
    assert "no change" in cli("diff", "tiny", "tiny@2.0.0", "--store", store).stdout


def test_a_released_version_outlives_a_change_of_source_but_not_of_physics(project, monkeypatch):
    manifest = project / "store/tiny/1.0.0/manifest.json"
    written = manifest.stat().st_mtime_ns
    monkeypatch.setattr("tsabench_hub.registry.build.plan.package_hash", lambda: "0" * 64)
    monkeypatch.setattr(
        "tsabench_hub.generate.sampling.scenarios.draw_loading", lambda base, *_: base.grid
    )
    tsa.build(project / "recipe.toml", store=project / "store")
    assert manifest.stat().st_mtime_ns == written
    assert "The physics has changed" in cli_error(
        "build", project / "recipe.toml", "--store", project / "new"
    )
    assert not (project / "new/tiny/1.0.0").exists()


def test_a_rebuild_that_differs_in_the_last_digits_counts_as_the_release(project, monkeypatch):
    monkeypatch.setattr("tsabench_hub.generate.bench.safe_step_s", lambda system: 1 / 60 + 1e-7)
    again = read_manifest(
        tsa.build(project / "recipe.toml", store=project / "new") / "manifest.json"
    )
    assert (
        again.digest
        != again.released_digest
        == read_manifest(project / "releases/tiny-1.0.0.json").digest
    )


def test_a_sound_dataset_passes_every_check(tiny, ringing):
    for folder in (tiny, ringing):
        report = cli_json("verify", folder, "--rows", 30)
        assert [check["status"] for check in report["checks"]] == ["passed"] * 5


def test_one_flipped_byte_in_any_file_is_named(project):
    folder, random = project / "store/tiny/1.0.0", np.random.default_rng(0)
    paths = sorted(folder.rglob("*.*"))
    for path in [*paths, *[folder / "manifest.json"] * 30]:
        data = bytearray(whole := path.read_bytes())
        data[random.integers(len(data))] ^= 1
        path.write_bytes(data)
        done = cli("verify", folder)
        assert done.exit_code in (1, 2)
        assert path.relative_to(folder).as_posix() in done.output
        path.write_bytes(whole)
    assert len(paths) == 8


@pytest.mark.parametrize(
    ("column", "change", "failing"),
    [
        ("group", lambda values: ["train-point-000000"] * len(values), "leakage"),
        ("cct_s", lambda values: [value + 0.01 for value in values], "physics"),
        ("id", lambda values: values[::-1], "schema"),
    ],
)
def test_wrong_rows_under_right_hashes_are_caught(project, column, change, failing):
    folder, name = project / "store/tiny/1.0.0", "data/snapshot/test-00000-of-00001.parquet"
    table, manifest = pq.read_table(folder / name), read_manifest(folder / "manifest.json")
    position = table.column_names.index(column)
    pq.write_table(
        table.set_column(position, column, pa.array(change(table[column].to_pylist()))),
        folder / name,
    )
    manifest.files[name] = FileEntry(sha256=sha256(folder / name), bytes=1)
    write_manifest(folder / "manifest.json", manifest)
    if failing == "physics":
        assert "digest" in [
            check.name for check in tsa.verify(folder, rows=0).checks if check.status == "failed"
        ]
    forged = digest(Contents(manifest.configs, folder.joinpath), ["test"], manifest.columns)
    write_manifest(folder / "manifest.json", manifest.model_copy(update={"digest": forged}))
    assert [check.name for check in tsa.verify(folder).checks if check.status == "failed"] == [
        failing
    ]


@pytest.mark.parametrize(
    "path", ["../x.txt", "/etc/x.txt", "data/../../x.txt", "C:\\x.txt", "a\\..\\x.txt"]
)
def test_a_manifest_cannot_name_a_path_outside_its_folder(project, path):
    manifest = project / "store/tiny/1.0.0/manifest.json"
    manifest.write_text(manifest.read_text().replace('"graph.json"', json.dumps(path)))
    with pytest.raises(tsa.TsabenchError, match=r"manifest\.json: files\."):
        tsa.load_dataset(manifest.parent)


def test_a_manifest_of_a_later_format_asks_for_an_upgrade(project):
    manifest = project / "store/tiny/1.0.0/manifest.json"
    manifest.write_text(
        edited(manifest.read_text(), ('"format_version": 2', '"format_version": 9'))
    )
    assert "format 9 is newer" in cli_error("verify", manifest.parent)
