"""Brings a manifest of format 1, which names its columns without describing them, up to date."""

from typing import Any

from tsabench_hub.generate.schema import CLASSES, Column, Dtype

_TYPES: dict[Dtype, str] = {
    "string": "id group cct_status tripped_branch outaged_branch",
    "class": "label label_prony",
    "bool": "non_monotonic",
    "int64": "fault_bus",
}
_TARGET_TOLERANCES = {
    "label": 0.0,
    "damping_ratio": 1e-4,
    "cct_s": 0.002,
    "cct_status": 0.0,
    "margin_s": 0.002,
}
_MEANING = "See the dataset's card"


def with_descriptions(manifest: dict[str, Any]) -> dict[str, Any]:
    """The manifest's data, with each column described and each config's `x` among its inputs."""
    return manifest | {
        "columns": {name: _column(name) for name in manifest["columns"] if name != "x"},
        "configs": {
            name: {"inputs": {"x": Column("float32", _MEANING, tuple(config["shape"]))}, **config}
            for name, config in manifest["configs"].items()
        },
    }


def _column(name: str) -> Column:
    dtype: Dtype = next((kind for kind in _TYPES if name in _TYPES[kind].split()), "float64")
    return Column(
        dtype,
        _MEANING,
        tolerance=_TARGET_TOLERANCES.get(name, 1e-4),
        is_target=name in _TARGET_TOLERANCES,
        classes=CLASSES if dtype == "class" else (),
    )
