"""Whether real grids run as they come: `python -m benchmarks.public_grids FOLDER ...`.

Each folder, or each folder within it, that holds one raw and one dyr file is a grid. With at most
the suggested choices it must omit no model but users' models and other tools' records, stay flat
for 10 s, and take a fault at each of ten buses with no failed run.
"""

import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import tsabench_hub as tsa
from tsabench_hub.cli.common import print_table
from tsabench_hub.dynamics.analysis.drift import largest_drift
from tsabench_hub.dynamics.engine.system import system_of

FAULTED_BUSES, CLEAR_S, FLAT = 10, 0.1, 1e-6
# Users' models, ANDES's events, and records for generators that the raw file does not have.
_NOT_MODELS = re.compile(r"USR\w+:.*|TOGGLER?|FAULT|ALTER|UNKNOWN")


@dataclass(frozen=True)
class Trial:
    """How one grid went."""

    grid: tsa.Grid
    drift: float
    """The largest change of any state in 10 s with no disturbance."""
    runs: list[tsa.Run]

    @property
    def failures(self) -> list[str]:
        omitted = [name for name in self.grid.modelling.omit if not _NOT_MODELS.fullmatch(name)]
        failed = [run.contingency.fault_bus for run in self.runs if run.status == "failed"]
        found = {
            f"omits {', '.join(omitted)}": omitted,
            f"drifts by {self.drift:.1e}": not self.drift < FLAT,
            f"fails under a fault at {failed}": failed,
        }
        return [failure for failure, applies in found.items() if applies]


def pairs_in(folder: Path) -> dict[str, tuple[Path, Path]]:
    """The raw and dyr files of the folder, and of each folder within it, by its name."""
    found = {}
    for each in [folder, *sorted(path for path in folder.iterdir() if path.is_dir())]:
        raws, dyrs = (list(each.glob(pattern)) for pattern in ("*.[rR][aA][wW]", "*.[dD][yY][rR]"))
        if len(raws) == len(dyrs) == 1:
            found[each.name] = raws[0], dyrs[0]
    return found


def try_grid(raw: Path, dyr: Path) -> Trial:
    """Half of the faults are at the largest plants, and the others at random buses."""
    grid = tsa.load_grid(raw, dyr, accept_suggestions=True)
    output = np.bincount(grid.generators.bus, grid.generators.p_pu)
    largest = np.argsort(-output, kind="stable")[: FAULTED_BUSES // 2]
    buses = dict.fromkeys([*largest, *np.random.default_rng(0).permutation(len(grid.buses.number))])
    numbers = grid.buses.number[list(buses)[:FAULTED_BUSES]].tolist()
    faults = [{"fault_bus": number, "clear_s": CLEAR_S} for number in numbers]
    runs = tsa.simulate(grid, contingencies=faults, workers=1)
    drift = largest_drift(system_of(grid))
    return Trial(grid, np.inf if drift is None else drift, runs)


def main(folders: list[str]) -> int:
    """Print a row for each grid. The exit code is 1 if any falls short."""
    rows = []
    for name, files in (pair for folder in folders for pair in pairs_in(Path(folder)).items()):
        began = time.process_time()
        print(f"Trying {name}.", file=sys.stderr)
        try:
            trial = try_grid(*files)
        except tsa.TsabenchError as error:
            rows.append([name, f"is refused: {error}", *"-" * 7])
            continue
        chosen = trial.grid.modelling
        lists = {key: value for key, value in vars(chosen).items() if isinstance(value, tuple)}
        rows.append(
            [
                name,
                "; ".join(trial.failures) or "passes",
                ", ".join(f"{key} {len(entries)}" for key, entries in lists.items() if entries),
                len(trial.grid.buses.number),
                f"1/{1 / trial.runs[0].step_s:.0f}",
                f"{trial.drift:.0e}",
                *(sum(run.status == s for run in trial.runs) for s in ("stable", "unstable")),
                f"{time.process_time() - began:.1f}",
            ]
        )
    if not rows:
        raise SystemExit("Name folders that hold a raw and a dyr file, or folders of such folders.")
    titles = "Grid|Result|Suggestions|Buses|Step, s|Drift|Stable|Unstable|CPU, s".split("|")
    print_table([titles, *rows], text_columns=3)
    return int(any(row[1] != "passes" for row in rows))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
