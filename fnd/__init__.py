"""Fake-news detection on PyTorch Lightning.

Importing this package is instant: torch and Lightning load with the first subpackage that needs them.
"""

import logging
from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fnd.models import Detector

__version__ = "0.1.0"

# Notices (rows dropped, columns chosen) decide whether a score can be trusted, so they show by default.
_log = logging.getLogger(__name__)
_log.setLevel(logging.INFO)
if not logging.getLogger().hasHandlers():
    _log.addHandler(logging.StreamHandler())
    _log.propagate = False


def load(path: str | PathLike[str], device: str = "cpu", **changes: Any) -> "Detector":
    """Open a checkpoint, ready for `.predict(texts)`. No code in the file is run.

    `changes` replace stored arguments, such as a `backbone` folder that has moved.
    """
    from fnd.models import Detector

    return Detector.load_from_checkpoint(path, device, **changes)
