"""Runs the `python` and `sh` examples of the README and the docs. Other blocks are not run."""

import re
import shlex
from collections import defaultdict

import pytest
from support import ROOT, cli

from benchmarks.model_table import PAGE, with_current_table
from tsabench_hub.support import extensions

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, mini, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(extensions, "_registered", defaultdict(dict))
    text, names = page.read_text(encoding="utf-8"), {}
    for language, file, code in BLOCK.findall(text):
        if file:
            (tmp_path / file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                done = cli(*arguments)
                assert (program, done.exit_code) == ("tsabench", 0), done.output
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_table_of_models_is_what_the_code_says():
    page = PAGE.read_text(encoding="utf-8")
    assert with_current_table(page) == page
