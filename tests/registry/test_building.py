import contextlib
import random
import subprocess
import sys
import time

import numpy as np
import pytest
from support import COMMAND, SPARE, cli_error, cli_json, rows_of, write_recipe

import tsabench_hub as tsa
from tsabench_hub.registry.build import builder, plan
from tsabench_hub.registry.manifest import read_manifest, write_manifest
from tsabench_hub.registry.release import references


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_one_worker_and_two_give_the_same_files(tmp_path, tiny):
    recipe = write_recipe(tmp_path)
    for workers in (1, 2):
        built = cli_json("build", recipe, "--store", tmp_path / str(workers), "--workers", workers)
        assert built["path"] == str(tmp_path / str(workers) / "tiny" / "1.0.0")
        assert files(tmp_path / str(workers) / "tiny" / "1.0.0") == files(tiny)


def test_nothing_in_a_dataset_names_a_folder_of_this_machine(tiny):
    assert not any(str(tiny.parents[2]).encode() in data for data in files(tiny).values())


def test_a_draft_is_replaced_by_build_when_it_is_outdated_and_never_by_loading(
    tmp_path, monkeypatch
):
    recipe = write_recipe(tmp_path, text=SPARE)
    manifest = tsa.build(recipe, store=tmp_path) / "manifest.json"
    written = manifest.stat().st_mtime_ns
    first = tsa.load_dataset("tiny", split="test", store=tmp_path)["cct_s"][:]
    tsa.build(recipe, store=tmp_path)
    write_recipe(tmp_path, ("seed = 7", "seed = 8"), text=SPARE)
    assert tsa.load_dataset("tiny", split="test", store=tmp_path)["cct_s"][:] == first
    assert manifest.stat().st_mtime_ns == written
    tsa.build(recipe, store=tmp_path)
    second = tsa.load_dataset("tiny", split="test", store=tmp_path)["cct_s"][:]
    assert first != second == rows_of(manifest.parent, "test")["cct_s"].tolist()
    written = manifest.stat().st_mtime_ns
    monkeypatch.setattr(plan, "package_hash", lambda: "0" * 64)
    tsa.build(recipe, store=tmp_path)
    assert manifest.stat().st_mtime_ns != written


@pytest.mark.parametrize(("seed", "inherits"), [(7, True), (8, False)])
def test_results_on_a_catalogue_draft_hold_only_for_a_build_that_reproduces_it(
    tmp_path, monkeypatch, seed, inherits
):
    recipe = write_recipe(tmp_path, text=SPARE)
    draft = read_manifest(tsa.build(recipe, store=tmp_path / "first") / "manifest.json")
    from_another_cpu = draft.model_copy(update={"released_digest": "a" * 64})
    write_manifest(tmp_path / references.DRAFT, from_another_cpu)
    monkeypatch.setattr(references, "catalogue", lambda: {"tiny": recipe})
    write_recipe(tmp_path, ("seed = 7", f"seed = {seed}"), text=SPARE)
    built = read_manifest(tsa.build(recipe, store=tmp_path / "second") / "manifest.json")
    assert built.released_digest == ("a" * 64 if inherits else built.digest)


def test_a_failed_rebuild_leaves_the_stored_draft_whole(tmp_path):
    before = files(folder := tsa.build(write_recipe(tmp_path, text=SPARE), store=tmp_path))
    cli_error(
        "build",
        write_recipe(tmp_path, ("[0.1, 0.6]", "[0, 0.01]"), text=SPARE),
        "--store",
        tmp_path,
    )
    assert files(folder) == before


def test_a_draft_caught_between_the_two_renames_comes_back(tmp_path, monkeypatch):
    recipe = write_recipe(tmp_path, text=SPARE)
    before = files(folder := tsa.build(recipe, store=tmp_path))
    folder.with_name(".1.0.0.partial").mkdir()
    folder.rename(folder.with_name(".1.0.0.partial") / "replaced")
    monkeypatch.setattr(builder, "_build", None)
    assert files(tsa.build(recipe, store=tmp_path)) == before


def test_a_build_stops_if_over_one_run_in_a_hundred_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("tsabench_hub.generate.bench.safe_step_s", lambda system: 1 / 60)
    dyr = tsa.load_grid("kundur").dyr.read_text().replace("8 0.03 0.4", "8 0.0026 0.4", 1)
    (tmp_path / "fast.dyr").write_text(dyr)
    recipe = write_recipe(tmp_path, ('"wscc9"', '"kundur"\ndyr = "fast.dyr"'), text=SPARE)
    assert "failed" in cli_error("build", recipe, "--store", tmp_path)
    assert not (tmp_path / "tiny" / "1.0.0").exists()


def test_a_build_killed_at_random_moments_resumes_to_the_same_files(tmp_path):
    recipe = write_recipe(tmp_path, ("rows = 302", "rows = 3000"), ("epoch = 4", "epoch = 2"))
    whole = tsa.build(recipe, store=tmp_path / "calm")
    command = [*COMMAND, "build", recipe, "--store", tmp_path / "store"]
    work, moments, resumed = tmp_path / "store/tiny/.1.0.0.partial", random.Random(0), 0

    def written(stage):
        with contextlib.suppress(OSError):  # The build removes what an earlier one left.
            return {(path, path.stat().st_mtime_ns) for path in work.glob(stage or "nothing")}
        return set()

    # Each kill comes a random while after one more file of some stage of the build has appeared.
    stages = 2 * [None] + 5 * ["*.sha256"] + 3 * ["dataset/data/*/*"] + ["dataset/figures/*"]
    for stage in [*stages, "dataset/README.md"]:
        before = written(stage)
        with subprocess.Popen(
            command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
        ) as process:
            resumed += b"resuming" in process.stderr.readline()
            while stage and process.poll() is None and not written(stage) - before:
                time.sleep(0.005)
            time.sleep(moments.uniform(0, 0.1))
            process.kill()
        if (tmp_path / "store/tiny/1.0.0").exists():
            assert files(tmp_path / "store/tiny/1.0.0") == files(whole)
        else:
            with pytest.raises(tsa.TsabenchError, match="Unknown dataset 'tiny'"):
                tsa.load_dataset("tiny", store=tmp_path / "store")
    assert resumed > 3
    assert files(tsa.build(recipe, store=tmp_path / "store")) == files(whole)
    assert not list((tmp_path / "store/tiny").glob("*.partial"))


@pytest.mark.parametrize("stage", ["shards", "dataset"])
def test_a_full_disk_is_reported_and_the_build_then_resumes(tmp_path, tiny, stage):
    pytest.importorskip("resource", reason="a limit on file size stands in for the full disk")
    recipe = write_recipe(tmp_path)
    program = f"""
import resource, tsabench_hub.registry.build.builder as building, tsabench_hub.cli.main as cli
simulate = building._simulate
def filling(*arguments):
    full = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    if {stage == "shards"}: full()
    simulate(*arguments)
    full()
building._simulate = filling
cli.main()"""
    command = [sys.executable, "-Bc", program, "build", recipe, "--store", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "File too large" in done.stderr
    assert not (tmp_path / "tiny/1.0.0").exists()
    assert files(tsa.build(recipe, store=tmp_path)) == files(tiny)


def test_two_builds_at_once_do_the_work_once(tmp_path, tiny):
    command = [*COMMAND, "build", write_recipe(tmp_path), "--store", tmp_path]
    both = [
        subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) for _ in "ab"
    ]
    said = b"".join(process.communicate()[1] for process in both)
    assert ([process.returncode for process in both], said.count(b"Building")) == ([0, 0], 1)
    assert files(tmp_path / "tiny/1.0.0") == files(tiny)


def test_the_datasets_library_opens_a_folder_without_our_package(tiny):
    program = f"""
import sys
sys.modules["tsabench_hub"] = None
import datasets
assert datasets.load_dataset({str(tiny)!r})["train"].features["x"].length == 36
data = datasets.load_dataset({str(tiny)!r}, "series")
x = data["test"].with_format("numpy")[:]["x"]
print(len(data), data["test"].features["label"].names, x.sum(dtype=float))"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tiny, text=True)
    x = tsa.load_dataset(tiny, "series", split="test").with_format("numpy")[:]["x"]
    assert (x.shape, x.dtype) == ((120, 36, 5), np.float32)
    assert printed == f"8 ['stable', 'unstable'] {x.sum(dtype=float)}\n"


def test_streaming_gives_the_same_rows(tiny):
    whole, streamed = (
        tsa.load_dataset(tiny, "series", split="test", streaming=s) for s in (False, True)
    )
    assert list(streamed) == list(whole)


def test_augmented_loading_adds_twins_to_train_alone(tiny):
    plain, twins = (tsa.load_dataset(tiny, config) for config in ("angles", "angles_vmd"))
    both = tsa.load_dataset(tiny, "angles", augmented=True)
    assert both["train"]["x"][:] == plain["train"]["x"][:] + twins["train"]["x"][:]
    assert both["train"]["id"][:] == 2 * plain["train"]["id"][:]
    assert both["test"]["x"][:] == plain["test"]["x"][:]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "tsa-iee39"}, "Did you mean 'tsa-ieee39'"),
        ({"name": "tsa-ieee39", "config": "snapshots"}, "Did you mean 'snapshot'"),
        ({"name": "tsa-ieee39", "split": "valid"}, "Did you mean 'validation'"),
        ({"name": "tsa-ieee39", "version": "0.9.0"}, "this release builds only 2"),
        ({"name": "tiny", "version": "2.0.0"}, "does not have tiny 2.0.0. It has 1.0.0"),
        ({"name": "tiny", "augmented": True}, "has no VMD twin. These do: angles"),
    ],
)
def test_a_wrong_request_is_refused_before_any_build(tiny, arguments, message):
    with pytest.raises(tsa.TsabenchError, match=message):
        tsa.load_dataset(**arguments)
    assert not (tiny.parents[1] / "tsa-ieee39").exists()


def test_users_text_stays_text_on_the_card(tmp_path):
    from huggingface_hub import DatasetCard
    from markdown_it import MarkdownIt

    text = "# <script>x</script> [a](http://b.example) | *c* `d`"
    recipe = write_recipe(
        tmp_path,
        ("seed = 7", 'seed = 7\nnotes = ["A quirk."]'),
        ("Few rows on the nine-bus grid.", text),
        ("CC-BY-4.0", "Ours-1.0"),
        text=SPARE,
    )
    card = DatasetCard.load(tsa.build(recipe, store=tmp_path) / "README.md")
    assert f"<p>{text.replace('<', '&lt;').replace('>', '&gt;')}</p>" in MarkdownIt().render(
        card.text
    )
    assert "## Notes on the grid\n\n- A quirk" in card.text
    assert (card.data.license, card.data.license_name) == ("other", "ours-1.0")
