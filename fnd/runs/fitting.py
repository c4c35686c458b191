"""One training, from its settings to a finished run folder."""

import logging
import shlex
import shutil
import signal
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger
from lightning.pytorch.utilities.exceptions import MisconfigurationException, SIGTERMException
from lightning.pytorch.utilities.warnings import PossibleUserWarning

from fnd.errors import FndError, differences
from fnd.models import checkpoint as checkpoints
from fnd.models.metrics import COUNTS
from fnd.runs.config import EXTENDING, INCIDENTAL, RunConfig, without
from fnd.runs.devices import DEVICE_SETTINGS, train
from fnd.runs.folder import RunFolder
from fnd.runs.keeper import Keeper, RunHook

log = logging.getLogger(__name__)

LIBRARIES = ("fnd-lightning", "torch", "lightning", "numpy", "gensim", "jieba")


def fit(args: Sequence[str] | dict[str, Any], hook: RunHook | None = None) -> RunFolder:
    """What `fnd fit` does, given its arguments or a config. A run in `run_dir` is resumed, never replaced."""
    config, hook = RunConfig(args), hook or RunHook()
    config.pin_data()
    config.settle_model()
    name = f"{type(config.model).__name__}-{type(config.datamodule).__name__}".lower()
    run_dir, root = config.config.run_dir, config.config.trainer.default_root_dir or "runs"
    folder = RunFolder(run_dir) if run_dir else RunFolder.new(root, name)
    try:
        with folder.claimed():
            extended = _check_same_run(config, folder)
            if folder.record().get("finished") and not extended:
                log.info("The run in %s is already finished.", folder.path)
                hook.finished(folder, config.datamodule, None, [])
            else:
                _train(config, folder, _resume_from(config, folder, extended), hook)
    except FndError:
        if not run_dir and not folder.has_results():  # made a moment ago, for settings that were refused
            shutil.rmtree(folder.path)
        raise
    return folder


def _check_same_run(config: RunConfig, folder: RunFolder) -> bool:
    """Refuse another run's folder, else start its record. True if its search now has more to spend."""
    record, data = folder.record(), config.datamodule.record()
    if not folder.has_results():
        folder.update_record(
            id=uuid4().hex[:12],
            finished=False,
            seconds=0,
            versions={name: version(name) for name in LIBRARIES},
            data=data,
            settings=config.settings,
        )
        folder.write_config(config.settings)
        (folder.path / "search.yaml").unlink(missing_ok=True)
        if config.search:
            folder.write_config(config.settings, "search.yaml")
        return False
    old, new = (
        without(settings, INCIDENTAL | DEVICE_SETTINGS) for settings in (record["settings"], config.settings)
    )
    if changes := differences(without(old, EXTENDING), without(new, EXTENDING)):
        raise FndError(
            f"{folder.path} holds another run: {'; '.join(changes[:5])}. Use another --run_dir, or resume it "
            f"with --config {folder.asked}."
        )
    if record["data"]["fingerprint"] != data["fingerprint"]:
        raise FndError(
            f"The data has changed since {folder.path} was begun. Restore it, or use another --run_dir."
        )
    return bool(differences(old, new))  # a later release's unset arguments are no difference


def _resume_from(config: RunConfig, folder: RunFolder, extended: bool) -> Path | None:
    path = folder.last if folder.last.exists() and not extended else config.config.ckpt_path
    if path is None:
        return None
    checkpoint = checkpoints.read_checkpoint(path)
    if "optimizer_states" not in checkpoint:
        raise FndError(f"{path} holds no optimiser state. Training goes on from a last.ckpt.")
    stored, detector = checkpoint["fnd"], config.model
    changes = differences(
        {"detector": stored["detector"]}, {"detector": checkpoints.class_path(type(detector))}
    )
    if not config.search:  # a search compares its winner itself
        changes += differences(checkpoint["hyper_parameters"], checkpoints.plain(detector.hparams))
    if stored["data"]["fingerprint"] != config.datamodule.record()["fingerprint"]:
        changes.append("the data or its split has changed")
    if changes:
        raise FndError(
            f"{path} is from another training: {'; '.join(changes[:5])}. Use that run's config.yaml."
        )
    log.info("Resuming from %s.", path)
    return Path(path).expanduser().absolute()


def _train(config: RunConfig, folder: RunFolder, checkpoint: Path | None, hook: RunHook) -> None:
    log.info("Run folder: %s", folder.path)
    detector, search = config.model, config.search
    if search:
        search.directory = folder.path
    started = time.perf_counter()
    with _loggers(config, folder) as loggers, redirect_stdout(sys.stderr), warnings.catch_warnings():
        # Its advice on loader workers and logging intervals does not hold for features that are in memory.
        warnings.simplefilter("ignore", PossibleUserWarning)
        warnings.filterwarnings("ignore", "Total length of")  # of a validation split that is empty on purpose
        warnings.filterwarnings("ignore", ".*LeafSpec")  # Lightning's own use of a name that torch retires
        trainer = config.build_trainer(
            logger=loggers or False,
            default_root_dir=folder.path,
            callbacks=[*config.callbacks, Keeper(config, folder, resumed=checkpoint is not None), hook],
        )
        if trainer.progress_bar_callback and not sys.stderr.isatty():  # a log has a line for each epoch
            trainer.progress_bar_callback.disable()
        try:
            train(trainer, config, ckpt_path=checkpoint, weights_only=True)
        except SystemExit as stop:  # Lightning exits with 0 on SIGTERM, and with 1 on Ctrl-C
            resume = shlex.join(["fnd", "fit", f"--config={folder.asked}", f"--run_dir={folder.path}"])
            log.warning("Stopped. To resume: %s", resume)
            number = signal.SIGTERM if isinstance(stop, SIGTERMException) else signal.SIGINT
            raise SystemExit(stop.code if stop.code not in (None, 1) else 128 + number) from None
        except (MisconfigurationException, RuntimeError) as error:
            if isinstance(error, RuntimeError) and not str(error).startswith("Early stopping conditioned"):
                raise
            raise FndError(str(error)) from error
        finally:
            folder.update_record(seconds=round(folder.record()["seconds"] + time.perf_counter() - started, 1))
        scores = detector.scores.get("val", {})
        if search and search.refit:  # the winner has now seen those rows, so its trial's scores stand
            logged = {name[4:]: value for name, value in search.best_metrics.items() if name[:4] == "val/"}
            scores = {
                name: round(value, None if name in ("n", *COUNTS) else 6) for name, value in logged.items()
            }
        for logger in loggers:
            if isinstance(logger, WandbLogger):  # its summary would show the last epoch, not the one kept
                logger.experiment.summary.update({f"val/{name}": value for name, value in scores.items()})
        if not detector.calibration.rows:
            log.info("P(fake) is not calibrated, for lack of validation rows. See `fnd calibrate --input`.")
        detector.save(folder.best)
        folder.add_metrics("val", scores)
        folder.update_record(finished=True)
        hook.finished(folder, config.datamodule, detector, loggers)


@contextmanager
def _loggers(config: RunConfig, folder: RunFolder) -> Iterator[list[Logger]]:
    """CSV in the run folder, beside the user's loggers. A W&B run left open would swallow the next one."""
    given = config.config_init.trainer.logger
    loggers = (
        []
        if given is None or isinstance(given, bool)
        else [given]
        if isinstance(given, Logger)
        else list(given)
    )
    with ExitStack() as stack:
        for logger in loggers:
            if isinstance(logger, WandbLogger):
                import wandb

                settings = logger._wandb_init
                settings["id"] = settings["id"] or folder.record()["id"]
                settings["name"] = settings["name"] or folder.path.name
                if settings["dir"] == ".":
                    settings["dir"] = str(folder.path)
                try:
                    run = logger.experiment
                except wandb.Error as error:
                    raise FndError(f"W&B: {error} Run `wandb login`, or set WANDB_MODE=offline.") from error
                stack.push(lambda failure, *_, run=run: run.finish(exit_code=int(failure is not None)))
        yield loggers if given is False else [CSVLogger(folder.path, name="logs"), *loggers]
