import numpy as np
import pandas as pd
import pytest

from fnd.evaluation.pages import Chart

HOSTILE = "<script>console.log(1)</script><img src=x> &amp; 谣言"
DOMAINS = ["社会生活", "$\\bad{ and $", "_<b>health</b>"]


@pytest.fixture(scope="module", autouse=True)
def reports_are_on():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FND_REPORT", "1")
        yield


@pytest.fixture(scope="session")
def noisy(tmp_path_factory):
    """A file whose words lean towards the label, with markup in every text and some near-duplicates."""
    rng = np.random.default_rng(0)
    labels = (rng.random(160) < 0.4).astype(int)
    words = [[f"w{number}" for number in rng.integers(6 * label, 18 + 6 * label, 6)] for label in labels]
    table = pd.DataFrame({"text": [" ".join(each) for each in words], "label": labels})
    table["text"] += [" " + " ".join(rng.bytes(4).hex() for _ in range(6)) for _ in labels]
    table = pd.concat([table, table[:30].assign(text=table["text"][:30] + " too")], ignore_index=True)
    table["text"] = HOSTILE + " " + table["text"]
    table["label"], table["domain"] = (
        table["label"].map({0: "real", 1: "fake"}),
        np.resize(DOMAINS, len(table)),
    )
    table.to_csv(path := tmp_path_factory.mktemp("noisy") / "noisy.csv", index=False)
    return path


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are still built, but not turned into images, which takes most of a small report's time."""
    monkeypatch.setattr(Chart, "svg", b"")
