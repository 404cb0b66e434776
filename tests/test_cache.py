import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tsabench_hub.support import cache


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("TSABENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_writes", itertools.count())
    return tmp_path


@pytest.mark.parametrize(("limit", "most"), [("MOST_FILES", 3), ("MOST_BYTES", 3500)])
def test_the_least_recently_used_code_goes_first_and_nothing_else(root, monkeypatch, limit, most):
    old, own = root / f"compiled-{16 * '0'}", cache.cache_folder()
    paths = [own / "a.nbc", old / "b.o", old / "c.nbc", own / "d.o", own / "e.o", own / "f.o"]
    others = [root / "grids" / "g.o", root / "compiled-by-me" / "h.o", own / "notes.txt"]
    for k, path in enumerate([*others, *paths]):
        cache.write_cached(path, bytes(1000))
        os.utime(path, (k, k))
    assert cache.read_cached(paths[0]) == bytes(1000)
    monkeypatch.setattr(cache, limit, most)
    cache.trim_cache()
    assert set(root.rglob("*.*")) == {*others, paths[0], *paths[-2:]}
    assert not old.exists()


def test_writers_side_by_side_keep_it_bounded_and_never_read_a_wrong_file(root, monkeypatch):
    monkeypatch.setattr(cache, "MOST_FILES", 10)

    def use(k):
        path = cache.cache_folder() / f"{k % 70}.o"
        cache.write_cached(path, path.name.encode())
        return cache.read_cached(path) in (None, path.name.encode())

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(use, range(200)))
    assert 5 <= len(list(root.rglob("*.o"))) <= 30
