import pandas as pd
import pytest
from support import rows_of


@pytest.fixture(scope="session")
def truth(tiny):
    """Every test row of the tiny dataset."""
    splits = sorted({path.name.partition("-")[0] for path in tiny.glob("data/snapshot/test*")})
    return pd.concat(
        [rows_of(tiny, split).assign(split=split) for split in splits], ignore_index=True
    )


@pytest.fixture
def predictions(truth):
    """A rule on the clearing time, which is right more often than not."""
    margin = 0.3 - truth["clearing_time_s"]
    return pd.DataFrame(
        {"id": truth["id"], "p_unstable": (0.5 - margin).clip(0, 1), "margin_s": margin}
    )
