"""The command that reproduces the papers' experiments."""

from pathlib import Path

import click

from tsabench_hub.cli.common import (
    FILE,
    device_option,
    json_option,
    print_json,
    store_option,
    workers_option,
)
from tsabench_hub.studies.catalogue import STUDIES
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import unknown

_LISTED = "\b\n" + "\n".join(f"{name:14} {study.title}" for name, study in STUDIES.items())


@click.command(epilog=_LISTED)
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--quick", is_flag=True, help="Run in seconds, at a size too small to judge a claim.")
@click.option("--out", type=FILE, default="studies", show_default=True, metavar="DIR")
@store_option
@workers_option
@device_option
@json_option
def study(
    names: tuple[str, ...],
    quick: bool,
    out: Path,
    store: Path | None,
    workers: int | None,
    device: str,
    as_json: bool,
) -> None:
    """Reproduce a paper's experiment, with figures.

    NAME is one of those below, or all. At the paper's size each takes from seconds to 20 minutes,
    once its dataset is built. The Encoder trains on --device. The small networks of the other
    studies always train on the CPU, several at a time.
    """
    chosen = list(STUDIES) if "all" in names else [name.lower().replace("_", "-") for name in names]
    for name in set(chosen) - set(STUDIES):
        raise unknown("study", name, STUDIES)
    from tsabench_hub.learning.training import choose_device
    from tsabench_hub.studies.lab import PAPER, QUICK, Lab
    from tsabench_hub.studies.reporting import PAGE, claim_folder, run_study
    from tsabench_hub.support.progress import say

    choose_device(device)
    claim_folder(chosen, out)
    lab, reports = Lab(QUICK if quick else PAPER, store, worker_count(workers), device), []
    for name in chosen:
        say(f"Running {name}: {STUDIES[name].title}")
        reports.append(run_study(name, lab, out))
        for finding in () if as_json else reports[-1]["findings"]:
            click.echo("{claim}\n  {figure}.\n  Verdict: {verdict}. {why}\n".format(**finding))
    if as_json:
        print_json({"path": out / PAGE, "size": lab.size.name, "studies": reports})
    else:
        click.echo("The quick size is too small for these verdicts to count.\n" * quick, nl=False)
        click.echo(f"Wrote the figures and tables, and {out / PAGE}")
