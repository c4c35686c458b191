"""`fnd audit`: tell whether a corpus can be trusted."""

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import yaml
from jsonargparse import ArgumentParser

from fnd import data
from fnd.data import Corpus
from fnd.errors import FndError, unknown
from fnd.evaluation.audit import audit, render
from fnd.storage import atomic


def main(argv: list[str]) -> None:
    parser = ArgumentParser(
        prog="fnd audit",
        description="Report a corpus's balance, unusable rows, overlap between splits and shortcuts.",
    )
    parser.add_argument(
        "--config", help="A YAML file whose `data` section is read, such as a run's config.yaml."
    )
    parser.add_subclass_arguments(Corpus, "data", required=True)
    parser.add_argument("--output", type=Path | None, help="Also write the result to this JSON file.")
    words = list(_with_configs_inline(argv))
    _check_corpus_name(words)
    arguments = parser.parse_args(words)
    output = arguments.output and arguments.output.expanduser()
    if output and (output.suffix.lower() != ".json" or output.is_dir()):
        raise FndError(f"`--output` takes a JSON file, such as audit.json; got {output}.")
    if output and output.exists() and not _is_audit(output):
        raise FndError(f"{output} exists and is no audit. Give `--output` another name.")

    result = audit(parser.instantiate(arguments).data)
    print(render(result))
    if output:
        with atomic(output) as scratch:
            scratch.write_text(json.dumps(result, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _check_corpus_name(words: list[str]) -> None:
    """jsonargparse answers a mistyped class name with a page about import paths."""
    known = [
        name for name, kind in vars(data).items() if isinstance(kind, type) and Corpus in kind.__mro__[1:]
    ]
    for flag, name in pairwise(part for word in words for part in word.split("=", 1)):
        if flag == "--data" and name.isidentifier() and name not in known:
            raise unknown("corpus", name, known)


def _is_audit(path: Path) -> bool:
    """Whether a file may be replaced. The corpus itself can be a JSON file, one typo away."""
    with path.open("rb") as file:
        head = file.read(64)
    return not head or head.split()[:2] == [b"{", b'"corpus":']


def _with_configs_inline(argv: list[str]) -> Iterator[str]:
    """Replace each `--config FILE` by the file's `data` section, so that later arguments override it."""
    words = iter(argv)
    for word in words:
        flag, _, value = word.partition("=")
        if flag != "--config":
            yield word
            continue
        path = Path(value or next(words, "")).expanduser()
        try:
            config = yaml.safe_load(path.read_bytes())
        except (OSError, yaml.YAMLError) as error:
            raise FndError(f"Cannot read the config {path}: {error}") from error
        if not isinstance(config, dict):
            raise FndError(f"{path} is no config. For a table, use `--data Files --data.path {path}`.")
        if section := config.get("data"):
            yield "--data"
            yield (
                section if isinstance(section, str) else json.dumps(section, default=str, ensure_ascii=False)
            )
