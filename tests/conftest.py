import gc
import logging
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(
    OMP_NUM_THREADS="1",
    FND_REPORT="0",  # a test of reports sets it to 1
    WANDB_MODE="offline",
    WANDB_ERROR_REPORTING="false",
    RAY_USAGE_STATS_ENABLED="0",
)
settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

# These start first, so that the processes end together. While the first compiles, the second needs no Numba.
LONG_FILES = ("cli/test_fit", "optim/test_workers", "runs/test_devices", "optim/test_search")


def pytest_collection_modifyitems(items):
    places = {f"tests/{name}.py": place for place, name in enumerate(LONG_FILES)}
    items.sort(key=lambda item: places.get(item.nodeid.partition("::")[0], len(places)))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    from fnd.startup import collector_paused

    with collector_paused():
        collected = yield
        gc.freeze()
    return collected


@pytest.fixture(scope="module", autouse=True)
def short_collections():
    """Later collections skip what this module imported. A search asks for one between trials."""
    yield
    gc.collect()
    gc.freeze()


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


@pytest.fixture(scope="session")
def news():
    """The demo's invented sample, with `text` and `label` (fake or real)."""
    import pandas as pd

    return pd.read_csv(Path(__file__).parent.parent / "examples" / "invented_news.csv")


@pytest.fixture
def train(news):
    """Fit a detector in a plain Trainer that writes nothing, by default on the invented sample."""
    from lightning.pytorch import Trainer, seed_everything

    from fnd.data import Files

    def fit(detector, data=None, seed=0, resume=None, **settings):
        seed_everything(seed, verbose=False)
        off = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
        trainer = Trainer(
            **{"max_epochs": 3, "accelerator": "cpu", "enable_model_summary": False} | off | settings
        )
        trainer.fit(
            detector, datamodule=data or Files(news, split="random", ratios=(2, 1, 1)), ckpt_path=resume
        )
        return trainer

    return fit


@pytest.fixture(scope="module")
def browser():
    """Chromium under Playwright, which can reach 127.0.0.1 alone. Tests that need it skip without it."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install chromium to test the pages")
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    # For one module only, since Playwright keeps an event loop running in this thread.
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield (launched := playwright.chromium.launch(executable_path=chromium, args=flags))
        launched.close()


@pytest.fixture
def visit(browser):
    """Open a page's file, and check that it fetches nothing, runs nothing and shows all its images."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 900}), []
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)

    def open_file(path):
        page.goto(Path(path).absolute().as_uri())
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not faults
        return page

    yield open_file
    page.close()
