"""The detectors, searches and corpora of a comparison, brought into the form that `fit` takes."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

from fnd.errors import FndError
from fnd.runs.parsing import read_config

log = logging.getLogger(__name__)

HARDWARE = ("workers", "threads", "gpus", "ray")
SEARCH = "fnd.optim.MetaheuristicSearch"
SECTION = {"detector": "model", "corpus": "data", "search": "trainer"}
CLASS_KEYS = ("class_path", "init_args", "dict_kwargs")
# What an entry may say to the comparison, beside its class.
OPTIONS = {"detector": ("trainer", "seeds", "searches", "corpora"), "corpus": ("test_on", "train")}
# Arguments that the comparison sets for each run, and where a user sets them instead.
RESERVED = {
    "corpus": {"split_seed": "`seeds`", "folds": "`folds`", "fold": "`folds`"},
    "search": {"seed": "`seeds`", "directory": "--run_dir"} | {name: f"--{name}" for name in HARDWARE},
}


def read_entries(kind: str, given: Any) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The entries by name, and the options of each. In a list, a class or a file names itself."""
    listed = [given] if isinstance(given, str) else given
    if isinstance(listed, list) and all(isinstance(each, str | None) for each in listed):
        names = [Path(each).stem if _is_file(each) else each or "none" for each in listed]
        refuse_repeats(kind, names)
        given = dict(zip(names, listed, strict=True))
    if not given or not isinstance(given, dict):
        raise FndError(f"Give at least one {kind}, as `name: entry` or in a list of bare classes and files.")
    entries, options = {}, {}
    for name, entry in given.items():
        if not isinstance(name, str) or not name.strip():
            raise FndError(f"YAML reads a {kind}'s name as {name!r}. Give it a name in quotes.")
        with about(f"the {kind} {name!r}"):
            entry = deepcopy(entry)  # YAML's aliases are one object
            entries[name] = entry = _search(entry) if kind == "search" else _section(entry, kind)
            options[name] = {key: entry.pop(key) for key in OPTIONS.get(kind, ()) if entry and key in entry}
            for argument, home in RESERVED.get(kind, {}).items():
                if entry and entry["init_args"].get(argument) is not None:
                    raise FndError(
                        f"the comparison sets `{argument}` for each run. Remove it, and use {home}."
                    )
    return entries, options


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Say which entry a mistake is in."""
    try:
        yield
    except FndError as error:
        raise FndError(f"In {subject}: {error}") from error


def refuse_repeats(kind: str, values: Iterable[Any]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise FndError(f"The {kind} {value!r} is given {count} times. Rename or remove the repeats.")


def is_search(callback: Any) -> bool:
    name = callback.get("class_path") if isinstance(callback, dict) else callback
    return str(name).rpartition(".")[2] == SEARCH.rpartition(".")[2]


def trainer_of(*layers: Any) -> dict[str, Any]:
    """Trainer settings, of which later ones win. As in `fit`, `callbacks+` adds and `callbacks` replaces."""
    merged: dict[str, Any] = {}
    for layer in layers:
        if not isinstance(layer, dict | None):
            raise FndError(f"`trainer` takes settings, such as {{max_epochs: 5}}; got {layer!r}.")
        for key, value in (layer or {}).items():
            if key == "callbacks":
                merged.pop("callbacks+", None)
            merged[key] = _as_list(merged.get(key)) + _as_list(value) if key == "callbacks+" else value
    return merged


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _is_file(entry: Any) -> bool:
    return isinstance(entry, str) and entry.lower().endswith((".yaml", ".yml"))


def _section(entry: Any, kind: str) -> dict[str, Any]:
    if _is_file(entry):
        entry = _from_file(entry, SECTION[kind])[0]
    entry = {"class_path": entry} if isinstance(entry, str) else entry
    if not (
        isinstance(entry, dict)
        and len(entry.keys() & {"class_path", "config"}) == 1
        and isinstance(entry.get("init_args") or {}, dict)
    ):
        raise FndError(
            f"give a class, a YAML file, or either `class_path` or `config` with `init_args`; got {entry!r}."
        )
    options = OPTIONS.get(kind, ())
    if stray := [key for key in entry if key not in ("config", *CLASS_KEYS, *options)]:
        others = f" Beside it can stand: {', '.join(options)}." if options else ""
        raise FndError(f"{stray[0]!r} stands beside the class. Arguments go under `init_args`.{others}")
    entry = entry | {"init_args": entry.get("init_args") or {}}
    return _on_file(entry.pop("config"), entry, kind) if "config" in entry else entry


def _from_file(name: str, section: str, *also: str) -> list[Any]:
    config = read_config(name)
    if not config.get(section):
        raise FndError(f"{name} has no `{section}` section.")
    taken = [config.pop(key, None) for key in (section, *also)]
    if config:
        log.info("Of %s only `%s` is used, not %s.", name, "` and `".join([section, *also]), list(config))
    return taken


def _on_file(name: Any, changes: dict[str, Any], kind: str) -> dict[str, Any]:
    """The entry of a config file with changes. A detector brings the file's trainer, less its search."""
    if not _is_file(name):
        raise FndError(f"`config` takes a YAML file; got {name!r}.")
    base, *trainer = _from_file(name, SECTION[kind], *["trainer"] * (kind == "detector"))
    if _is_file(base) or (isinstance(base, dict) and "config" in base):
        raise FndError(f"the `{SECTION[kind]}` of {name} must name a class, not another file.")
    base = _section(base, kind)
    entry = base | changes | {"init_args": base["init_args"] | changes["init_args"]}
    if settings := trainer_of(*trainer):
        for key in settings.keys() & {"callbacks", "callbacks+"}:
            if any(map(is_search, callbacks := _as_list(settings[key]))):
                log.warning("The search of %s is used only if you list the file under `searches` too.", name)
            settings[key] = [each for each in callbacks if not is_search(each)]
        entry["trainer"] = trainer_of(settings, changes.get("trainer"))
    return entry


def _search(entry: Any) -> dict[str, Any] | None:
    if entry is None or str(entry).lower() == "none":
        return None
    if _is_file(entry):
        name, trainer = entry, read_config(entry).get("trainer")
        found = trainer.get("callbacks+") or trainer.get("callbacks") if isinstance(trainer, dict) else []
        if not (searches := list(filter(is_search, _as_list(found)))):
            raise FndError(f"{name} has no MetaheuristicSearch among its trainer's callbacks.")
        entry = searches[-1]
    if not is_search(entry):  # an algorithm, or the search's arguments
        arguments = entry if isinstance(entry, dict) and "class_path" not in entry else {"algorithm": entry}
        entry = {"class_path": SEARCH, "init_args": arguments}
    return _section(entry, "search")
