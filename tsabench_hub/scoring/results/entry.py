"""Records a scored file as an entry for the leaderboard."""

from collections.abc import Sequence
from pathlib import Path

from tsabench_hub.registry.loader import open_version
from tsabench_hub.scoring.answers import read_answers
from tsabench_hub.scoring.harness import file_kind, score_on
from tsabench_hub.scoring.results.folders import LOCAL, add_result
from tsabench_hub.scoring.results.result import WEB_ADDRESS, Entrant, Submission
from tsabench_hub.scoring.storage import as_typed
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.validation import validate


def submit(
    file: PathLike,
    dataset: PathLike,
    config: str | None = None,
    *,
    name: str,
    authors: str,
    track: str = "standard",
    description: str = "",
    links: Sequence[str] = (),
    url: str | None = None,
    results: PathLike = LOCAL,
    store: PathLike | None = None,
) -> Path:
    """Score an ONNX or predictions file and write its result into the folder `results`.

    `url` is where others can fetch that same file. An earlier result of the same name is replaced
    only if it has the same authors.
    """
    if not isinstance(file, str | Path):
        raise TsabenchError("Only a file can be submitted. Write the model with export_onnx first.")
    said = {"name": name, "authors": authors, "description": description, "track": track}
    entrant = validate(Entrant, said | {"links": list(links)}, "The entry")
    if not entrant.authors:
        raise TsabenchError("The entry needs its authors.")
    if url is not None and not WEB_ADDRESS.fullmatch(url := as_typed(url)):
        raise TsabenchError(f"The file's URL must be an http or https address, not '{url[:80]}'.")
    kind = file_kind(Path(file))
    location = url or _local_location(Path(file))
    validate(Submission, {"kind": kind, "location": location}, "The entry")
    found = open_version(dataset, config, store=store)
    config = found.contents.config_name(config)
    if not found.manifest.configs[config].ranked:
        ranked = [key for key, entry in found.manifest.configs.items() if entry.ranked]
        raise TsabenchError(f"The config {config} has no board. These do: {', '.join(ranked)}.")
    scored = score_on(file, found, config, read_answers(found, config))
    submission = scored.submission.model_copy(update={"location": location})
    result = scored.model_copy(update={"entrant": entrant, "submission": submission})
    return add_result(result, results)


def _local_location(file: Path) -> str:
    """A path from the working folder, which says nothing of the folders above it."""
    inside = file.resolve().is_relative_to(Path.cwd().resolve())
    return file.resolve().relative_to(Path.cwd().resolve()).as_posix() if inside else file.name
