"""Reads a predictions file: `id` and the outputs, for every test row, in any order."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsabench_hub.learning.outputs import named_outputs, names_of
from tsabench_hub.scoring.answers import Answers
from tsabench_hub.support.arrays import Array, Floats, Ints
from tsabench_hub.support.arrow import column_array
from tsabench_hub.support.errors import TsabenchError, examples, located, nearest, suggestion
from tsabench_hub.userdata.table import Table, column_key


def read_predictions(table: Table, answers: Answers) -> dict[str, Floats]:
    """Each output that the file gives, in the order of the answers. A subset is never scored."""
    outputs = list(answers.outputs.values())
    names = _output_columns(table, {column_key(name): name for name in names_of(outputs)})
    order = _row_order(table, answers.columns["id"])
    given = {name: _values(table, key) for key, name in names.items()}
    with located(table.path):
        return {name: v[order] for name, v in named_outputs(given, len(order), outputs).items()}


def _output_columns(table: Table, wanted: dict[str, str]) -> dict[str, str]:
    others = [key for key in table.columns if key not in ("id", *wanted)]
    absent = [key for key in wanted if key not in table.columns]
    for key in others:
        # A misspelt column would leave its task unscored without a word.
        if meant := nearest(key, absent, likeness=0.8):
            raise TsabenchError(
                f"{table.path}: '{table.titles[key]}' is not an output. Did you mean '{meant}'?"
            )
    if len(absent) == len(wanted):
        raise TsabenchError(
            f"{table.path}: beside 'id', a column is needed called {' or '.join(wanted)}. "
            f"It has: {examples([table.titles[key] for key in others]) or 'no other'}."
        )
    return {key: name for key, name in wanted.items() if key not in absent}


def _values(table: Table, key: str) -> Array:
    if not table.holds_lists(key):
        return table.numbers(key)
    values = table.columns[key].combine_chunks()
    lists = getattr(values, "storage", values)
    while pa.types.is_list(lists.type) or pa.types.is_fixed_size_list(lists.type):
        if lists.null_count or len(pc.unique(pc.list_value_length(lists))) > 1:
            raise TsabenchError(f"{table.path}: the lists in '{key}' must all have one length.")
        lists = lists.flatten()
    return column_array(values)


def _row_order(table: Table, ids: Array) -> Ints:
    """The table's row for each test row."""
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
    if blank := [row for row in strangers if not given[row]]:
        problems.append(
            f"{table.place(blank[0])}: {len(blank):,} rows have no id. "
            "Remove any row of units or totals."
        )
    if strangers := [row for row in strangers if given[row]]:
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
            f"{table.path}: {len(missing):,} of {len(ids):,} test rows are missing: "
            f"{examples(missing)}. Every row of every test split is needed."
        )
    if problems:
        raise TsabenchError("\n".join(problems))
    return np.array([row_of[identifier] for identifier in ids])
