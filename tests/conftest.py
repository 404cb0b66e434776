import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hub_standin import TOKEN, StandIn
from hypothesis import settings

# Hugging Face reads its settings on import, so that no test can reach the real Hub.
HUB = StandIn()
SCRATCH = Path(tempfile.mkdtemp(prefix="tsabench-tests-"))
# CI builds the mini dataset beforehand, from the wheel and for another CPU.
STORE = Path(os.environ.get("TSABENCH_TEST_STORE", SCRATCH / "store"))
if "PYTEST_XDIST_WORKER" in os.environ:  # Tests build into the store, so each worker has its own.
    if STORE.exists():
        shutil.copytree(STORE, SCRATCH / "store")
    STORE = SCRATCH / "store"
os.environ.update(
    HF_ENDPOINT=HUB.url,
    HF_HOME=str(SCRATCH / "huggingface"),
    HF_TOKEN=TOKEN,
    HF_HUB_DISABLE_XET="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_PROGRESS_BARS="1",
    HF_DATASETS_DISABLE_PROGRESS_BARS="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    TSABENCH_STORE=str(STORE),
    TSABENCH_GRIDS=str(Path(__file__).parents[2] / "shared" / "cases"),  # Never a download.
)
for inherited in ("TSABENCH_NAMESPACE", "HF_HUB_OFFLINE", "HF_HUB_CACHE", "HF_DATASETS_CACHE"):
    os.environ.pop(inherited, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under xdist, a file's tests stay together, and so do all files that need the mini dataset."""
    with_mini = {item.path for item in items if "demo" in item.fixturenames}
    for item in items:
        group = "mini" if item.path in with_mini else f"{item.path.parent.name}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_sessionfinish():
    shutil.rmtree(SCRATCH, ignore_errors=True)


@pytest.fixture
def hub(monkeypatch):
    import datasets
    import huggingface_hub

    monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)
    monkeypatch.setattr("tsabench_hub.registry.hub.client.PAUSES_S", (0, 0))
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)
    HUB.reset()
    shutil.rmtree(huggingface_hub.constants.HF_HUB_CACHE, ignore_errors=True)
    huggingface_hub.HfFileSystem.clear_instance_cache()
    return HUB


@pytest.fixture(scope="session")
def demo():
    """What `tsabench demo` prints. This is the one build of tsa-ieee39-mini."""
    from support import cli_json

    return cli_json("demo")


@pytest.fixture(scope="session")
def mini(demo):
    return Path(demo["dataset"])


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a small TSA dataset with every kind of split and config."""
    from support import write_recipe

    import tsabench_hub as tsa

    return tsa.build(write_recipe(tmp_path_factory.mktemp("tiny")))


@pytest.fixture(scope="session")
def ringing(tmp_path_factory):
    """The folder of sssa-kundur's recipe with few rows."""
    from support import shrunk_recipe

    import tsabench_hub as tsa

    return tsa.build(
        shrunk_recipe("sssa-kundur", "ringing", tmp_path_factory.mktemp("ringing"), 400, 60)
    )
