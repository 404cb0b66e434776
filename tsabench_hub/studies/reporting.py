"""Runs a study, and writes its figure, table and findings, and the page of all that have run."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from tsabench_hub.studies.catalogue import STUDIES, study_function
from tsabench_hub.studies.findings import Finding
from tsabench_hub.studies.lab import Lab
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import write_text
from tsabench_hub.support.templates import templates
from tsabench_hub.support.validation import parse_file, validate
from tsabench_hub.userdata.writer import write_csv

PAGE, _TITLE = "README.md", "# The papers' claims"


class Report(BaseModel):
    """What is kept of a study, beside its figure and its table."""

    size: str
    method: str
    findings: list[Finding]


def run_study(name: str, lab: Lab, folder: Path) -> dict[str, Any]:
    """Write NAME.png, NAME.csv and NAME.json into `folder`, and bring its page up to date."""
    page = folder / PAGE
    if page.is_file() and not page.read_bytes().startswith(_TITLE.encode()):
        raise TsabenchError(f"{page} is another page. Choose another folder with --out.")
    write_text(page, render_page(folder))  # A folder that cannot be written fails now, not later.
    paths = {kind: folder / f"{name}.{kind}" for kind in ("png", "csv", "json")}
    outcome = study_function(name)(lab, paths["png"])
    columns = {key: [row[key] for row in outcome.table] for key in outcome.table[0]}
    write_csv(paths["csv"], {key: list(map(_rounded, values)) for key, values in columns.items()})
    report = Report(size=lab.size.name, method=outcome.method, findings=outcome.findings)
    write_text(paths["json"], report.model_dump_json(indent=1) + "\n")
    write_text(page, render_page(folder))
    found = [asdict(finding) for finding in outcome.findings]
    return {"name": name, "figure": paths["png"], "table": paths["csv"], "findings": found}


def render_page(folder: Path) -> str:
    """One page of the studies whose findings are in `folder`."""
    files = {name: folder / f"{name}.json" for name in STUDIES}
    reports = {n: validate(Report, parse_file(f, 1), f) for n, f in files.items() if f.is_file()}
    page = templates("tsabench_hub.studies").get_template("page.md")
    return page.render(title=_TITLE, studies=STUDIES, reports=reports)


def _rounded(value: Any) -> Any:
    return round(value, 6) if isinstance(value, float) else value
