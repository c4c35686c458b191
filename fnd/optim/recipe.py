"""Builds a LightningModule again with other arguments, the same way for every trial and for the winner."""

import inspect
import random
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from types import MethodType
from typing import Any

import numpy as np
import torch
from jsonargparse import ArgumentParser
from lightning.pytorch import LightningModule
from lightning.pytorch.core.mixins.hparams_mixin import _given_hyperparameters_context

from fnd.errors import FndError

CLI_KEYS = ("_instantiator", "_class_path")


def seed_generators(seed: int) -> None:
    """As `seed_everything`, but without its environment variables, which would outlive the search."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.manual_seed(seed)


@dataclass(frozen=True)
class Recipe:
    """A module's class and the arguments of its constructor."""

    kind: type[LightningModule]
    arguments: dict[str, Any]
    config: dict[str, Any] | None  # under LightningCLI, `hparams` holds the arguments in their YAML form
    configure_optimizers: Any  # the method that LightningCLI's --optimizer puts on the instance

    def build(self, seed: int, into: LightningModule | None = None) -> LightningModule:
        """Seed the random generators, then make a new module, or wipe `into` and initialise it again."""
        module = self.kind.__new__(self.kind) if into is None else into
        links: dict[str, Any] = {
            name: vars(module)[name] for name in ("_trainer", "_device") if name in vars(module)
        }
        arguments, config = deepcopy((self.arguments, self.config))
        vars(module).clear()
        seed_generators(seed)
        with _given_hyperparameters_context(config, config["_instantiator"]) if config else nullcontext():
            self.kind.__init__(module, **arguments)
        vars(module).update(links)
        if "_trainer" in links:
            module.trainer = links["_trainer"]  # The setter also reaches nested LightningModules.
        if self.configure_optimizers:
            vars(module)["configure_optimizers"] = MethodType(self.configure_optimizers, module)
        return module


class Template:
    """The arguments that a module was built with, from which recipes for its variants are made."""

    def __init__(self, module: LightningModule) -> None:
        self.kind: Any = type(module)
        saved = deepcopy(dict(module.hparams))
        self._cli = {key: saved.pop(key) for key in CLI_KEYS if key in saved}
        parameters = list(inspect.signature(self.kind.__init__).parameters.values())[1:]
        named = [each.name for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
        open_ended = any(each.kind == each.VAR_KEYWORD for each in parameters)
        self.saved = {name: value for name, value in saved.items() if open_ended or name in named}

        if lost := [name for name in named if name not in saved and (not saved or not hasattr(module, name))]:
            raise FndError(
                f"The search builds {self.kind.__name__} anew for each trial, but cannot tell what it was "
                f"given for {', '.join(lost)}. Call self.save_hyperparameters() in its __init__, and keep "
                "any ignored argument in an attribute of the same name."
            )
        self.unsaved = {name: getattr(module, name) for name in named if name not in saved}
        self.configure_optimizers = getattr(vars(module).get("configure_optimizers"), "__func__", None)

    def identity(self, but: Iterable[str]) -> dict[str, Any]:
        """What decides a trial's module, apart from the searched arguments."""
        fixed = {name: value for name, value in (self.saved | self.unsaved).items() if name not in but}
        return {
            "the model's code": self.kind,
            "model argument": fixed,
            "optimizer": self.configure_optimizers,
        }

    def recipe(self, changes: Mapping[str, Any], seed: int) -> Recipe:
        arguments, config = self.saved | dict(changes), None
        if "_instantiator" in self._cli:
            config = arguments | self._cli
            parser = _parser(self.kind, frozenset(self.unsaved))
            seed_generators(seed)  # An argument may be a network, which is initialised here.
            arguments = parser.instantiate_classes(
                parser.parse_object({"module": deepcopy(arguments)})
            ).module
        return Recipe(self.kind, arguments | self.unsaved, config, self.configure_optimizers)


@cache
def _parser(kind: type[LightningModule], skip: frozenset[str]) -> ArgumentParser:
    """Turns the YAML form of a class's arguments into the objects that its constructor takes."""
    parser = ArgumentParser(exit_on_error=False)
    parser.add_class_arguments(kind, "module", fail_untyped=False, skip=set(skip))
    parser.add_instantiator(lambda _, **arguments: arguments, kind, subclasses=False)
    return parser
