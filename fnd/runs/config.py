"""A run's settings, on LightningCLI."""

import json
import logging
import os
import warnings
from collections.abc import Sequence
from copy import deepcopy
from hashlib import blake2b
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import Namespace
from lightning.pytorch import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from fnd.data import Corpus
from fnd.errors import FndError
from fnd.features.vectors import HUB
from fnd.models import Detector
from fnd.optim import MetaheuristicSearch
from fnd.runs.mistakes import short_errors
from fnd.runs.parsing import config_path, find_users_modules, read_config, split_configs

log = logging.getLogger(__name__)

TRAINER_DEFAULTS = {
    "devices": 1,
    "num_sanity_val_steps": 0,
    "enable_checkpointing": False,  # the run folder writes best.ckpt and last.ckpt
    "enable_model_summary": False,
    "log_every_n_steps": 1,
}
# What says where a run happens and how it is shown, and so may change when it resumes.
INCIDENTAL = {"path", "logger", "enable_progress_bar", "default_root_dir", "data_fingerprint", "accelerator"}
INCIDENTAL |= {"workers", "ray", "gpus", "threads", "directory", "chosen_defaults"}
EXTENDING = {"budget", "time_limit"}
LATER_ARGUMENTS = {"only_sources", "only_domains", "shuffle_labels"}  # of a corpus, since release 0.1


class RunConfig(LightningCLI):
    """Parses layered configs and builds the detector, the corpus and the callbacks, but starts nothing."""

    model: Detector
    datamodule: Corpus

    def __init__(self, args: Sequence[str] | dict[str, Any]) -> None:
        find_users_modules()
        with short_errors(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "LightningCLI's args parameter")
            super().__init__(
                Detector,
                Corpus,
                subclass_mode_model=True,
                subclass_mode_data=True,
                args=deepcopy(args) if isinstance(args, dict) else _with_configs_found(args),
                run=False,
                seed_everything_default=0,
                trainer_defaults=TRAINER_DEFAULTS,
                save_config_callback=None,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,
                parser_kwargs={
                    "prog": "fnd fit",
                    "description": "Train a detector.",
                    "exit_on_error": False,
                    "allow_abbrev": False,
                },
            )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--run_dir", type=Path | None, help="The run's folder, a new one by default. A run there resumes."
        )
        add("--ckpt_path", type=Path | None, help="Go on from another run's last.ckpt.")
        add("--data_fingerprint", type=str | None, help="In a saved config: refuse data that has changed.")
        add(
            "--chosen_defaults",
            type=dict[str, Any] | None,
            help="In a saved config: the defaults that it spells out, and what they were chosen for.",
        )

    def before_instantiate_classes(self) -> None:
        self._drop_outdated_defaults()
        callbacks = self.config.trainer.callbacks or []
        callbacks = callbacks if isinstance(callbacks, list) else [callbacks]
        # A search fragment after a paper's config swaps the search, as a later setting does any other.
        replaced = [each for each in callbacks if _is_search(each)][:-1]
        self.config.trainer.callbacks = [
            each for each in callbacks if not any(each is old for old in replaced)
        ]
        self.settings: dict[str, Any] = yaml.safe_load(self.parser.dump(self.config, skip_unset=False))
        for name in ("run_dir", "ckpt_path"):
            del self.settings[name]
        for section in ("data", "model"):
            self.settings[section] = _absolute(self.settings[section])

    def _drop_outdated_defaults(self) -> None:
        """A rate chosen for one mode, or a revision for one backbone, must not carry over to another."""
        chosen, model = self.config.chosen_defaults or {}, self.config.model
        now = {"class_path": model.class_path, **vars(model.get("init_args") or Namespace())}
        if any(
            json.dumps(now.get(name)) != json.dumps(value) for name, value in chosen.get("for", {}).items()
        ):
            for name, value in chosen.get("model", {}).items():
                if name in now and now[name] == value:
                    del model.init_args[name]
            if self.config.trainer.max_epochs == chosen.get("max_epochs"):
                self.config.trainer.max_epochs = None
            self.config.chosen_defaults = None

    def instantiate_classes(self) -> None:
        self.config_init = self.parser.instantiate(self.config)
        self.model, self.datamodule = self.config_init.model, self.config_init.data
        if type(self.model).build_network is Detector.build_network:
            self.model.build_network()  # refuses, before any data is read
        if self.config.trainer.max_epochs is None:
            self.settings["trainer"]["max_epochs"] = self.config_init.trainer.max_epochs = (
                self.model.default_epochs
            )
        self.callbacks = list(self.config_init.trainer.callbacks)
        self.search = next((each for each in self.callbacks if isinstance(each, MetaheuristicSearch)), None)

    def build_trainer(self, **changes: Any) -> Trainer:
        try:
            trainer = self.instantiate_trainer(**changes)
        except (MisconfigurationException, ValueError) as error:
            raise FndError(f"The trainer's settings cannot be used: {error}") from error
        if 0 in (trainer.max_epochs, trainer.max_steps, trainer.limit_train_batches):
            raise FndError(
                "The trainer's limits allow no training step. Raise max_epochs or the other limits."
            )
        return trainer

    def settle_model(self) -> None:
        """Spell out what the detector chooses from the data, such as its backbone and that one's revision."""
        settled, model = self.model.settle(self.datamodule), self.settings["model"]
        if not settled:
            return
        arguments, before = model["init_args"], self.settings["chosen_defaults"] or {}
        chosen = {name: value for name, value in settled.items() if arguments.get(name) is None}
        arguments |= _absolute(settled)
        self.settings["chosen_defaults"] = {
            "for": {"class_path": model["class_path"]}
            | {name: deepcopy(arguments[name]) for name in self.model.defaults_follow if name in arguments},
            "model": before.get("model", {}) | chosen,
            "max_epochs": self.model.default_epochs
            if self.config.trainer.max_epochs is None
            else before.get("max_epochs"),
        }

    def pin_data(self) -> None:
        """Tie the data's settings to its content. A saved config whose settings were edited is tied anew."""
        asked = json.dumps(_as_first_pinned(self.settings["data"]), sort_keys=True)
        prefix = blake2b(asked.encode(), digest_size=4).hexdigest()
        pinned, found = (
            self.settings["data_fingerprint"],
            f"{prefix}-{self.datamodule.record()['fingerprint']}",
        )
        if pinned and pinned.startswith(prefix) and pinned != found:
            raise FndError(
                "The data has changed since this config was saved, so the run would not be the same. Restore "
                "the data, or add `--data_fingerprint null` to train on it as it is now."
            )
        self.settings["data_fingerprint"] = found

    def winner_settings(self, max_epochs: int | None) -> dict[str, Any]:
        """The settings that train the search's winner again, with no search."""
        settings = deepcopy(self.settings)
        if self.search:
            chosen = self.search.winner | ({"monitor": self.search.monitor} if self.search.monitor else {})
            if self.search.refit and "threshold" in self.model.hparams:
                chosen["threshold"] = self.search.best_metrics["val/raw_threshold"]
            settings["model"]["init_args"] |= json.loads(json.dumps(chosen))
            settings["data"]["init_args"]["fit_on_validation"] = self.datamodule.fit_on_validation
            kept = zip(settings["trainer"]["callbacks"], self.callbacks, strict=True)
            settings["trainer"]["callbacks"] = [spec for spec, built in kept if built is not self.search]
            settings["trainer"]["max_epochs"] = max_epochs
            if self.search.seed is not None:
                settings["seed_everything"] = self.search.seed
        return settings


def without(settings: Any, names: set[str]) -> Any:
    if isinstance(settings, dict):
        return {name: without(value, names) for name, value in settings.items() if name not in names}
    return [without(value, names) for value in settings] if isinstance(settings, list) else settings


def _as_first_pinned(settings: Any) -> Any:
    """A corpus's settings, less those that would untie the saved configs of an earlier release."""
    if isinstance(settings, dict):
        return {
            name: _as_first_pinned(value)
            for name, value in settings.items()
            if name != "fit_on_validation" and (name not in LATER_ARGUMENTS or value is not None)
        }
    return list(map(_as_first_pinned, settings)) if isinstance(settings, list) else settings


def _is_search(callback: Any) -> bool:
    return callback.class_path.endswith(f".{MetaheuristicSearch.__name__}")


def _with_configs_found(argv: Sequence[str]) -> list[str]:
    words = []
    for is_config, word in split_configs(argv):
        if is_config and (path := config_path(word)).is_file():  # a pipe can be read only once
            read_config(str(path))
        words.append(f"--config={path}" if is_config else word)
    return words


def _absolute(settings: Any, is_path: bool = False) -> Any:
    """So that a saved config works from any folder."""
    if isinstance(settings, dict):
        return {name: _absolute(value, name in ("path", "vectors")) for name, value in settings.items()}
    if isinstance(settings, list):
        return [_absolute(value, is_path) for value in settings]
    return (
        os.fspath(Path(settings).expanduser().absolute())
        if is_path and isinstance(settings, str) and not settings.startswith(HUB)
        else settings
    )
