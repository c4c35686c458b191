"""Finding configs, and reading the command lines that name a corpus or a checkpoint."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import jsonargparse
import yaml

import fnd
from fnd.data import Corpus
from fnd.errors import FndError
from fnd.models import Detector
from fnd.runs.mistakes import short_errors

_PACKAGE = Path(fnd.__file__).parent
BACKBONES = ("backbone", "vision_backbone")
INT8_COMMANDS = ("predict", "test", "serve")
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def config_path(name: str) -> Path:
    """A user's file, or else the shipped config of that name, so that `configs/...` works in any folder."""
    for path in (Path(name).expanduser(), *([CONFIGS.parent / name] if name.startswith("configs/") else [])):
        if path.exists() and not path.is_dir():
            return path
    raise FndError(f"There is no config file {name}. `fnd list` shows those that come with fnd.")


def read_config(name: str) -> dict[str, Any]:
    try:
        config = yaml.safe_load(config_path(name).read_bytes())
    except yaml.YAMLError as error:
        raise FndError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(config, dict):
        raise FndError(f"{name} is no config. For a table, use `--data Files --data.path {name}`.")
    return config


def split_configs(argv: Sequence[str]) -> Iterator[tuple[bool, str]]:
    """Each word with False, but each `--config FILE` as its file with True."""
    words = iter(argv)
    for word in words:
        flag, _, value = word.partition("=")
        yield (True, value or next(words, "")) if flag in ("--config", "-c") else (False, word)


def find_users_modules() -> None:
    """Let `--model my_file.MyNet` import from the working folder, after the installed packages."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def corpus_parser(**settings: Any) -> jsonargparse.ArgumentParser:
    parser = jsonargparse.ArgumentParser(exit_on_error=False, allow_abbrev=False, **settings)
    parser.add_subclass_arguments(Corpus, "data", required=True)
    return parser


def data_sections(argv: Sequence[str]) -> list[str]:
    """The words with each config replaced by its `data` section, so that later ones override it."""
    words = []
    for is_config, word in split_configs(argv):
        if not is_config:
            words.append(word)
        elif section := read_config(word).get("data"):
            words.append(
                f"--data={section if isinstance(section, str) else json.dumps(section, default=str)}"
            )
    return words


def corpus_from(argv: Sequence[str]) -> Corpus:
    """The corpus that `--config` and `--data...` arguments describe."""
    parser = corpus_parser()
    with short_errors():
        return parser.instantiate(parser.parse_args(data_sections(argv))).data


class CheckpointParser(argparse.ArgumentParser):
    """For the commands that start from a checkpoint. Texts stay as typed: nothing is read as YAML."""

    def __init__(self, command: str, description: str) -> None:
        super().__init__(prog=f"fnd {command}", description=description, allow_abbrev=False)
        self.add_argument("--ckpt_path", required=True, help="The checkpoint, such as RUN/best.ckpt.")
        self.add_argument("-c", "--config", action="append", default=[], help="The run's config.yaml.")
        self.add_argument(
            "--model", help="Your own detector's class, as MODULE.CLASS, unless --config names it."
        )
        for flag in BACKBONES:
            self.add_argument(f"--{flag}", help=f"Where the checkpoint's {flag} folder is, if it has moved.")
        self.set_defaults(int8=False)
        if command in INT8_COMMANDS:
            self.add_argument(
                "--int8",
                action="store_true",
                help="Run BERT or RoBERTa faster on a CPU. Scores move a little.",
            )

    def detector(self, options: argparse.Namespace) -> Detector:
        """The checkpoint's detector, after importing any class that the user named."""
        sections = [read_config(path).get("model") for path in options.config]
        named = [path for each in (*sections, options.model) for path in _class_paths(each)]
        if options.config or options.model:
            find_users_modules()
        for path in named:
            if module := path.rpartition(".")[0]:
                try:
                    import_module(module)
                except ImportError as error:
                    raise FndError(
                        f"Cannot import {path}: {error}. Run from the folder that holds it."
                    ) from error
        moved = {name: folder for name in BACKBONES if (folder := getattr(options, name))}
        return fnd.load(options.ckpt_path, int8=options.int8, **moved)


def _class_paths(model: Any) -> Iterator[str]:
    """The class of a config's `model`, and those of an ensemble's members."""
    if isinstance(model, dict):
        yield from _class_paths(model.get("class_path"))
        for member in (model.get("init_args") or {}).get("members") or ():
            yield from _class_paths(member)
    elif isinstance(model, str):
        yield model
