"""Datasets whose grid files are fetched by hash, or taken from the user's folder."""

import functools
import http.server
import shutil
import threading

import pytest
from support import SPARE, write_recipe

import tsabench_hub as tsa
from tsabench_hub.registry.build.plan import Plan
from tsabench_hub.support.files import sha256


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder with wscc9's files behind a local server, and a recipe that names them."""
    grid, folder = tsa.load_grid("wscc9"), tmp_path / "served"
    folder.mkdir()
    raw, dyr = (
        shutil.copy(grid.raw, folder / "my grid.raw"),
        shutil.copy(grid.dyr, folder / "g.dyr"),
    )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    monkeypatch.setattr("tsabench_hub.generate.source.cache_root", lambda: tmp_path / "cache")
    monkeypatch.delenv("TSABENCH_GRIDS", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        source = (
            f'raw = "my grid.raw"\ndyr = "g.dyr"\n[grid.download]\n'
            f'url = "http://127.0.0.1:{server.server_port}/"\n'
            f'raw_sha256 = "{sha256(raw)}"\ndyr_sha256 = "{sha256(dyr)}"'
        )
        yield folder, write_recipe(tmp_path, ('name = "wscc9"', source), text=SPARE)
        server.shutdown()


def test_files_are_fetched_once_and_a_damaged_copy_again(served):
    folder, recipe = served
    cached = Plan.read(recipe).grids[""].raw
    cached.write_text("damaged")
    assert Plan.read(recipe).grids[""].raw.read_bytes() == (folder / "my grid.raw").read_bytes()
    shutil.rmtree(folder)
    assert len(Plan.read(recipe).grids[""].buses.number) == 9


def test_other_bytes_are_refused_from_a_server_and_from_a_folder(served):
    folder, recipe = served
    (folder / "g.dyr").write_text("1 'GENCLS' 1 3 0 /")
    with pytest.raises(tsa.TsabenchError, match=r"g.dyr \(it has another SHA-256\).*--grids"):
        Plan.read(recipe)
    with pytest.raises(tsa.TsabenchError, match=r"g\.dyr has another SHA-256"):
        Plan.read(recipe, folder)
    (folder / "g.dyr").unlink()
    with pytest.raises(tsa.TsabenchError, match="cannot fetch"):
        Plan.read(recipe)
