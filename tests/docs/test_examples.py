"""Every example of the manual, in the order of its page."""

import ast
import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from fnd.errors import FndError
from fnd.evaluation.compare import Design
from fnd.evaluation.compare.grid import Grid
from tests.docs.commands import check_fit, run_script
from tests.docs.manual import PAGES, examples

# Arguments that make a Python example quick, by the callable that takes them.
SMALLER = {
    "Trainer": {"max_epochs": 1, "devices": 1, "strategy": "auto", "accelerator": "cpu"},
    "MetaheuristicSearch": {"budget": 1, "workers": 0},
    "CNNBiLSTM": {"embedding_size": 8, "word2vec_epochs": 1},
    "Hardware": {"workers": 0},
    "Design.read": {"only": ["search=none", "seed=0"]},
}


def run_python(code, names):
    tree = ast.parse(code)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        smaller = SMALLER.get(ast.unparse(call.func), {})
        call.keywords = [each for each in call.keywords if each.arg not in smaller]
        call.keywords += ast.parse(f"f(**{smaller})", mode="eval").body.keywords if smaller else []
    exec(ast.unparse(tree), names)


def check_yaml(code):
    Path("example.yaml").write_text(code, encoding="utf-8")
    config = yaml.safe_load(code)
    if "detectors" in config:
        Grid(Design.read("example.yaml"))
    else:
        check_fit({"model": "CNNBiLSTM", "data": "Files"} | config)


def run(blocks, trained):
    for _, code in blocks:  # a page may show a file after the command that reads it
        if named := re.match(r"# (\w+\.(?:py|yaml))\n", code):
            Path(named[1]).write_text(code, encoding="utf-8")
    names = {"__name__": "example"}
    for language, code in blocks:
        assert language in ("sh", "python", "yaml", "json", "text"), f"Name the language of:\n{code}"
        for step in re.split(r"(?<!\\)\n", code) if language == "sh" else [code]:
            _provide_runs(step, trained)
            if language == "sh":
                run_script(step)
            elif language == "python":
                run_python(step, names)
            elif language == "yaml":
                check_yaml(step)
            elif language == "json":
                json.loads(step)


def _provide_runs(code, trained):
    """The shared run stands in for one that another page trains, or that is too costly to train."""
    for folder in re.findall(r"([\w/-]+)/(?:best\.ckpt|config\.yaml)", code):
        if not Path(folder).exists():
            shutil.copytree(trained, folder)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_examples_run(page, workspace, trained):
    run(examples(page), trained)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("sh", "fnd fit --model BERT --data Weibo21 --model.trained_layer 2"),
        ("sh", "fnd serve --ckpt_path RUN/best.ckpt --prot 80"),
        ("sh", "fnd compare --config configs/compare/rivals.yaml --only SMV"),
        ("sh", "make demos"),
        ("sh", "pip install '.[server]'"),
        ("python", "from lightning.pytorch import Trainer\nTrainer(epochs=2)"),
        ("yaml", "detectors: [TfidfLinar]\ncorpora: [Weibo21]"),
        ("", "fnd list"),
    ],
)
def test_a_wrong_example_fails(language, code, workspace, trained):
    with pytest.raises((AssertionError, FndError, TypeError)):
        run([(language, code)], trained)
