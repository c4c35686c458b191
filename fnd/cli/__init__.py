"""The `fnd` and `lightning` commands. A command's file is imported only when it runs, since Lightning takes
seconds to load."""

import gc
import logging
import os
import signal
import sys
from importlib import import_module

from fnd import __version__
from fnd.errors import FndError, unknown
from fnd.startup import collector_paused

COMMANDS = {
    "fit": "Train a detector, after a search if the config has one.",
    "test": "Score a checkpoint on its test split, or on another labelled file.",
    "predict": "Judge a text, or every row of a file.",
    "calibrate": "Fit the probabilities to another labelled file, or choose the threshold.",
    "explain": "Show which words moved a verdict.",
    "serve": "Answer HTTP requests with a checkpoint.",
    "export": "Write a checkpoint as ONNX.",
    "audit": "Tell whether a corpus can be trusted.",
    "compare": "Train and test detectors x searches x corpora x seeds.",
    "report": "Write the report of a run or a comparison again.",
    "robustness": "Measure accuracy under attacks and everyday edits.",
    "list": "Show the detectors, corpora, algorithms and configs.",
}
HELP = "\n".join(
    [
        "usage: fnd COMMAND [options]\n\nFake-news detection on PyTorch Lightning.\n\ncommands:",
        *(f"  {name:12}{summary}" for name, summary in COMMANDS.items()),
        "\nexample:\n  fnd fit --model TfidfLinear --data Files --data.path news.csv --run_dir runs/mine",
        "\n`fnd COMMAND --help` lists a command's options. `lightning` is the same program.",
    ]
)


def main(argv: list[str] | None = None) -> int:
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("-h", "--help", "--version"):
        print(__version__ if command == "--version" else HELP)
        return 0
    try:
        if command not in COMMANDS:
            raise unknown("command", command, COMMANDS)
        with collector_paused():
            module = import_module(f"fnd.cli.{command}")
            if argv is None:  # the process is the command's own, so what was imported lasts until it ends
                gc.freeze()
        for name in ("lightning.pytorch", "lightning.fabric"):
            logging.getLogger(name).setLevel(logging.WARNING)
        module.main(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (FndError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
