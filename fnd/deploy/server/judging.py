"""What the server asks of a detector."""

import logging
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any

import pandas as pd
import torch

from fnd.data.reading import names
from fnd.errors import FndError
from fnd.evaluation.explain import explain
from fnd.models import Detector

log = logging.getLogger(__name__)

WARM_UP = ("The council met on Tuesday.", "市议会周二开会。")  # Chinese loads a dictionary


def columns_of(detector: Detector) -> list[str]:
    """The columns that a request must give. None may name a file, or a client could have it read."""
    columns = [name for name in detector.extra_columns if name not in ("title", "text")]
    if files := [name for name in columns if names.key(name.removeprefix("raw:")) in names.KEYS["image"]]:
        raise FndError(
            f"This detector needs the column {files[0]!r}, and a server opens no file for its clients. "
            "Use `fnd predict --input`."
        )
    if detector.reads_images:
        log.warning("Requests can give no images, so the text alone is judged.")
    return columns


def verdicts(detector: Detector, columns: list[str], rows: list[tuple[Any, ...]]) -> list[dict[str, Any]]:
    judged = detector.judge(pd.DataFrame(rows, columns=["title", "text", *columns]))
    if judged["p_fake"].hasnans:
        raise FloatingPointError
    cells = (judged[name].tolist() for name in ("p_fake", "prediction", "warning"))
    return [
        {"p_fake": p_fake, "prediction": prediction, "warning": warning or None}
        for p_fake, prediction, warning in zip(*cells, strict=True)
    ]


def warm_up(detector: Detector, columns: list[str]) -> None:
    with suppress(*[FndError] if columns else []):  # a user's featurizer may refuse blank cells
        verdicts(detector, columns, [("", text, *[""] * len(columns)) for text in WARM_UP])


def explainer(detector: Detector) -> Callable[[str, str | None], Any]:
    """For a second thread. Layers and tokenizers hold state during a call, so it shares only the weights."""
    loose = [each for layer in detector.modules() for each in vars(layer).values() if torch.is_tensor(each)]
    shared = {id(tensor): tensor for tensor in (*detector.parameters(), *detector.buffers(), *loose)}
    return partial(_explain, deepcopy(detector, shared))


def _explain(detector: Detector, text: str, title: str | None) -> dict[str, Any]:
    found = explain(detector, text, title)
    return vars(found) | {"warning": found.warning or None}
