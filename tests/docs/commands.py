"""Running a shell example in this process. A costly command stops once its arguments are checked."""

import gzip
import io
import json
import re
import shlex
import tomllib
from contextlib import ExitStack, suppress
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from fnd.cli import main
from fnd.data import Files
from fnd.evaluation.audit import audit
from fnd.evaluation.compare.spaces import check_search
from fnd.models.estimator import TfidfEstimator
from fnd.runs.config import RunConfig
from tests.docs.manual import ROOT, text

NOT_OURS = {"cd", "export", "git", "source", "wandb"}
NEED_A_TRANSFORMER = {"--int8", "--image", "--image_column", "--summary"}


class Checked(Exception):
    """Ends a command before its work."""


def run_script(code):
    for line in code.replace("\\\n", " ").splitlines():
        words, piped = [], b""
        for word in [*shlex.split(line, comments=True), "&&"]:
            if word == "|":
                assert words[0] == "zcat", line
                words, piped = [], gzip.decompress(Path(words[1]).read_bytes())
            elif word == "&&":
                with patch("sys.stdin", io.TextIOWrapper(io.BytesIO(piped))):
                    run_command(words)
                words = []
            elif words or not re.match("[A-Z_]+=", word):
                words.append(word)


def run_command(words):
    if not words:
        return
    program, arguments = Path(words[0]).name, words[1:]
    if program in ("fnd", "lightning"):
        run_fnd(arguments)
    elif program == "make":
        assert set(arguments) <= set(re.findall(r"^([\w-]+):", text("Makefile"), re.MULTILINE))
    elif program == "pip":
        extras = tomllib.loads(text("pyproject.toml"))["project"]["optional-dependencies"]
        for named in re.findall(r"\[(.*?)\]", " ".join(arguments)):
            assert set(named.split(",")) <= set(extras)
    elif program == "pytest":
        assert (ROOT / arguments[-1]).exists()
    elif program in ("python", "python3"):
        assert arguments[0] == "-m"
        assert arguments[1] == "venv" or (ROOT / f"{arguments[1].replace('.', '/')}.py").is_file()
    elif program == "curl":  # the server's own tests send it
        json.loads(arguments[arguments.index("-d") + 1])
    else:
        assert program in NOT_OURS, f"Say in {__name__} how to check {program}."


def run_fnd(arguments):
    stops = {"fnd.cli.serve.reserved": _stop, "fnd.cli.compare.conduct": _stop}
    stops |= {"fnd.runs.fitting.RunConfig": _quick_config, "fnd.cli.audit.audit": _audit_own_files}
    if NEED_A_TRANSFORMER & set(arguments):
        stops["fnd.load"] = _stop
    with ExitStack() as stack, suppress(Checked):
        for name, stand_in in stops.items():
            stack.enter_context(patch(name, stand_in))
        try:
            status = main(arguments)
        except SystemExit as exit:  # argparse's, after help or a mistake
            status = exit.code
        assert status == 0, shlex.join(arguments)
        for flag, value in pairwise(arguments):
            assert flag != "--output" or Path(value).stat().st_size


def check_fit(arguments):
    config = RunConfig(arguments)
    if config.search:
        check_search(config.search, config.model)
    return config


def _quick_config(arguments):
    """Only TF-IDF on a user's file is trained."""
    config = check_fit(arguments)
    members = getattr(config.model, "members", [config.model])
    linear = all(isinstance(member, TfidfEstimator) for member in members)
    if (
        config.search
        or config.config.trainer.logger
        or not linear
        or not isinstance(config.datamodule, Files)
    ):
        raise Checked
    return config


def _audit_own_files(corpus):
    return audit(corpus) if isinstance(corpus, Files) else _stop()


def _stop(*_, **__):
    raise Checked
