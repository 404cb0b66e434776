"""What identifies a version: an exact digest, and a fingerprint that survives another CPU."""

import hashlib
from collections.abc import Mapping

import numpy as np

from tsabench_hub.generate.schema import TARGETS
from tsabench_hub.registry.contents import Contents
from tsabench_hub.registry.manifest import Fingerprint, Manifest
from tsabench_hub.support.arrays import Array, Bools
from tsabench_hub.support.arrow import column_array

AGREEING_SHARE = 0.99
_FINGERPRINT_ROWS, _FINGERPRINT_VALUES = 300, 8
TOLERANCES = {"label": 0, "cct_s": 0.002, "damping_ratio": 1e-4, "x": 1e-4}


def digest(contents: Contents, splits: list[str], columns: list[str]) -> str:
    """SHA-256 of the splits' ids, inputs and targets, however they are cut into files."""
    whole = hashlib.sha256()
    for split in sorted(splits):
        for config in sorted(contents.configs):
            names = ["id", "x", *(name for name in TARGETS if name in columns)]
            parts = {name: hashlib.sha256(f"{split}/{config}/{name}".encode()) for name in names}
            for table in contents.batches(split, config, names):
                for name, part in parts.items():
                    values = column_array(table[name])
                    text = values.dtype == object
                    part.update("".join(values + "\n").encode() if text else values.tobytes())
            whole.update(b"".join(part.digest() for part in parts.values()))
    return whole.hexdigest()


def fingerprint(contents: Contents, splits: Mapping[str, int]) -> Fingerprint:
    """Rows spread over the splits, each with a few values of `x` from every config."""
    found: dict[str, list[object]] = {name: [] for name in Fingerprint.model_fields}
    configs = sorted(contents.configs)
    for split, size in sorted(splits.items()):
        rows = np.unique(np.linspace(0, size - 1, _FINGERPRINT_ROWS // len(splits)).astype(int))
        values = []
        for config in configs:
            table = contents.take(split, config, rows)
            x = column_array(table["x"]).reshape(len(rows), -1).astype(float)
            # Steps of a large prime reach all of x's parts over the rows.
            picks = np.arange(len(rows) * max(1, _FINGERPRINT_VALUES // len(configs))) * 7919
            values.append(np.take_along_axis(x, picks.reshape(len(rows), -1) % x.shape[1], axis=1))
        found["x"] += np.hstack(values).round(6).tolist()
        for name in set(found) & set(table.column_names) - {"x"}:
            column = column_array(table[name])
            found[name] += (column.round(6) if column.dtype.kind == "f" else column).tolist()
    return Fingerprint.model_validate(found)


def rows_agree(first: Mapping[str, Array], second: Mapping[str, Array]) -> Bools:
    """For each row, whether two builds agree as closely as different CPUs should."""
    agree = np.ones(len(first["label"]), bool)
    for name, tolerance in TOLERANCES.items():
        if len(first.get(name, ())):
            close = np.abs(first[name] - second[name]) <= tolerance
            agree &= close.reshape(len(agree), -1).all(axis=1)
    return agree


def agreement(first: Fingerprint, second: Fingerprint) -> float:
    """The share of rows on which two fingerprints agree."""
    a, b = ({name: np.array(values) for name, values in each} for each in (first, second))
    if first.id != second.id or any(a[name].shape != b[name].shape for name in a):
        return 0.0
    return float(rows_agree(a, b).mean())


def training_agreement(first: Manifest, second: Manifest) -> float:
    """As `agreement`, of training and validation rows. Format 1 holds none that could differ."""
    a, b = first.training_fingerprint, second.training_fingerprint
    return agreement(a, b) if a and b else 1.0


def reproduces(copy: Manifest, release: Manifest) -> bool:
    """Whether a build has a release's rows, as closely as another CPU would give them."""
    shares = agreement(copy.fingerprint, release.fingerprint), training_agreement(copy, release)
    sizes = [{name: split.rows for name, split in m.splits.items()} for m in (copy, release)]
    return min(shares) >= AGREEING_SHARE and sizes[0] == sizes[1]
