from collections import defaultdict

import pytest

from tsabench_hub.support import extensions


@pytest.fixture(autouse=True)
def forget(monkeypatch):
    """Calling it is like starting a process that has registered nothing."""

    def start_afresh():
        monkeypatch.setattr(extensions, "_registered", defaultdict(dict))

    start_afresh()
    return start_afresh
