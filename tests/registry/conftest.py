import shutil
from types import SimpleNamespace

import pytest
from support import ROOT

SMALL = (ROOT / "tests" / "stored" / "recipe.toml").read_text() + (
    "\n[annotations]\nprobes = 1\nepoch = 1\nearly_epoch = 1\n"
)


@pytest.fixture
def small():
    """The text of a recipe named `stored`, which builds in a second."""
    return SMALL


@pytest.fixture
def old(tmp_path):
    """A copy of the recipe, the store and the results that release 1.0.0 wrote."""
    return shutil.copytree(ROOT / "tests" / "stored", tmp_path / "old")


@pytest.fixture
def cards(tmp_path, monkeypatch):
    """An empty folder that takes the place of the catalogue."""
    folder = tmp_path / "cards"
    folder.mkdir()
    finder = SimpleNamespace(files=lambda package: folder)
    monkeypatch.setattr("tsabench_hub.registry.catalogue.resources", finder)
    return folder
