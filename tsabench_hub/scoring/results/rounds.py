"""Fresh rounds: every verified model, scored again on test splits from a new seed."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import pyarrow as pa
from pydantic import Field

from tsabench_hub.generate.schema import NAME_PATTERN, input_column
from tsabench_hub.registry.catalogue import recipe_path
from tsabench_hub.registry.locator import Version, locate
from tsabench_hub.registry.release.references import board_digest
from tsabench_hub.scoring.answers import Answers
from tsabench_hub.scoring.results.check import score_again, version_of
from tsabench_hub.scoring.results.folders import read_results
from tsabench_hub.scoring.results.result import Result
from tsabench_hub.scoring.storage import Document, Line, Strict, Word
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.progress import progress, say
from tsabench_hub.support.validation import Sha256


class RoundEntry(Strict):
    """One model's scores on the public test splits and on the fresh ones."""

    name: Line
    config: Word
    sha256: Sha256 | None
    public: dict[Word, float]
    fresh: dict[Word, float]
    problem: str = ""
    """Why it could not be scored."""


class Round(Document):
    """Format 1. Anyone can draw the same rows again from `seed`."""

    limit_mb: ClassVar[int] = 10
    format_version: int = 1
    dataset: str = Field(pattern=NAME_PATTERN)
    digest: Sha256
    number: int
    seed: int
    entries: list[RoundEntry]

    def entry_of(self, result: Result) -> RoundEntry | None:
        """That same model's entry, if it took part."""
        key = (result.entrant.name, result.config, result.submission.sha256)
        return next((e for e in self.entries if (e.name, e.config, e.sha256) == key), None)


def latest_rounds(*folders: Path) -> dict[str, Round]:
    """The last round of each set of test rows, by its digest."""
    paths = (path for folder in folders for path in folder.glob("rounds/[!.]*.json"))
    rounds = [Round.read(path) for path in paths]
    return {found.digest: found for found in sorted(rounds, key=lambda found: found.number)}


def run_round(
    dataset: str, seed: int, folder: Path, store: PathLike | None, workers: int | None, device: str
) -> tuple[Round, Path]:
    """Hold a round for the results in `folder`, and write it under `folder`/rounds."""
    found = locate(dataset, None, store)
    name, digest = found.manifest.name, board_digest(found.manifest)
    results = [
        r for r in read_results(folder, dataset=name).values() if r.verified and r.digest == digest
    ]
    if not results:
        raise TsabenchError(f"{folder} has no verified entry for {found.manifest.label}.")
    if seed == found.manifest.recipe["seed"]:
        raise TsabenchError(f"{seed} is the dataset's own seed. A round needs a new one.")
    earlier = latest_rounds(folder).get(digest)
    number = earlier.number + (seed != earlier.seed) if earlier else 1
    path = folder / "rounds" / f"{name}--{digest[:8]}--{number}.json"
    if path.exists() and Round.read(path).seed != seed:
        raise TsabenchError(f"{path} holds another round, which would be replaced. Rename it.")
    tables = _fresh_splits(found, seed, store, worker_count(workers))
    entries = []
    for result in results:
        say(f"Scoring {result.entrant.name} on {result.config}.")
        fresh, problem = {}, ""
        try:
            answers = _answers(found, tables, result.config)
            again = score_again(result, version_of(result, store), answers, device)
            fresh = {task: scores.score for task, scores in again.tasks.items()}
        except TsabenchError as error:  # One dead link must not stop the round.
            problem = str(error)
        entries.append(
            RoundEntry(
                name=result.entrant.name,
                config=result.config,
                sha256=result.submission.sha256,
                public={task: scores.score for task, scores in result.tasks.items()},
                fresh=fresh,
                problem=problem,
            )
        )
    held = Round(dataset=name, digest=digest, number=number, seed=seed, entries=entries)
    held.save(path)
    return held, path


def _fresh_splits(
    found: Version, seed: int, store: PathLike | None, workers: int
) -> dict[str, pa.Table]:
    from tsabench_hub.generate.rows import RowMaker
    from tsabench_hub.registry.build.plan import plan_of
    from tsabench_hub.registry.build.shards import plan_shards, simulate_here

    plan = plan_of(found.manifest, recipe_path(found.manifest.name, store))
    maker = RowMaker(plan.recipe.model_copy(update={"seed": seed}), plan.grids)
    shards = [s for s in plan_shards(maker.recipe) if s.split in found.manifest.test_splits]
    tables = {}
    with progress("Drawing fresh test rows", len(shards)) as advance:
        for shard, data in simulate_here(maker, shards, workers):
            tables[shard] = pa.ipc.open_file(data).read_all()
            advance()
    return {
        split: pa.concat_tables(tables[shard] for shard in shards if shard.split == split)
        for split in found.manifest.test_splits
    }


def _answers(found: Version, tables: dict[str, pa.Table], config: str) -> Answers:
    inputs, present = found.manifest.configs[config].inputs, next(iter(tables.values()))
    offered = [*inputs, *(name for name in found.manifest.columns if name in present.column_names)]

    def read(split: str, names: Sequence[str]) -> dict[str, Array]:
        titles = {name: input_column(config, name) if name in inputs else name for name in names}
        return {name: column_array(tables[split][title]) for name, title in titles.items()}

    return Answers.of(found.manifest, config, offered, read)
