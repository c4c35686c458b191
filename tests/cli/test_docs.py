"""The manual's examples, run as written."""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]


def blocks(page, heading, language):
    section = (ROOT / page).read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


def test_your_own_file(fnd, news):
    news[["text"]].to_csv("new.csv", index=False)
    for line in blocks("README.md", "Your own file", "sh")[0].splitlines():
        fnd(*shlex.split(line, comments=True)[1:])
    assert (pd.read_csv("judged.csv")["prediction"] == news["label"]).mean() > 0.9
    exec(blocks("README.md", "Your own file", "python")[0], {})


def test_a_plain_trainer(fnd):
    exec(blocks("docs/runs.md", "In Python", "python")[0], {})
    assert "p_fake" in fnd("predict --ckpt_path news.ckpt --text x").out


def test_a_detector_in_the_users_file_works_in_every_command(fnd):
    Path("trigrams.py").write_text(blocks("docs/detectors.md", "Adding a detector", "python")[0])
    command = (
        "fit --model trigrams.Trigrams --data Files --data.path news.csv --model.batch_size 8 --run_dir a"
    )
    fnd(f"{command} --config configs/search/hoa.yaml --trainer.callbacks.workers 1")
    assert sorted(pd.read_csv("a/trials.csv").query("state != 'failed'")["filters"]) == [32, 64, 128]
    assert fnd("test --ckpt_path a/best.ckpt --config a/config.yaml").json()["accuracy"] > 0.8
    assert "p_fake" in fnd("predict --ckpt_path a/best.ckpt --model trigrams.Trigrams --text x").out
    del sys.modules["trigrams"]
