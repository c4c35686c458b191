"""What the example detectors of docs/adding.md do. tests/docs runs the manual's other examples."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from fnd import load
from fnd.errors import FndError
from fnd.evaluation import check_detector

ROOT = Path(__file__).parents[2]


def blocks(page, heading, language):
    section = (ROOT / page).read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


@pytest.fixture
def own_file(fnd):
    """Save a section's first example in the working folder, as a user would."""

    def save(heading, name):
        code = blocks("docs/adding.md", heading, "python")[0]
        assert code == (ROOT / "examples" / f"{name}.py").read_text()
        assert len(code.splitlines()) <= 25
        Path(f"{name}.py").write_text(code)

    yield save
    for name in ("trigrams", "shares"):
        sys.modules.pop(name, None)


def test_a_detector_in_the_users_file_works_in_every_command(fnd, own_file):
    own_file("A first detector", "trigrams")
    Path("rivals.yaml").write_text(blocks("docs/adding.md", "Running it", "yaml")[0])
    lines = blocks("docs/adding.md", "Running it", "sh")[0].splitlines()
    _, tested, predicted, _, compared = (fnd(*shlex.split(line)[1:]) for line in lines)
    assert tested.json()["accuracy"] > 0.8
    assert ",fake," in predicted.out.splitlines()[1]
    assert {32, 64, 128} == set(pd.read_csv("runs/tuned/trials.csv").query("state != 'failed'")["filters"])
    assert "Trigrams" in compared.out


@pytest.fixture
def shares(fnd, own_file, news):
    """Runs a command on the second example, trained on rows whose `shares` go with the label."""
    own_file("An extra column and an auxiliary loss", "shares")
    news.assign(shares=(news["label"] == "fake") * 900 + news.index).to_csv("news.csv", index=False)
    Path("new.csv").write_text("text,Shares,label\nIt rained.,0,real\nIt rained!,5000,fake\nIt did.,,real\n")
    Path("bare.csv").write_text("text,label\nIt rained.,real\n")
    fnd(
        "fit --model shares.Shares --data Files --data.path news.csv --model.batch_size 8 --run_dir a "
        "--model.embedding_size 8 --trainer.max_epochs 5 --config configs/search/hoa.yaml "
        "--trainer.callbacks.workers 0"
    )
    return lambda command, **more: fnd(f"{command} --ckpt_path a/best.ckpt --model shares.Shares", **more)


def test_an_extra_column_reaches_the_network_on_every_route(shares):
    assert shares("test").json()["accuracy"] > 0.8
    shares("predict --input new.csv --output judged.csv")
    judged, detector = pd.read_csv("judged.csv"), load("a/best.ckpt")
    table = pd.DataFrame({"text": judged["text"], "shares": [0, 5000, None]})
    np.testing.assert_allclose(detector.predict(table), judged["p_fake"], atol=1e-6)
    assert len(set(detector.predict(table.assign(text="It rained.")))) == 3

    for command in ("predict --text x", "predict --input bare.csv", "test --input bare.csv"):
        assert "reads the column 'shares'" in shares(command, status=2).err
    with pytest.raises(FndError, match="reads the column 'shares'"):
        detector.predict(["It rained."])
    check_detector(type(detector), embedding_size=8, lr=0.02, max_epochs=3)
    expected = log_loss(judged["label"] == "fake", judged["p_fake"])
    assert shares("test --input new.csv").json()["loss"] == pytest.approx(expected, abs=1e-4)
