"""Fake-news detection on PyTorch Lightning.

Importing this package is instant: torch and Lightning load with the first subpackage that needs them.
"""

import logging
from os import PathLike
from typing import TYPE_CHECKING, Any

from fnd.startup import collector_paused

if TYPE_CHECKING:
    from fnd.models import Detector

__version__ = "0.2.0"

# Notices (rows dropped, columns chosen) decide whether a score can be trusted, so they show by default.
_log = logging.getLogger(__name__)
_log.setLevel(logging.INFO)
if not logging.getLogger().hasHandlers():
    _log.addHandler(logging.StreamHandler())
    _log.propagate = False


def load(path: str | PathLike[str], device: str = "cpu", int8: bool = False, **changes: Any) -> "Detector":
    """Open a checkpoint, ready for `.predict(texts)`. No code in the file is run.

    `int8` makes BERT or RoBERTa faster on a CPU, and moves its scores a little. `changes` replace stored
    arguments, such as a `backbone` folder that has moved.
    """
    with collector_paused():
        from fnd.models import Detector
        from fnd.models.pretrained.quantizing import require_cpu, to_int8

    if int8:
        require_cpu(device)
    detector = Detector.load_from_checkpoint(path, device, **changes)
    return to_int8(detector) if int8 else detector
