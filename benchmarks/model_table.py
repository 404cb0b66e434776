"""Rewrites the docs' tables of device models from the code: `python -m benchmarks.model_table`."""

import re
from collections import defaultdict
from pathlib import Path

from tsabench_hub.dynamics.devices.library import known_models
from tsabench_hub.dynamics.devices.parameters import Parameter, parameters_of

PAGE = Path(__file__).parents[1] / "docs" / "models.md"
REFERENCE = PAGE.with_name("model-parameters.md")
_HEADER = "| Model | What it is | Checked against |\n|---|---|---|\n"
_INTRODUCTION = """# Model parameters

These are the values of each [device model](models.md)'s dyr record, in order.
`pu` is per unit on the generator's MBASE, or a motor's base.
`python -m benchmarks.model_table` writes this page.
"""


def with_current_table(page: str) -> str:
    """The page, with a row for each model."""
    names = defaultdict(list)
    for name, model in known_models().items():
        names[model].append(name)
    rows = "".join(
        f"| {', '.join(called)} | {str(model.__doc__).splitlines()[0].rstrip('.')} "
        f"| {model.checked_against} |\n"
        for model, called in names.items()
    )
    before, after = re.split(re.escape(_HEADER) + r"(?:\|.*\n)*", page)
    return before + _HEADER + rows + after


def reference_page() -> str:
    """A table of parameters for each group of models that share them."""
    groups: dict[tuple[Parameter, ...], list[str]] = defaultdict(list)
    for name, model in known_models().items():
        groups[tuple(parameters_of(model))].append(name)
    page = _INTRODUCTION
    for parameters, names in groups.items():
        page += f"\n## {', '.join(names)}\n\n| | Name | Unit | Meaning |\n|--:|---|---|---|\n"
        for position, each in enumerate(parameters, 1):
            meaning = each.meaning + "; above zero" * each.positive
            page += f"| {position} | `{each.name}` | {each.unit} | {meaning} |\n"
    return page


if __name__ == "__main__":
    PAGE.write_text(with_current_table(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    REFERENCE.write_text(reference_page(), encoding="utf-8")
