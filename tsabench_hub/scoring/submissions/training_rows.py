"""Reads the training rows that a selection chooses, and trains a fixed MLP on them."""

from collections import Counter

import numpy as np

from tsabench_hub.generate.sampling.streams import stream
from tsabench_hub.learning.tensors import SOLE_INPUT
from tsabench_hub.registry.locator import Version
from tsabench_hub.scoring.answers import Answers
from tsabench_hub.scoring.tasks.selection import Selection
from tsabench_hub.support.arrays import Floats, Ints
from tsabench_hub.support.cores import worker_count
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.userdata.table import Table

SEEDS, EPOCHS = 5, 100
ChosenRows = dict[str, Ints]
"""Positions among the training rows, for each task that is entered."""


def is_selection(table: Table, answers: Answers) -> bool:
    """Whether a table's ids are mostly training rows, and cover half of no test split."""
    ids = {text.lower() for text in table.text("id").to_pylist()}
    listed = np.array([identifier in ids for identifier in answers.columns["id"]])
    covers_a_split = any(listed[rows].mean() >= 0.5 for rows in answers.splits.values())
    return not covers_a_split and 2 * sum(text.startswith("train-") for text in ids) > len(ids)


def read_selection(table: Table, found: Version, answers: Answers) -> ChosenRows:
    """The rows in the column `id`. A column `keep` separates the rows of several tasks."""
    position = {text: k for k, text in enumerate(found.contents.read("train", ["id"])["id"])}
    ids = [text.lower() for text in table.text("id").to_pylist()]
    if strangers := [row for row, text in enumerate(ids) if text not in position]:
        raise TsabenchError(
            f"{table.place(strangers[0])}: {len(strangers):,} ids are not training rows: "
            f"{examples([repr(ids[row][:60]) for row in strangers[:4]])}."
        )
    parts = table.text("keep").to_pylist() if "keep" in table.columns else [""] * len(ids)
    tasks = [task for task in answers.tasks.values() if isinstance(task, Selection)]
    task_of = {task.size: task.name for task in tasks}
    selection: ChosenRows = {}
    for part in dict.fromkeys(parts):
        chosen = Counter(text for text, own in zip(ids, parts, strict=True) if own == part)
        where = f"{table.path}, keep {part[:20]}" if part else table.path
        if repeated := [text for text, times in chosen.items() if times > 1]:
            raise TsabenchError(
                f"{where}: {len(repeated):,} ids are repeated: {examples(repeated)}."
            )
        if len(chosen) not in task_of or task_of[len(chosen)] in selection:
            shares = ", ".join(f"{task.share:.0%}" for task in tasks)
            sizes = ", ".join(f"{task.size:,}" for task in tasks)
            raise TsabenchError(
                f"{where}: {len(chosen):,} training rows are chosen. A selection has one of "
                f"{shares} of them ({sizes}), each at most once. List only the chosen rows: "
                "`keep` names their share. Predictions must be for the test rows."
            )
        selection[task_of[len(chosen)]] = np.array([position[text] for text in chosen])
    return selection


def train_on(
    selection: ChosenRows, found: Version, config: str, answers: Answers
) -> dict[str, Floats]:
    """What `Selection` scores: predictions after training on its rows, and on random rows."""
    from scipy.special import expit

    from tsabench_hub.learning.probes import train_probes

    x, outputs = answers.inputs()[SOLE_INPUT], {}
    train = found.contents.read("train", [SOLE_INPUT, Selection.target], config)
    known, labels = train[SOLE_INPUT], train[Selection.target]
    for task in (task for task in answers.tasks if task in selection):
        randoms = (stream(seed, task) for seed in range(SEEDS))
        chance = [r.choice(len(known), len(selection[task]), False) for r in randoms]
        rows = np.array([np.sort(selection[task])] * SEEDS + chance)
        probes = train_probes(known, labels, 2 * SEEDS, {EPOCHS}, 0, worker_count(None), rows=rows)
        outputs[task] = expit(probes.logits(x, EPOCHS)).T.reshape(len(x), 2, SEEDS)
    return outputs
