"""What a checkpoint holds, and the one way to open it: a local file of tensors and plain values, for a known
class."""

import os
import pickle
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np
import torch
from lightning.pytorch import __version__

from fnd.errors import FndError, unknown
from fnd.models.calibration import Calibration
from fnd.models.seen import SeenTexts
from fnd.storage import atomic

FORMAT = 2
T = TypeVar("T")


def describe(detector: Any) -> dict[str, Any]:
    """All that a checkpoint holds of a detector, but its weights."""
    return {
        "hyper_parameters": plain(detector.hparams),
        "fnd": {
            "format": FORMAT,
            "detector": class_path(type(detector)),
            "featurizer": detector.featurizer.state_dict(),
            "trained_on": torch.tensor(detector.trained_on.known),
            "data": detector.data_record,
            "threshold": detector.threshold,
            "calibration": list(detector.calibration),
        },
    }


def restore(detector: Any, stored: dict[str, Any]) -> None:
    detector.featurizer = detector.build_featurizer()
    detector.featurizer.load_state_dict(stored["featurizer"])
    detector.trained_on, detector.data_record = SeenTexts(stored["trained_on"].numpy()), stored["data"]
    detector.threshold, detector.network = stored["threshold"], detector.build_network()
    # Format 1 has none, and predicts as it always did.
    detector.calibration = Calibration(*stored.get("calibration", ()))


def save(detector: Any, path: Path) -> None:
    checkpoint = {"pytorch-lightning_version": __version__, "state_dict": detector.state_dict()}
    detector.on_save_checkpoint(checkpoint)
    with atomic(path) as scratch:
        torch.save(checkpoint, scratch)


def load(base: type[T], path: str | Path, changes: dict[str, Any]) -> T:
    checkpoint = read_checkpoint(path)
    try:
        arguments = checkpoint["hyper_parameters"]
        for name in changes.keys() - arguments.keys():
            raise unknown("argument", name, arguments)
        detector: Any = find_class(checkpoint["fnd"]["detector"], base)(**arguments | changes)
        detector.on_load_checkpoint(checkpoint)
        detector.load_state_dict(checkpoint["state_dict"])
    except FndError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise FndError(
            f"{path} is damaged, or its detector's code has changed since it was trained "
            f"({type(error).__name__}: {error}). Train again, or restore that code."
        ) from error
    return detector


def read_checkpoint(path: str | Path) -> dict[str, Any]:
    file = Path(path).expanduser()
    if not file.is_file():
        hint = f"Give {file / 'best.ckpt'}." if file.is_dir() else "Give a local file, such as RUN/best.ckpt."
        if (file.parent / "run.json").is_file() and file.name == "best.ckpt":
            hint = "That run is unfinished: repeat its `fnd fit` with the same --run_dir."
        raise FndError(f"There is no checkpoint file at {path}. {hint}")
    try:
        if is_zipfile(file):  # torch stores checksums, but loads wrong weights without looking at them
            with ZipFile(file) as archive:
                if archive.testzip():
                    raise BadZipFile
        with warnings.catch_warnings(action="ignore"):
            checkpoint = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise FndError(
            f"{path} is not an fnd checkpoint: it holds something other than tensors and plain values, and "
            "was not run. Give the best.ckpt that `fnd fit` wrote."
        ) from error
    except PermissionError:
        raise
    except Exception as error:  # torch raises many kinds, depending on where the file breaks
        raise FndError(f"{path} is damaged or is no checkpoint. Copy it again, or train again.") from error
    if not isinstance(checkpoint, dict) or not isinstance(checkpoint.get("fnd"), dict):
        raise FndError(f"{path} is not an fnd checkpoint. Give the best.ckpt that `fnd fit` wrote.")
    if (version := checkpoint["fnd"].get("format")) not in range(1, FORMAT + 1):
        raise FndError(
            f"{path} has checkpoint format {version!r}; this fnd reads up to {FORMAT}. Upgrade fnd."
        )
    return checkpoint


def class_path(cls: type) -> str:
    """Our own classes go by their public path, so that their files can move."""
    return f"{'fnd.models' if cls.__module__.startswith('fnd.models.') else cls.__module__}.{cls.__name__}"


def subclasses(base: type[T]) -> Iterator[type[T]]:
    """The newest first, since a notebook may define a class several times."""
    for child in reversed(base.__subclasses__()):
        yield from subclasses(child)
        yield child


def find_class(path: str, base: type[T]) -> type[T]:
    """The subclass that a checkpoint names. Nothing is imported, since importing runs code."""
    known = [base, *subclasses(base)]
    module, _, name = path.rpartition(".")
    found = [cls for cls in known if class_path(cls) == path]
    if module == "__main__":  # a script's class has another module once that script is imported
        found += [cls for cls in known if cls.__name__ == name and not cls.__module__.startswith("fnd.")]
    if not found:
        raise FndError(
            f"The checkpoint is of the detector {path!r}, which is not an imported {base.__name__}. "
            "If you trust it, import its module before loading, or name it: --model MODULE.CLASS."
        )
    return found[0]


def plain(value: Any) -> Any:
    """Paths and numpy values, which `weights_only` refuses to load, as strings and Python values."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value
