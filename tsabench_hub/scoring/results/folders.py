"""Folders of results: where they are, what they hold, and adding a result to one."""

from importlib import resources
from pathlib import Path

from tsabench_hub.registry.catalogue import catalogue, find_entry
from tsabench_hub.registry.release.references import reference_manifest
from tsabench_hub.scoring.results.ranks import check_entries
from tsabench_hub.scoring.results.result import Entrant, Result
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.progress import say

LOCAL = Path("leaderboard")


def result_meant(path: Path) -> Path:
    """`path`, or if there is no such file, the same entry's on the catalogue's current version.

    A script that submits to a dataset by its name goes on working when the major version rises.
    """
    dataset, _, rest = path.name.partition("--v")
    if path.exists() or dataset not in catalogue():
        return path
    major = find_entry(dataset, None).version.partition(".")[0]
    current = path.with_name(f"{dataset}--v{major}--{rest.partition('--')[2]}")
    if not current.is_file():
        return path
    say(f"There is no {path}. Taking {current.name}, which is on the current version.")
    return current


def results_folders(folder: PathLike | None = None) -> list[Path]:
    """`folder`, or the package's own results with any in `leaderboard`, where `submit` writes."""
    if folder is not None and not Path(folder).is_dir():
        raise TsabenchError(f"{folder}: no such folder.")
    return _shown_with(LOCAL) if folder is None else [Path(folder)]


def _shown_with(folder: Path) -> list[Path]:
    in_a_clone = (folder / "__init__.py").is_file()
    joins_ours = folder.absolute().name == LOCAL.name and not in_a_clone
    return [package_results(), folder] if joins_ours else [folder]


def package_results() -> Path:
    """The folder of the results that ship with the package."""
    return Path(str(resources.files("tsabench_leaderboard")))


def read_results(*folders: Path, dataset: str | None = None) -> dict[Path, Result]:
    """The results in the folders, or those of one dataset.

    A later folder's result takes the place of the same entry's in an earlier folder.
    """
    found: dict[Path, Result] = {}
    for folder in folders:
        paths = sorted(folder.glob(f"{dataset}--*.json" if dataset else "*.json"))
        # The copies that macOS and editors leave beside a file start with a dot.
        own = {path: Result.read(path) for path in paths if not path.name.startswith(".")}
        entries = {result.entry for result in own.values()}
        found = {path: r for path, r in found.items() if r.entry not in entries} | own
    return {path: result for path, result in found.items() if dataset in (None, result.dataset)}


def add_result(result: Result, folder: PathLike) -> Path:
    """Write a result under its own file name. It replaces an earlier one of the same entry only."""
    path = Path(folder) / result.file_name
    check_entries({path: result}, reference_manifest(result.dataset, result.major))
    held = read_results(*_shown_with(Path(folder)), dataset=result.dataset)
    earlier = [other for other, theirs in held.items() if theirs.entry == result.entry]
    for other, theirs in held.items():
        if other not in earlier and (other.name == path.name or _same_name(theirs, result)):
            raise TsabenchError(
                f"The name '{result.entrant.name}' clashes with {_described(theirs.entrant)} in "
                f"{other}. Choose another name."
            )
    result.save(path)
    for other in earlier:
        if other.parent == path.parent and not other.samefile(path):
            other.unlink()
    stale = [
        other.name
        for other, theirs in held.items()
        if other not in earlier and theirs.major == result.major and theirs.digest != result.digest
    ]
    if stale:
        say(f"Scored on other test rows, and so to be scored again or removed: {examples(stale)}.")
    return path


def _same_name(first: Result, second: Result) -> bool:
    return (first.major, first.config, first.entrant.key) == (
        second.major,
        second.config,
        second.entrant.key,
    )


def _described(entrant: Entrant) -> str:
    return f"'{entrant.name}' by {entrant.authors}"
