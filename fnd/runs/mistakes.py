"""One short message for each mistake in a command line or config."""

import argparse
import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pydoc import locate
from typing import Any

from lightning.pytorch import Callback, Trainer
from lightning.pytorch.loggers import Logger

from fnd import data, models, optim
from fnd.data import Corpus
from fnd.errors import FndError, unknown
from fnd.models import Detector
from fnd.models.arguments import argument_names
from fnd.models.checkpoint import subclasses


def public_classes(base: type) -> dict[str, type]:
    """The kinds of `base` that fnd ships."""
    exported = {name: getattr(package, name) for package in (models, data, optim) for name in package.__all__}
    return {
        name: cls
        for name, cls in exported.items()
        if inspect.isclass(cls) and issubclass(cls, base) and cls not in (base, models.Estimator)
    }


@contextmanager
def short_errors() -> Iterator[None]:
    """jsonargparse reports a mistake once for each type that it tried. Keep the cause."""
    try:
        yield
    except argparse.ArgumentError as error:
        raise _shortened(str(error)) from error
    except ValueError as error:  # it wraps what a nested class's constructor raises
        cause: BaseException | None = error
        while cause and not isinstance(cause, FndError):
            cause = cause.__cause__
        raise cause or FndError(str(error)) from None


def _shortened(message: str) -> FndError:
    if message.startswith("the following arguments are required"):
        needed = " and ".join(f"--{name}" for name in re.findall("data|model", message))
        return FndError(f"Give {needed}, by name or in a --config. `fnd list` shows the choices.")
    if table := re.search(
        r"sub-config file (\S+\.(?!ya?ml)\w+):|nrecognized arguments: ([^-\s]\S*)", message
    ):
        path = table[1] or table[2]
        return FndError(
            f"{path} is not understood here. For a file of texts: --data Files --data.path {path}"
        )
    if "Option 'class_path' is not accepted" in message:
        return FndError("In a config, a class's arguments go under `init_args`, beside its `class_path`.")
    if re.search(r"Logger.* is abstract", message, re.DOTALL):
        return FndError("Choose a logger before setting its arguments: --config configs/logger/wandb.yaml.")
    keys = re.findall(r'Parser key "(.+?)"', message)
    if name := re.search(r"dot import path string: (.+)", message):
        bases: dict[str, type[Any]] = {
            "model": Detector,
            "data": Corpus,
            "corpora": Corpus,
            "callbacks": Callback,
            "logger": Logger,
        }
        kind = keys[-1].rpartition(".")[2] if keys else ""
        if base := bases.get(kind):
            known = public_classes(base) or {cls.__name__: cls for cls in subclasses(base)}
            return unknown("corpus" if base is Corpus else kind.rstrip("s"), name[1], known)
    if option := re.search(r"(?:class_path '(.+)':\s+)?Option '(.+?)' is not accepted", message):
        if option[1] == "lightning.Callback":
            return FndError(
                f"Add a callback before setting its {option[2]}: --trainer.callbacks+=MetaheuristicSearch."
            )
        if option[1]:
            owner: Any = locate(option[1])
            return unknown(f"argument of {owner.__name__}", option[2], sorted(argument_names(owner)))
    if flag := re.search(r"(?:Option '|nrecognized arguments: --)([\w.-]+)", message):
        sections: tuple[str, ...] = (
            "model",
            "data",
            "trainer",
            "seed_everything",
            "run_dir",
            "ckpt_path",
            "config",
        )
        sections += ("trainer.max_epochs", "model.batch_size", "data.path")
        if flag[1].startswith("trainer."):
            return unknown(
                "argument of the trainer", flag[1].removeprefix("trainer."), sorted(argument_names(Trainer))
            )
        return unknown("setting", flag[1], sections)
    noise: tuple[str, ...] = (
        "Parser key",
        "Does not validate",
        "Subtypes:",
        "Errors:",
        "Given value",
        "Expected a path but",
    )
    noise += ("Expected a <class 'NoneType'>",)
    lines = (
        line.strip(" -") for line in message.partition("class_path 'lightning.Callback'")[0].splitlines()
    )
    causes = [line for line in lines if line and not line.startswith((*noise, "Problem with given"))]
    cause = re.sub(r"<class '(.+?)'>|typing\.", r"\1", " ".join(dict.fromkeys(causes)))
    cause = re.sub(
        r"Expected an? (?:collections.abc.Sequence|Tuple or Set|tuple|list)\b",
        "Expected a list such as '[a, b]'",
        cause,
    )
    return FndError(f"{'.'.join(keys)}: {cause}" if keys else cause)
