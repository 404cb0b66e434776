"""A real Dask scheduler and worker processes, on loopback."""

import json
import subprocess
import sys
import time
from collections import defaultdict

import pytest
from distributed import Client
from generate.recipes import build, labels, parts
from support import SPARE, cli_error, write_recipe

import tsabench_hub as tsa
from tsabench_hub.registry.build import builder
from tsabench_hub.support import extensions

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """A function that starts a worker in a folder of its own, and the scheduler's address."""
    processes = []

    def start(module, *arguments):
        (folder := tmp_path / f"machine-{len(processes)}").mkdir()
        command = [sys.executable, "-m", f"distributed.cli.{module}", *arguments, *LOCAL]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
        return processes[-1]

    start("dask_scheduler", "--port", "0", "--scheduler-file", tmp_path / "scheduler.json")
    try:
        with Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False) as client:
            address = json.loads((tmp_path / "scheduler.json").read_text())["address"]

            def add_worker(*options):
                count = len(client.nthreads())
                worker = start("dask_worker", address, "--no-nanny", "--nthreads", "1", *options)
                client.wait_for_workers(count + 1, timeout=60)
                return worker

            yield add_worker, address
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_rows(tmp_path, cluster, monkeypatch):
    add_worker, address = cluster
    base = tsa.load_grid("wscc9")
    for source in (base.raw, base.dyr):
        (tmp_path / source.name).write_bytes(source.read_bytes())
    own_grid = ('name = "wscc9"', 'raw = "wscc9.raw"\ndyr = "wscc9.dyr"')
    recipe = write_recipe(tmp_path, own_grid, ("rows = 302", "rows = 3000"), text=SPARE)
    here = tsa.build(recipe, store=tmp_path / "here")
    doomed, _ = add_worker(), add_worker()
    save, saved = builder.save_shard, []

    def save_and_kill(*arguments):
        saved.append(save(*arguments))
        if len(saved) == 2:
            doomed.kill()
            time.sleep(0.1)

    def without_files(*arguments):
        (tmp_path / "wscc9.raw").unlink()  # Workers share no file system with us.
        return on_cluster(*arguments)

    on_cluster = builder.simulate_on_cluster
    monkeypatch.setattr(builder, "save_shard", save_and_kill)
    monkeypatch.setattr(builder, "simulate_on_cluster", without_files)
    monkeypatch.setattr(builder, "simulate_here", None)
    there = tsa.build(recipe, store=tmp_path / "there", scheduler=address)
    assert doomed.poll() is not None
    assert (there / "manifest.json").read_bytes() == (here / "manifest.json").read_bytes()


def test_a_worker_on_another_version_is_refused(tmp_path, cluster):
    add_worker, address = cluster
    add_worker("--preload", "import tsabench_hub; tsabench_hub.__version__ = '0.0.1'")
    error = cli_error("build", write_recipe(tmp_path), "--store", tmp_path, "--scheduler", address)
    assert "has tsabench-hub 0.0.1" in error


def test_parts_and_a_scripts_own_label_travel_to_the_workers(tmp_path, cluster, monkeypatch):
    add_worker, address = cluster
    monkeypatch.setattr(extensions, "_registered", defaultdict(dict))

    @tsa.register
    class Doubled(tsa.Label):
        name, meaning = "doubled_s", "Twice the clearing time"

        def values(self, trials):
            return 2 * trials.cases.clear_s

    two = parts(stiff='name = "wscc9"', soft='name = "wscc9", constant_current = 1')
    here = build(tmp_path, two, labels(Doubled.name))
    add_worker()
    monkeypatch.setattr(builder, "simulate_here", None)
    there = tsa.build(tmp_path / "recipe.toml", store=tmp_path / "there", scheduler=address)
    assert (there / "manifest.json").read_bytes() == (here / "manifest.json").read_bytes()
