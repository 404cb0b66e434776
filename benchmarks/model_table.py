"""Rewrites the docs' table of device models from the code: `python -m benchmarks.model_table`."""

import re
from pathlib import Path

from tsabench_hub.dynamics.devices.library import known_models

PAGE = Path(__file__).parents[1] / "docs" / "models.md"
_HEADER = "| Model | What it is | Checked against |\n|---|---|---|\n"


def with_current_table(page: str) -> str:
    """The page, with a row for each model."""
    rows = "".join(
        f"| {name} | {str(model.__doc__).splitlines()[0].rstrip('.')} | {model.checked_against} |\n"
        for name, model in known_models().items()
    )
    before, after = re.split(re.escape(_HEADER) + r"(?:\|.*\n)*", page)
    return before + _HEADER + rows + after


if __name__ == "__main__":
    PAGE.write_text(with_current_table(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
