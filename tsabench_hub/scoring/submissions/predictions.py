"""Reads a predictions file: `id` and the outputs, for every test row, in any order."""

from collections import Counter

import numpy as np

from tsabench_hub.learning.outputs import check_values
from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.errors import TsabenchError, examples, located, nearest, suggestion
from tsabench_hub.userdata.table import Table


def read_predictions(table: Table, ids: Array, outputs: list[str]) -> dict[str, Floats]:
    """Each of `outputs` that the file gives, in the order of `ids`. A subset is never scored."""
    path = table.path
    others = [key for key in table.columns if key not in ("id", *outputs)]
    absent = [name for name in outputs if name not in table.columns]
    for key in others:
        # A misspelt column would leave its task unscored without a word.
        if meant := nearest(key, absent, likeness=0.8):
            raise TsabenchError(
                f"{path}: '{table.titles[key]}' is no output. Did you mean '{meant}'?"
            )
    if absent == outputs:
        raise TsabenchError(
            f"{path}: beside 'id', a column is needed called {' or '.join(outputs)}. "
            f"It has: {examples([table.titles[key] for key in others]) or 'no other'}."
        )

    given = [text.lower() for text in table.text("id").to_pylist()]
    row_of = {identifier: row for row, identifier in enumerate(given)}
    wanted = set(ids.tolist())
    problems = []
    strangers = [row for row, identifier in enumerate(given) if identifier not in wanted]
    for split, called in (("train", "training"), ("validation", "validation")):
        if own := [row for row in strangers if given[row].startswith(f"{split}-")]:
            problems.append(
                f"{table.place(own[0])}: {len(own):,} ids are {called} rows: "
                f"{examples([given[row][:60] for row in own[:4]])}. List only the test rows."
            )
            strangers = sorted(set(strangers) - set(own))
    if strangers:
        first = given[strangers[0]][:60]
        alike = [i for i in ids if i not in row_of][:5000]
        problems.append(
            f"{table.place(strangers[0])}: {len(strangers):,} ids are not test rows: "
            f"{examples([repr(given[row][:60]) for row in strangers[:4]])}. "
            + suggestion(first, alike)
        )
    if repeated := [i for i, times in Counter(given).items() if times > 1 and i in wanted]:
        place = table.place(row_of[repeated[0]])
        problems.append(f"{place}: {len(repeated):,} ids are repeated: {examples(repeated)}.")
    if missing := [identifier for identifier in ids if identifier not in row_of]:
        problems.append(
            f"{path}: {len(missing):,} of {len(ids):,} test rows are missing: {examples(missing)}. "
            "Every row of every test split is needed."
        )
    if problems:
        raise TsabenchError("\n".join(problems))
    order = np.array([row_of[identifier] for identifier in ids])
    found_outputs = {name: table.numbers(name)[order] for name in outputs if name not in absent}
    with located(path):
        for name, values in found_outputs.items():
            check_values(name, values, ids)
    return found_outputs
