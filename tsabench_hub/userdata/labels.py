"""Reads a label column, and decides which of its two values means unstable."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from tsabench_hub.support.arrays import Ints
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.userdata.table import Table
from tsabench_hub.userdata.titles import words

LEAST_ROWS = 20
YES, NO = {"1", "true", "yes", "y", "t"}, {"0", "-1", "false", "no", "n", "f"}
_STABLE = re.compile(r"(is)?(stable|secure|safe|surviv(ed|es)|synchroni[sz]ed|healthy)")
_UNSTABLE = re.compile(r"(is)?(un|in|non|not)(stab(le|ility)?|secur(e|ity)|safe)|collapsed?|oos")
_ONLY_SAMPLES = "Every row must be a labelled sample: delete any row of units, totals or notes."
_NEGATIONS = {"not", "non", "no", "never"}
_NEUTRAL = {"label", "labels", "y", "class", "target", "output", "outcome", "result", "status"}
_NEUTRAL |= {"state", "flag", "category", "truth", "tsa", "sssa"}
_FILLERS = {"is", "true", "ground", "binary", "the", "our", "my", "final", "prony", "noisy"}
_SUBJECTS = {"system", "grid", "case", "run", "was", "transient", "transiently", "dynamically"}
_SUBJECTS |= {"small", "signal", "rotor", "angle", "voltage", "frequency"}
_ASIDE = re.compile(r"\b(y/n|yes/no|true/false)\b|(?<![^\W_])n[-_ ]?[12](?!\d)", re.IGNORECASE)
_OPERATOR = re.compile(r"[^\w\s().:?\[\]-]|^-")


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's class, 1 for unstable, and the column's values that stand for the two."""

    classes: Ints
    unstable: str
    stable: str


def read_labels(table: Table, key: str, unstable: object) -> Labels:
    """`unstable` is the value for unstable rows, or None to take it from the column's words."""
    title = table.titles[key]
    if len(table) < LEAST_ROWS:
        raise TsabenchError(f"{table.path}: {len(table)} rows are too few. Give {LEAST_ROWS}.")
    cells = [_plain(cell) for cell in table.text(key).to_pylist()]
    counts = Counter(cells)
    if "" in counts:
        raise TsabenchError(f"{table.place(cells.index(''))}: {title} is empty. {_ONLY_SAMPLES}")
    if len(counts) != 2:
        ranked = counts.most_common()
        place = table.place(cells.index(ranked[-1][0])) if len(ranked) > 2 else table.path
        hint = f" {_ONLY_SAMPLES}" if len(ranked) > 2 else ""
        found = examples([f"'{value[:20]}' ({count})" for value, count in ranked], 5)
        raise TsabenchError(f"{place}: {title} must have two values, but has {found}.{hint}")
    chosen = _unstable_value(title, set(counts)) if unstable is None else _plain(str(unstable))
    if chosen is None or chosen not in counts:
        choices = " or ".join(f"--unstable={value[:20]}" for value in sorted(counts))
        raise TsabenchError(f"{table.path}: which value of {title} is unstable? Give {choices}.")
    classes = np.array([cell == chosen for cell in cells], np.int64)
    return Labels(classes, chosen, (set(counts) - {chosen}).pop())


def _plain(cell: str) -> str:
    """A value without its letter case, and a whole number in one spelling."""
    text = cell.strip().casefold().replace("\N{MINUS SIGN}", "-")
    return re.sub(r"^\+?(-?\d+)([.,]0*)?(e[+-]?0+)?$", r"\1", text)


def _means_unstable(text: str) -> bool | None:
    """None unless the words name one class, and all else in the text is known to keep its sense."""
    text = _ASIDE.sub("", text)
    said = [word for word in words(text).split() if word not in _NEUTRAL | _FILLERS | _SUBJECTS]
    negated = bool(said) and said[0] in _NEGATIONS
    if len(said) != 1 + negated or _OPERATOR.search(text):
        return None
    if _UNSTABLE.fullmatch(said[-1]):
        return not negated
    return negated if _STABLE.fullmatch(said[-1]) else None


def _unstable_value(title: str, values: set[str]) -> str | None:
    """None where it would be a guess, which would turn every stability score's sign."""
    senses = {value: _means_unstable(value) for value in values}
    unstable = {value for value in values if senses[value]}
    if any(sense is not None for sense in senses.values()):
        found = unstable or {value for value in values if senses[value] is None}
        return found.pop() if len(found) == 1 else None
    yes, no, said = values & YES, values & NO, {*words(title).split()}
    if not (yes and no) or "0" in said or "=" in title:  # Such a title has a key of its own.
        return None
    if (sense := _means_unstable(title)) is not None:
        return (yes if sense else no).pop()
    neutral = all(word in _NEUTRAL | _FILLERS or word.isdigit() for word in said)
    return "1" if neutral and values == {"0", "1"} else None
