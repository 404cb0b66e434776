"""Publishing and loading, with the real clients and a stand-in Hub on loopback."""

import copy
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import datasets
import pytest
from hub_standin import TOKEN, Repository
from support import SPARE, cli, cli_error, cli_json, write_recipe

import tsabench_hub as tsa

REPO = "lab/tiny"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("versions")
    # Enough rows for two files, so that the next version leaves stale ones.
    recipes = {"ours": [[], [("1.0.0", "1.1.0"), ("rows = 302", "rows = 8200")]]}
    recipes["theirs"] = [
        [("seed = 7", "seed = 8"), ("1.0.0", "1.1.0"), ('licence = "CC-BY-4.0"', "")]
    ]
    for store, versions in recipes.items():
        for changes in versions:
            tsa.build(write_recipe(folder, *changes, text=SPARE), store=folder / store)
    return folder


@pytest.fixture
def store(built, tmp_path):
    return shutil.copytree(built, tmp_path / "built") / "ours"


def publish(store, version, *options):
    return cli_json("publish", f"tiny@{version}", "--repo", REPO, "--store", store, *options)


def local(store, version):
    folder = store / "tiny" / version
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


def remote(hub, revision="main"):
    return {name: data for name, data in hub.repos[REPO].files(revision).items() if name[0] != "."}


def test_each_version_loads_by_its_tag_with_plain_datasets(hub, store):
    for version in ("1.0.0", "1.1.0"):
        assert publish(store, version)["status"] == "published"
    assert hub.repos[REPO].private
    assert len(hub.repos[REPO].commits) == 3
    for version in ("1.0.0", "1.1.0"):
        assert remote(hub, f"v{version}") == local(store, version)
        theirs = datasets.load_dataset(REPO, "snapshot", revision=f"v{version}")
        ours = tsa.load_dataset("tiny", version=version, store=store)
        assert {s: rows.to_dict() for s, rows in theirs.items()} == {
            s: rows.to_dict() for s, rows in ours.items()
        }
        assert theirs["test"].features == ours["test"].features


def test_publishing_again_does_nothing_and_other_content_is_refused(hub, store):
    publish(store, "1.1.0")
    hub.requests.clear()
    assert publish(store, "1.1.0")["status"] == "already published"
    assert {method for method, _ in hub.requests} == {"GET"}
    error = cli_error("publish", "tiny", "--repo", REPO, "--store", store.with_name("theirs"))
    assert "already has v1.1.0 with other content" in error
    assert remote(hub) == local(store, "1.1.0")


def test_a_published_version_is_frozen_in_the_store(hub, store):
    publish(store, "1.0.0")
    recipe = write_recipe(store.parent, ("seed = 7", "seed = 9"), text=SPARE)
    assert "the major part must rise" in cli_error("build", recipe, "--store", store)


def test_an_older_version_leaves_the_page_on_the_newest(hub, store):
    publish(store, "1.1.0")
    publish(store, "1.0.0")
    assert (remote(hub), remote(hub, "v1.0.0")) == (local(store, "1.1.0"), local(store, "1.0.0"))


def test_a_dry_run_changes_nothing(hub, store):
    assert publish(store, "1.0.0", "--dry-run")["status"] == "would publish"
    assert hub.repos == {}
    assert not cli_json("show", "tiny@1.0.0", "--store", store)["released"]


def test_a_public_repository_needs_the_flag_and_a_licence(hub, store):
    assert "has no licence" in cli_error(
        "publish", "tiny", "--repo", REPO, "--public", "--store", store.with_name("theirs")
    )
    assert publish(store, "1.0.0", "--public")["private"] is False
    assert "is public. Pass --public" in cli_error(
        "publish", "tiny", "--repo", REPO, "--store", store
    )
    assert remote(hub) == local(store, "1.0.0")


def test_damaged_files_and_other_peoples_repositories_are_refused(hub, store):
    publish(store, "1.0.0")
    hub.repos[REPO].commit({"notes.txt": b"mine"})
    assert "holds other files: notes.txt" in cli_error(
        "publish", "tiny", "--repo", REPO, "--store", store
    )
    (store / "tiny/1.1.0/graph.json").write_text("{}")
    assert "graph.json has changed" in cli_error(
        "publish", "tiny", "--repo", "lab/new", "--store", store
    )


@pytest.mark.parametrize("lasting", [False, True])
@pytest.mark.parametrize("fault", [500, 429, "drop", "lose"])
def test_trouble_at_any_step_leaves_a_whole_version_and_a_second_try_finishes(
    hub, store, fault, lasting, caplog, monkeypatch
):
    import huggingface_hub

    monkeypatch.setattr("tsabench_hub.registry.hub.client.PAUSES_S", (0,))
    old, new = local(store, "1.0.0"), local(store, "1.1.0")
    publish(store, "1.0.0")
    before = copy.deepcopy((hub.repos, hub.objects))
    step, steps = 0, 1
    while step < steps:
        shutil.rmtree(huggingface_hub.constants.HF_HUB_CACHE, ignore_errors=True)
        (hub.repos, hub.objects), hub.requests = copy.deepcopy(before), []
        hub.fault = lambda n, *_, at=step: fault if n == at or (lasting and n > at) else None
        done = cli("publish", "tiny", "--repo", REPO, "--store", store)
        assert TOKEN not in done.output + caplog.text
        assert done.exit_code == (2 if lasting and len(hub.requests) > step else 0), done.output
        assert remote(hub) in (old, new)
        assert "v1.1.0" not in hub.repos[REPO].tags or remote(hub, "v1.1.0") == new
        steps = steps + 1 if len(hub.requests) > step else step
        hub.fault, step = lambda *_: None, step + 1
        publish(store, "1.1.0")
        assert (remote(hub, "v1.0.0"), remote(hub, "v1.1.0"), remote(hub)) == (old, new, new)
        assert len(hub.repos[REPO].commits) == 3
    assert steps > 12


@pytest.mark.parametrize("fault", [500, 429, "drop", "lose"])
def test_trouble_while_creating_the_repository_passes(hub, store, fault):
    hub.fault = lambda number, method, path: (
        fault if number == 1 and path.endswith("create") else None
    )
    assert publish(store, "1.0.0")["private"]
    assert (hub.requests[1][1], remote(hub, "v1.0.0")) == (
        "/api/repos/create",
        local(store, "1.0.0"),
    )


def test_a_bad_token_is_named_but_never_shown(hub, store, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_wrongWrongWrongWrongWrong")
    error = cli_error("publish", "tiny", "--repo", REPO, "--store", store)
    assert ("hf auth login" in error, "wrong" in error, hub.repos) == (True, False, {})


@pytest.mark.parametrize(
    ("other", "version", "wins"), [("ours", "1.0.0", True), ("theirs", "1.1.0", False)]
)
def test_a_second_publisher_who_gets_in_first_is_not_written_over(hub, store, other, version, wins):
    def interrupt(number, method, path):
        if "/commit/" in path:
            hub.fault = lambda *_: None
            rival = threading.Thread(
                target=tsa.publish,
                args=[f"tiny@{version}"],
                kwargs={"repo": REPO, "store": store.with_name(other)},
            )
            rival.start()
            rival.join()

    hub.fault = interrupt
    done = cli("publish", "tiny@1.1.0", "--repo", REPO, "--store", store)
    assert done.exit_code == (0 if wins else 2)
    assert remote(hub, f"v{version}") == local(store.with_name(other), version)
    assert remote(hub) == local(store if wins else store.with_name(other), "1.1.0")


def test_loading_from_the_hub_is_pinned_streams_and_then_works_offline(
    hub, store, tmp_path, monkeypatch
):
    for version in ("1.0.0", "1.1.0"):
        publish(store, version)
    monkeypatch.setenv("TSABENCH_NAMESPACE", "lab")
    empty = {"split": "train", "store": tmp_path / "empty"}
    expected = tsa.load_dataset("tiny", version="1.0.0", split="train", store=store).to_list()
    assert list(tsa.load_dataset("tiny", version="1.0.0", streaming=True, **empty)) == expected
    for offline in (False, True):
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", offline)
        hub.requests.clear()
        assert len(tsa.load_dataset("tiny", **empty)) == 8200
        assert tsa.load_dataset("tiny", version="1.0.0", **empty).to_list() == expected
        assert len(tsa.load_graph("tiny", store=empty["store"])["buses"]["number"]) == 9
        assert bool(hub.requests) != offline
    with pytest.raises(tsa.TsabenchError, match="cannot be reached"):
        tsa.load_dataset("tiny", version="1.2.0", **empty)


@pytest.mark.parametrize("streaming", [False, True])
def test_a_file_that_differs_from_the_manifest_is_not_loaded(hub, store, tmp_path, streaming):
    publish(store, "1.0.0")
    held = hub.repos[REPO].files()
    held["data/snapshot/test-00000-of-00001.parquet"] = held[
        "data/snapshot/train-00000-of-00001.parquet"
    ]
    with pytest.raises(tsa.TsabenchError, match="does not match its hash"):
        list(tsa.load_dataset("tiny", split="test", repo=REPO, store=tmp_path, streaming=streaming))


def test_a_moved_tag_or_a_missing_version_is_noticed(hub, store, tmp_path):
    publish(store, "1.0.0")
    hub.repos[REPO].tags["v3.0.0"] = hub.repos[REPO].tags["v1.0.0"]
    for version, message in (
        ("3.0.0", r"holds tiny 1\.0\.0"),
        ("2.0.0", r"The Hub has no 2\.0\.0"),
    ):
        with pytest.raises(tsa.TsabenchError, match=message):
            tsa.load_dataset("tiny", version=version, repo=REPO, store=tmp_path)


def test_without_a_namespace_no_command_opens_a_connection(tmp_path):
    recipe = write_recipe(tmp_path, text=SPARE)
    program = f"""
import os, sys
def guard(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print(event, arguments, flush=True)
        os._exit(9)
sys.addaudithook(guard)
from tsabench_hub.cli.main import main
import tsabench_hub as tsa
for command in (
    "list", "build {recipe.name}", "show tiny", "verify tiny", "diff tiny tiny", "release tiny",
    "train majority --dataset tiny --out m.onnx",
    "submit m.onnx --dataset tiny --name m --authors a",
    "check leaderboard/tiny--v1--snapshot--m.json", "round --dataset tiny",
    "leaderboard --results leaderboard", "simulate smib", "modes smib",
):
    try:
        main(command.split())
    except SystemExit as end:
        assert not end.code, command
next(iter(tsa.load_dataset("tiny", streaming=True)["test"]))
"""
    environment = os.environ | {"TSABENCH_STORE": str(tmp_path), "HF_UPDATE_DOWNLOAD_COUNTS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-500:] + done.stderr[-2000:]


def test_a_catalogue_dataset_that_the_hub_lacks_is_built(hub, tmp_path, monkeypatch):
    recipe = write_recipe(tmp_path / "cards" / "tiny", text=SPARE)
    for module in ("catalogue", "locator", "loader"):
        monkeypatch.setattr(f"tsabench_hub.registry.{module}.catalogue", lambda: {"tiny": recipe})
    monkeypatch.setenv("TSABENCH_NAMESPACE", "lab")
    assert len(tsa.load_dataset("tiny", split="test", store=tmp_path)) == 120
    assert hub.requests == [("HEAD", "/datasets/lab/tiny/resolve/v1.0.0/manifest.json")]


def test_a_named_repository_gives_its_own_rows_whatever_is_stored(hub, store):
    theirs = store.with_name("theirs")
    publish(theirs, "1.1.0")
    for version in (None, "1.1.0"):
        loaded = tsa.load_dataset("tiny", split="test", version=version, repo=REPO, store=store)
        assert loaded.to_list() == tsa.load_dataset("tiny", split="test", store=theirs).to_list()
    for asked, message in (("tiny@1.0.0", "The Hub has no"), (store / "tiny/1.0.0", "with repo=")):
        with pytest.raises(tsa.TsabenchError, match=message):
            tsa.load_dataset(asked, repo=REPO, store=store)


def test_offline_the_store_stands_in_only_for_where_it_published(hub, store, monkeypatch):
    publish(store, "1.0.0")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert len(tsa.load_dataset("tiny", split="train", repo=REPO, store=store)) == 302
    with pytest.raises(tsa.TsabenchError, match="cannot be reached"):
        tsa.load_dataset("tiny", repo="other/tiny", store=store)


def test_a_damaged_manifest_in_the_hubs_cache_is_fetched_again(hub, store, tmp_path):
    import huggingface_hub

    publish(store, "1.0.0")
    cached = huggingface_hub.hf_hub_download(REPO, "manifest.json", repo_type="dataset")
    Path(cached).write_text("{")
    assert len(tsa.load_dataset("tiny", split="test", repo=REPO, store=tmp_path)) == 120


@pytest.mark.parametrize(
    ("step", "status"),
    [("/preupload/", 403), ("/lfs/", 403), ("/commit/", 403), ("/tag/", 403), ("/commit/", 500)],
)
def test_a_refused_publication_leaves_a_draft(hub, store, step, status):
    hub.fault = lambda number, method, path: status if step in path else None
    cli_error("publish", "tiny@1.0.0", "--repo", REPO, "--store", store)
    assert not cli_json("show", "tiny@1.0.0", "--store", store)["released"]


def test_a_tag_that_may_have_landed_freezes_the_version_and_a_refusal_never_thaws_it(hub, store):
    for repo, fault in ((REPO, "lose"), ("lab/other", 403)):
        hub.fault = lambda *_, fault=fault: (
            fault if any("/tag/" in p for _, p in hub.requests) else None
        )
        hub.requests.clear()
        cli_error("publish", "tiny@1.0.0", "--repo", repo, "--store", store)
        assert cli_json("show", "tiny@1.0.0", "--store", store)["released"]


def test_a_page_that_the_owner_wrote_is_not_replaced(hub, store):
    hub.repos[REPO] = Repository(private=True)
    hub.repos[REPO].commit({"README.md": b"---\nlicense: mit\n---\n# Our lab\n"})
    assert "other files: README.md" in cli_error(
        "publish", "tiny", "--repo", REPO, "--store", store
    )
    hub.repos[REPO].commit({"README.md": b"---\nlicense: mit\n---\n"})
    assert publish(store, "1.0.0")["status"] == "published"


def test_publishing_a_folder_writes_nothing_beside_it(hub, store, tmp_path):
    folder = shutil.copytree(store / "tiny/1.0.0", tmp_path / "work" / "data")
    (folder.parent / ".data.json").write_text("mine")
    assert cli_json("publish", folder, "--repo", REPO)["status"] == "published"
    assert {path.name for path in folder.parent.iterdir()} == {"data", ".data.json"}
    assert (folder.parent / ".data.json").read_text() == "mine"
