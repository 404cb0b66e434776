"""The whole path, small."""

import importlib
import subprocess
import sys
from pathlib import Path

import click

import tsabench_hub as tsa
from tsabench_hub.cli.boards import print_boards
from tsabench_hub.cli.common import (
    device_option,
    json_option,
    print_json,
    store_option,
    workers_option,
)

DATASET, CONFIG = "tsa-ieee39-mini", "snapshot"
_BASELINES = ("majority", "logistic", "mlp")
_LIBRARIES = (
    "tsabench_hub.registry.build.builder",
    "tsabench_hub.scoring.results.regeneration",
    "tsabench_hub.scoring.submissions.export",
    "torch._dynamo",  # Any optimiser imports it.
    "sklearn.linear_model",
    "skl2onnx",
)


@click.command()
@store_option
@workers_option
@device_option
@json_option
def demo(store: Path | None, workers: int | None, device: str, as_json: bool) -> None:
    """Build a small dataset, train baselines, write a leaderboard."""
    from tsabench_hub.support.cores import worker_count

    if device != "auto":
        from tsabench_hub.learning.training import choose_device

        choose_device(device)
    if worker_count(workers) > 1:
        _build_beside_imports(store, worker_count(workers))
    folder = tsa.build(DATASET, store=store, workers=workers)

    from tsabench_hub.board.site import render_site, write_site
    from tsabench_hub.registry.store import store_folder
    from tsabench_hub.scoring.results.ranks import make_boards
    from tsabench_hub.scoring.results.regeneration import regenerate
    from tsabench_hub.scoring.results.result import Result

    out = store_folder(store) / "demo"
    paths = regenerate(_BASELINES, DATASET, CONFIG, out / "results", store, device)
    results = {path: Result.read(path) for path in paths}
    boards = make_boards(results)
    page = write_site(render_site(boards, {}), out / "site")
    if as_json:
        scores = {result.entrant.name: result.score for result in results.values()}
        print_json({"dataset": folder, "leaderboard": page, "scores": scores})
        return
    click.echo()
    print_boards(boards[:1], {})
    click.echo(f"Leaderboard:  {page.as_uri()}\nDataset card: {folder / 'README.md'}\n")
    where = f' --store "{store}"' if store else ""
    click.echo("Next, train and score another model:")
    click.echo(f"  tsabench train cnn --dataset {DATASET} --out cnn.onnx{where}")
    click.echo(f"  tsabench score cnn.onnx --dataset {DATASET}{where}")


def _build_beside_imports(store: Path | None, workers: int) -> None:
    """Build in another process. While that compiles on one core, this one gets ready on another."""
    options = ["--workers", str(workers), *([f"--store={store}"] if store else [])]
    command = [sys.executable, "-P", "-m", "tsabench_hub.cli", "build", DATASET, *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        try:
            _compile_ahead()
            for name in _LIBRARIES:
                if child.poll() is None:
                    importlib.import_module(name)
            child.wait()
        except KeyboardInterrupt:
            child.terminate()
            if child.wait() <= 128:  # Otherwise the build has already said that it was stopped.
                raise
        finally:
            child.terminate()
    if child.returncode:
        sys.exit(child.returncode if child.returncode > 0 else 128 - child.returncode)


def _compile_ahead() -> None:
    """What the build needs after its first runs, in that order. It then finds it in the cache."""
    from tsabench_hub.dynamics.engine.batch import Physics, run_batch
    from tsabench_hub.dynamics.engine.cases import Cases
    from tsabench_hub.dynamics.engine.lanes import SINGLE
    from tsabench_hub.dynamics.engine.system import system_of
    from tsabench_hub.grid.flow.solver import compile_solver

    system = system_of(tsa.load_grid("ieee39"))
    run_batch(Cases.of(system), Physics(0.01, 0.01), layout=SINGLE)
    compile_solver(system.grid)
    tsa.vmd(range(60), workers=1)

    from tsabench_hub.learning.probes import compile_probes

    compile_probes()
