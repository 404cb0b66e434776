"""Runs a study, and writes its figure, table and findings, and the page of all that have run."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tsabench_hub.studies.catalogue import STUDIES, study_function
from tsabench_hub.studies.findings import Finding
from tsabench_hub.studies.lab import Lab
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import replacing, write_text
from tsabench_hub.support.interruption import temporary_folder
from tsabench_hub.support.ownership import check_own, marked
from tsabench_hub.support.templates import templates
from tsabench_hub.support.validation import parse_file, validate
from tsabench_hub.userdata.writer import write_csv

PAGE, _TITLE = "README.md", "# The papers' claims"
_KINDS = ("png", "csv", "json")


class Report(BaseModel):
    """What is kept of a study, beside its figure and its table."""

    size: str
    method: str
    findings: list[Finding]


def claim_folder(names: Sequence[str], folder: Path) -> None:
    """Refuse a folder in which those studies would replace anything but their earlier files."""
    check_own(page := folder / PAGE, marked(_TITLE))
    for path in (folder / f"{name}.{kind}" for name in names for kind in _KINDS):
        check_own(path, lambda path: _earlier_report(path.stem, folder))
    write_text(page, render_page(folder))  # A folder that cannot be written fails now, not later.


def run_study(name: str, lab: Lab, folder: Path) -> dict[str, Any]:
    """Write NAME.png, NAME.csv and NAME.json into `folder`, and bring its page up to date."""
    paths = {kind: folder / f"{name}.{kind}" for kind in _KINDS}
    with temporary_folder() as drawn:
        outcome = study_function(name)(lab, drawn / "figure.png")
        # The report comes first, since it marks the other two files as this study's.
        report = Report(size=lab.size.name, method=outcome.method, findings=outcome.findings)
        write_text(paths["json"], report.model_dump_json(indent=1) + "\n")
        with replacing(paths["png"]) as side:
            shutil.copyfile(drawn / "figure.png", side)
    columns = {key: [row[key] for row in outcome.table] for key in outcome.table[0]}
    write_csv(paths["csv"], {key: list(map(_rounded, values)) for key, values in columns.items()})
    write_text(folder / PAGE, render_page(folder))
    found = [asdict(finding) for finding in outcome.findings]
    return {"name": name, "figure": paths["png"], "table": paths["csv"], "findings": found}


def render_page(folder: Path) -> str:
    """One page of the studies whose findings are in `folder`."""
    reports = {name: found for name in STUDIES if (found := _earlier_report(name, folder))}
    page = templates("tsabench_hub.studies").get_template("page.md")
    return page.render(title=_TITLE, studies=STUDIES, reports=reports)


def _earlier_report(name: str, folder: Path) -> Report | None:
    path = folder / f"{name}.json"
    try:
        return validate(Report, parse_file(path, 1), path)
    except TsabenchError:  # There is no such file, or it is someone else's.
        return None


def _rounded(value: Any) -> Any:
    return round(value, 6) if isinstance(value, float) else value
