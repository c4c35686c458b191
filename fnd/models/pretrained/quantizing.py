"""Turning a trained detector into one that predicts in int8."""

from typing import Any, NoReturn

import torch

from fnd.errors import FndError
from fnd.models.detector import Detector
from fnd.models.encoder.network import EncoderNetwork
from fnd.models.pretrained.base import only_predicts


def require_cpu(device: str | torch.device) -> None:
    if torch.device(device).type != "cpu":
        raise FndError(f"int8 runs on a CPU, not on {device}. Leave out int8, or the device.")
    if not torch.backends.mkldnn.is_available():
        raise FndError("int8 needs oneDNN, which this build of torch lacks. Leave out int8.")


def to_int8(detector: Detector) -> Detector:
    """Convert an encoder in place, or those among an ensemble's members."""
    if not _convert(detector):
        raise FndError(
            f"int8 is for BERT, RoBERTa and ensembles with one of them. This {type(detector).__name__} "
            "would gain nothing, so leave out int8."
        )
    return detector


def _convert(detector: Any) -> bool:
    if isinstance(network := getattr(detector, "network", None), EncoderNetwork):
        network.quantize()
    elif not sum(map(_convert, getattr(detector, "members", ()))):
        return False
    detector.int8 = True
    detector.requires_grad_(False)
    detector.register_state_dict_pre_hook(_refuse)
    detector.register_load_state_dict_pre_hook(_refuse)
    return True


def _refuse(*_: Any) -> NoReturn:
    raise only_predicts()
