"""Running an export on raw text."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from fnd.deploy.export.featurizers import INPUTS, flattened, restore
from fnd.deploy.export.graph import OUTPUTS
from fnd.deploy.extras import require_extra
from fnd.errors import FndError
from fnd.features.marks import WARNINGS
from fnd.models.batches import LengthBatches
from fnd.models.predicting import PREDICT_ROWS
from fnd.models.tables import table_of
from fnd.text import strings

FORMAT = 1
KEY = "fnd"  # of the JSON in the file's metadata
BATCH = 32


class Exported:
    """A file of `fnd export` under onnxruntime on the CPU. It needs neither the checkpoint nor a backbone.

    Args:
        path: The .onnx file.
    """

    def __init__(self, path: str | Path) -> None:
        self.session = _session(Path(path).expanduser())
        try:
            self.metadata = json.loads(self.session.get_modelmeta().custom_metadata_map[KEY])
            version = self.metadata["format"]
        except (KeyError, TypeError, ValueError) as error:
            raise FndError(f"{path} is an ONNX file, but not one that `fnd export` wrote.") from error
        if version != FORMAT:
            raise FndError(f"{path} has export format {version!r}; this fnd reads {FORMAT}. Upgrade fnd.")
        self.threshold: float = self.metadata["threshold"]
        self.featurizer = restore(self.metadata["featurizer"])

    def predict(self, texts: Iterable[str] | pd.DataFrame, titles: Iterable[str] | None = None) -> np.ndarray:
        """The calibrated P(fake) of each text, or of each row of a table with `text` and perhaps `title`."""
        return self.outputs(table_of(texts, titles, None))[0]

    def judge(self, texts: Iterable[str] | pd.DataFrame, titles: Iterable[str] | None = None) -> pd.DataFrame:
        """Each text's `p_fake`, `prediction` and `warning`, as the detector gives them."""
        p_fake, _, marks = self.outputs(table_of(texts, titles, None))
        prediction = np.where(p_fake >= self.threshold, "fake", "real")
        return pd.DataFrame({"p_fake": p_fake, "prediction": prediction, "warning": WARNINGS[marks]})

    def outputs(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's P(fake), logit and `Mark`."""
        rows = rows.assign(title=strings(rows, "title"), text=strings(rows, "text"))
        results, marks = np.empty((len(OUTPUTS), len(rows))), np.empty(len(rows), int)
        for start in range(0, len(rows), PREDICT_ROWS):
            part = rows.iloc[start : start + PREDICT_ROWS]
            encoded = self.featurizer.transform(part)
            marks[start : start + PREDICT_ROWS] = self.featurizer.marks(part, encoded)
            for batch in map(np.array, LengthBatches(encoded.lengths, BATCH, None)):
                arrays = (tensor.numpy() for tensor in flattened(encoded.take(batch)))
                results[:, start + batch] = self.session.run(OUTPUTS, dict(zip(INPUTS, arrays, strict=False)))
        return results[0], results[1], marks


def _session(path: Path) -> Any:
    require_extra("export")
    if not path.is_file():
        raise FndError(f"There is no file {path}. Give the .onnx file that `fnd export` wrote.")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # else it reports to Microsoft; see its Privacy.md
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()  # which follows OMP_NUM_THREADS
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no other base
        raise FndError(f"onnxruntime cannot open {path}: {error}") from error
