"""Records the golden rows: `python tests/golden/recorder.py [NAME]...`, by default of all datasets.

They are a small build of each catalogue recipe, with its own seed, splits and configs. Only the
package's public names are used, so any release can record them.
"""

import json
import re
import sys
import tempfile
from importlib import resources
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import tsabench_hub as tsa

# Of the training split, which needs both classes, and of each other split.
ROWS = (24, 8)
FEWER_ROWS = {"sssa-saudi225": (24, 4), "tsa-activsg500": (8, 4), "tsa-wecc240": (8, 4)}
VALUES_OF_X = 6


def recipes():
    found = sorted(Path(str(resources.files("tsabench_cards"))).glob("*/recipe.toml"))
    return {path.parent.name: path.read_text(encoding="utf-8") for path in found}


def golden_path(name):
    return Path(__file__).with_name(f"{name}.json")


def small_build(name, folder):
    """The folder of a dataset with the first rows of each of that recipe's splits."""
    text = recipes()[name].replace(f'name = "{name}"', f'name = "golden-{name}"', 1)
    training_rows, other_rows = FEWER_ROWS.get(name, ROWS)
    text = re.sub(r"(?m)^(\w+ = \{ rows = )\d+", rf"\g<1>{other_rows}", text)
    text = re.sub(r"(?m)^(train = \{ rows = )\d+", rf"\g<1>{training_rows}", text)
    text = re.sub(r"\[annotations\][^\[]*", "", text)
    text += "\n[annotations]\nprobes = 2\nepoch = 3\nearly_epoch = 1\n"
    (folder / "recipe.toml").write_text(text, encoding="utf-8")
    return tsa.build(folder / "recipe.toml", store=folder / "store", workers=1)


def columns_of(dataset):
    """Every column of every split, by "SPLIT COLUMN". What configs share is given once."""
    found = {}
    for config, about in json.loads((dataset / "manifest.json").read_text())["configs"].items():
        for split, files in about["files"].items():
            table = pq.read_table([dataset / file for file in files])
            found[f"{config} types"] = [f"{field.name}: {field.type}" for field in table.schema]
            found[f"{config} shape"] = about["shape"]
            for name in table.column_names:
                values = table[name].to_pylist()
                if name == "x":
                    found |= {f"{split} x {config} {k}": v for k, v in _summary(values).items()}
                    continue
                values = [_rounded(value) for value in values]
                if found.setdefault(f"{split} {name}", values) != values:
                    found[f"{split} {name} {config}"] = values
    return dict(sorted(found.items()))


def _summary(rows):
    """Some of each row's values, and three sums over all. The last also sees their order."""
    x = np.array(rows).reshape(len(rows), -1)
    picks = np.arange(len(x) * VALUES_OF_X).reshape(len(x), -1) * 7919 % x.shape[1]
    weights = np.cos(np.arange(x.shape[1]) ** 2.0)
    parts = {
        "values": np.take_along_axis(x, picks, axis=1).ravel(),
        "mean": x.mean(axis=1),
        "rms": np.sqrt((x**2).mean(axis=1)),
        "projection": x @ weights / np.linalg.norm(weights),
    }
    return {name: [_rounded(v) for v in values.tolist()] for name, values in parts.items()}


def _rounded(value):
    if not isinstance(value, float):
        return value
    return float(f"{value:.7g}") if np.isfinite(value) else str(value)


def record(name):
    with tempfile.TemporaryDirectory() as folder:
        columns = columns_of(small_build(name, Path(folder)))
    lines = (f"{json.dumps(key)}: {json.dumps(values)}" for key, values in columns.items())
    golden_path(name).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(recipes()):
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. Choose from: {', '.join(recipes())}.")
    for each in sys.argv[1:] or recipes():
        record(each)
