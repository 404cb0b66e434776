"""What identifies a version: an exact digest, and a fingerprint that survives another CPU."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tsabench_hub.generate.schema import Column
from tsabench_hub.registry.contents import Contents
from tsabench_hub.registry.manifest import Fingerprint, Manifest, targets_of
from tsabench_hub.support.arrays import Array, Bools, Floats
from tsabench_hub.support.arrow import column_array

AGREEING_SHARE = 0.99
_FINGERPRINT_ROWS, _FINGERPRINT_VALUES = 300, 8
_INPUTS = "x"  # A fingerprint's key for its values of all configs' tensors.


def digest(contents: Contents, splits: list[str], columns: Mapping[str, Column]) -> str:
    """SHA-256 of the splits' ids, inputs and targets, however they are cut into files."""
    whole = hashlib.sha256()
    for split in sorted(splits):
        for config, entry in sorted(contents.configs.items()):
            names = ["id", *entry.inputs, *targets_of(columns)]
            parts = {name: hashlib.sha256(f"{split}/{config}/{name}".encode()) for name in names}
            for table in contents.batches(split, config, names):
                for name, part in parts.items():
                    part.update(as_bytes(column_array(table[name])))
            whole.update(b"".join(part.digest() for part in parts.values()))
    return whole.hexdigest()


def as_bytes(values: Array) -> bytes:
    """Some rows of a column, such that the bytes of more rows follow on."""
    if values.dtype != object:
        return values.tobytes()
    if len(values) and isinstance(values[0], np.ndarray):
        return b"".join(str(row.shape).encode() + row.tobytes() for row in values)
    return "".join(values + "\n").encode()


def fingerprint(
    contents: Contents, splits: Mapping[str, int], columns: Mapping[str, Column]
) -> Fingerprint:
    """Rows spread over the splits, with their targets and a few values of every input."""
    found: dict[str, list[Any]] = defaultdict(list)
    count = max(1, _FINGERPRINT_VALUES // sum(len(c.inputs) for c in contents.configs.values()))
    for split, size in sorted(splits.items()):
        rows = np.unique(np.linspace(0, size - 1, _FINGERPRINT_ROWS // len(splits)).astype(int))
        inputs = []
        for config, entry in sorted(contents.configs.items()):
            table = contents.take(split, config, rows)
            inputs += [_some_values(column_array(table[name]), count) for name in entry.inputs]
        for name in ("id", *targets_of(columns)):
            values = column_array(table[name])
            is_array = columns[name].shape
            found[name] += _listed(
                _some_values(values, _FINGERPRINT_VALUES) if is_array else values
            )
        found[_INPUTS] += _listed(np.hstack(inputs))
    return dict(found)


def _some_values(rows: Array, count: int) -> Floats:
    """Steps of a large prime reach all of a tensor's parts over the rows."""
    picks = np.arange(len(rows) * count).reshape(len(rows), -1) * 7919
    return np.array([row.flat[own % row.size] for row, own in zip(rows, picks, strict=True)], float)


def _listed(values: Array) -> list[Any]:
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), np.array(None), values.astype(float).round(6))
    return list(values.tolist())


def same_rows(first: Array, second: Array, tolerance: float) -> Bools:
    """For each row of a column, whether two builds agree as closely as different CPUs should."""
    if first.shape != second.shape:
        return np.zeros(len(first), bool)
    if first.dtype == second.dtype == object and len(first) and np.ndim(first[0]):
        pairs = zip(first, second, strict=True)
        return np.array([same_rows(a[None], np.array([b]), tolerance)[0] for a, b in pairs])
    if object in (first.dtype, second.dtype):
        same = first == second
    else:
        same = np.isclose(first, second, 0, tolerance, equal_nan=True)
    return np.asarray(same.reshape(len(first), -1).all(axis=1))


def agreement(first: Manifest, second: Manifest) -> float:
    """The share of the test rows on which two fingerprints agree."""
    return _agreement(first.fingerprint, second.fingerprint, first)


def training_agreement(first: Manifest, second: Manifest) -> float:
    """As `agreement`, of training and validation rows. Format 1 holds none that could differ."""
    a, b = first.training_fingerprint, second.training_fingerprint
    return _agreement(a, b, first) if a and b else 1.0


def _agreement(first: Fingerprint, second: Fingerprint, manifest: Manifest) -> float:
    """By the columns that both hold: format 1 holds only some of its targets."""
    if not first.get("id") or first["id"] != second.get("id"):
        return 0.0
    tensors = (each for config in manifest.configs.values() for each in config.inputs.values())
    tolerances = {name: column.tolerance for name, column in manifest.columns.items()}
    tolerances[_INPUTS] = max(tensor.tolerance for tensor in tensors)
    agree = np.ones(len(first["id"]), bool)
    for name, tolerance in tolerances.items():
        if first.get(name) and second.get(name):
            if not len(first[name]) == len(second[name]) == len(agree):
                return 0.0
            agree &= same_rows(_array(first[name]), _array(second[name]), tolerance)
    return float(agree.mean())


def _array(values: Sequence[Any]) -> Array:
    try:
        return np.array(values, object if isinstance(values[0], str) else float)
    except ValueError:  # A manifest that was edited.
        return np.full(len(values), np.inf)


def reproduces(copy: Manifest, release: Manifest) -> bool:
    """Whether a build has a release's rows, as closely as another CPU would give them."""
    shares = agreement(copy, release), training_agreement(copy, release)
    sizes = [{name: split.rows for name, split in m.splits.items()} for m in (copy, release)]
    return min(shares) >= AGREEING_SHARE and sizes[0] == sizes[1]
