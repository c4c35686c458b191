import logging
import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(
    OMP_NUM_THREADS="1",
    WANDB_MODE="offline",
    WANDB_ERROR_REPORTING="false",
    RAY_USAGE_STATS_ENABLED="0",
)
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["FND_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def notices_reach_caplog(monkeypatch):
    monkeypatch.setattr(logging.getLogger("fnd"), "propagate", True)


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora that `FND_DATA` names. Tests that need it skip without it."""
    if not os.environ.get("FND_DATA"):
        pytest.skip("set FND_DATA to a folder of real corpora")
    return Path(os.environ["FND_DATA"])
