"""A comparison's YAML file, with every entry brought into the form that `fit` takes."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from fnd.errors import FndError, unknown
from fnd.optim.checks import whole_number
from fnd.runs.parsing import config_path, read_config

log = logging.getLogger(__name__)

SECTIONS = ("detectors", "searches", "corpora", "seeds", "folds", "trainer")
HARDWARE = ("workers", "threads", "gpus", "ray")
SEARCH = "fnd.optim.MetaheuristicSearch"
MAX_RUNS = 10_000
# Arguments that the comparison sets for each run, and where a user sets them instead.
RESERVED = {
    "corpus": {"split_seed": "`seeds`", "folds": "`folds`", "fold": "`folds`"},
    "search": {"seed": "`seeds`", "directory": "--run_dir"} | {name: f"--{name}" for name in HARDWARE},
}


@dataclass
class Design:
    """What to compare. Each entry has a `class_path` and `init_args`; a search of None is no search."""

    detectors: dict[str, Any]
    searches: dict[str, Any]
    corpora: dict[str, Any]
    seeds: list[int]
    folds: int | None
    trainer: dict[str, Any]

    @classmethod
    def read(cls, name: str, paths: Sequence[str] = ()) -> Self:
        """Read a file. Each of `paths` is `CORPUS=PATH`, for the corpora of that name or class."""
        given = read_config(name)
        yaml.compose(config_path(name).read_bytes(), _NoRepeatedKeys)
        for key in given:
            if key in HARDWARE:
                raise FndError(f"`{key}` depends on the machine, so it is set by --{key}, not in {name}.")
            if key not in SECTIONS:
                raise unknown("section of a comparison", key, SECTIONS)
        seeds, folds, trainer = given.get("seeds", [0]), given.get("folds"), given.get("trainer") or {}
        if not isinstance(seeds, list) or not seeds:
            raise FndError(f"`seeds` takes a list, such as [0, 1, 2]; got {seeds!r}.")
        _refuse_repeats("seed", [whole_number("A seed", seed, 0, 2**32 - 1) for seed in seeds])
        if not isinstance(trainer, dict):
            raise FndError(f"`trainer` takes settings, such as {{max_epochs: 5}}; got {trainer!r}.")
        design = cls(
            _entries("detector", given.get("detectors"), lambda entry: _section(entry, "model")),
            _entries("search", given.get("searches") or [None], _search),
            _entries("corpus", given.get("corpora"), lambda entry: _section(entry, "data")),
            seeds,
            None if folds is None else whole_number("`folds`", folds, 2),
            trainer,
        )
        runs = len(design.detectors) * len(design.searches) * len(design.corpora) * len(seeds) * (folds or 1)
        if runs > MAX_RUNS:
            raise FndError(f"{name} asks for {runs:,} runs, and the limit is {MAX_RUNS:,}. Divide it up.")
        for path in paths:
            design._move(path)
        return design

    def _move(self, setting: str) -> None:
        named = {name: [corpus] for name, corpus in self.corpora.items()}
        for corpus in _with_joined(self.corpora.values()):
            if (kind := str(corpus["class_path"]).rpartition(".")[2]) not in self.corpora:
                named.setdefault(kind, []).append(corpus)
        name = max((name for name in named if setting.startswith(f"{name}=")), key=len, default=None)
        if name is None and "=" in setting:
            raise unknown("corpus in --path", setting.partition("=")[0], named)
        if name is None or setting == f"{name}=":
            raise FndError(
                f"--path takes CORPUS=PATH, where CORPUS is one of {list(named)}; got {setting!r}."
            )
        path = setting.removeprefix(f"{name}=")
        for corpus in named[name]:
            corpus.setdefault("init_args", {})["path"] = None if path == "null" else path


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say which entry a mistake is in."""
    try:
        yield
    except FndError as error:
        raise FndError(f"In {subject}: {error}") from error


class _NoRepeatedKeys(yaml.SafeLoader):
    """YAML keeps only the last of two equal keys, which would drop a rival without a word."""

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        _refuse_repeats("key", [str(key.value) for key, _ in node.value if key.value != "<<"])
        return node


def _refuse_repeats(kind: str, values: Iterable[Any]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise FndError(f"The {kind} {value!r} is given {count} times. Rename or remove the repeats.")


def _entries(kind: str, given: Any, convert: Callable[[Any], Any]) -> dict[str, Any]:
    """Entries by name. In a list, a class or a file names itself."""
    listed = [given] if isinstance(given, str) else given
    if isinstance(listed, list) and all(isinstance(each, str | None) for each in listed):
        names = [Path(each).stem if _is_file(each) else each or "none" for each in listed]
        _refuse_repeats(kind, names)
        given = dict(zip(names, listed, strict=True))
    if not given or not isinstance(given, dict):
        raise FndError(f"Give at least one {kind}, as `name: entry` or in a list of bare classes and files.")
    entries = {}
    for name, entry in given.items():
        if not isinstance(name, str) or not name.strip():
            raise FndError(f"YAML reads a {kind}'s name as {name!r}. Give it a name in quotes.")
        with about(f"the {kind} {name!r}"):
            entries[name] = entry = convert(deepcopy(entry))  # YAML's aliases are one object
            for argument, home in RESERVED.get(kind, {}).items():
                if entry and entry["init_args"].get(argument) is not None:
                    raise FndError(
                        f"the comparison sets `{argument}` for each run. Remove it, and use {home}."
                    )
    return entries


def is_search(callback: Any) -> bool:
    name = callback.get("class_path") if isinstance(callback, dict) else callback
    return str(name).rpartition(".")[2] == SEARCH.rpartition(".")[2]


def _is_file(entry: Any) -> bool:
    return isinstance(entry, str) and entry.lower().endswith((".yaml", ".yml"))


def _section(entry: Any, section: str) -> dict[str, Any]:
    if _is_file(entry):
        name, config = entry, read_config(entry)
        if not (entry := config.pop(section, None)):
            raise FndError(f"{name} has no `{section}` section.")
        if config:
            log.info("Of %s only `%s` is used, not %s.", name, section, list(config))
    entry = {"class_path": entry} if isinstance(entry, str) else entry
    if isinstance(entry, dict) and "class_path" in entry and isinstance(entry.get("init_args") or {}, dict):
        if stray := [key for key in entry if key not in ("class_path", "init_args", "dict_kwargs")]:
            raise FndError(f"{stray[0]!r} stands beside `class_path`. Arguments go under `init_args`.")
        return entry | {"init_args": entry.get("init_args") or {}}
    raise FndError(f"give a class, a YAML file, or `class_path` with `init_args`; got {entry!r}.")


def _search(entry: Any) -> dict[str, Any] | None:
    if entry is None or str(entry).lower() == "none":
        return None
    if _is_file(entry):
        name, trainer = entry, read_config(entry).get("trainer")
        found = trainer.get("callbacks+") or trainer.get("callbacks") if isinstance(trainer, dict) else []
        if not (
            searches := [each for each in (found if isinstance(found, list) else [found]) if is_search(each)]
        ):
            raise FndError(f"{name} has no MetaheuristicSearch among its trainer's callbacks.")
        entry = searches[-1]
    if not is_search(entry):  # an algorithm, or the search's arguments
        arguments = entry if isinstance(entry, dict) and "class_path" not in entry else {"algorithm": entry}
        entry = {"class_path": SEARCH, "init_args": arguments}
    return _section(entry, "trainer")


def _with_joined(corpora: Any) -> Iterator[dict[str, Any]]:
    for corpus in corpora:
        if (
            isinstance(corpus, dict)
            and "class_path" in corpus
            and isinstance(corpus.get("init_args", {}), dict)
        ):
            yield corpus
            inner = corpus.get("init_args", {}).get("corpora")
            yield from _with_joined(inner if isinstance(inner, list) else ())
