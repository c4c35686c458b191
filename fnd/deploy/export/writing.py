"""Writing an export, which appears only once it agrees with its checkpoint."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.special import expit

from fnd import __version__
from fnd.deploy.export.exported import FORMAT, KEY, Exported
from fnd.deploy.export.featurizers import KINDS, describe
from fnd.deploy.export.graph import trace
from fnd.deploy.export.probes import probes
from fnd.deploy.extras import require_extra
from fnd.errors import FndError
from fnd.features.subwords import Subwords
from fnd.models import Detector
from fnd.models.encoder.network import EncoderNetwork

EXPORTABLE = (
    *("CNNBiLSTM", "CNN", "RNN", "LSTM", "BiLSTM", "CNNLSTM", "HNN", "QCLSTM"),
    *("BERT", "RoBERTa", "EncoderKernel"),
)
TOLERANCE = 1e-4
ONE_FILE = 2 * 10**9  # bytes; protobuf's limit is 2 GiB


def check_output(path: Path) -> None:
    """Only an earlier export may be replaced, and only if it is one file, which can be swapped at once."""
    require_extra("export")
    if path.suffix.lower() != ".onnx" or path.is_dir():
        raise FndError(f"`--output` takes an ONNX file, such as detector.onnx; got {path}.")
    if _weights(path).exists():
        raise FndError(f"{_weights(path)} is in the way. Delete it, or give `--output` another name.")
    if path.exists() and path.stat().st_size and not _is_export(path):
        raise FndError(f"{path} exists and is no export of fnd. Give `--output` another name.")


def export(detector: Detector, path: Path) -> dict[str, Any]:
    """Write the detector to `path`, and return how closely the file agreed with it."""
    check_output(path)
    _require_exportable(detector)
    metadata: dict[str, Any] = {
        "format": FORMAT,
        "fnd": __version__,
        "detector": type(detector).__name__,
        "threshold": detector.threshold,
        "calibration": detector.calibration._asdict(),
        "featurizer": describe(detector.featurizer),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as scratch:
        traced, draft = Path(scratch, "traced", path.name), Path(scratch, path.name)
        traced.parent.mkdir()
        try:
            trace(detector, metadata["featurizer"], traced)
            _save_with(metadata, traced, draft)
            agreement = _check(detector, Exported(draft))
        except OSError:
            raise
        except Exception as error:  # a user's network can fail in torch, onnx or onnxruntime
            cause = " ".join(str(error).split())[:300]
            raise FndError(
                f"This {type(detector).__name__} does not translate to ONNX, so nothing was written. "
                f"`fnd serve` takes any detector. The cause: {cause}"
            ) from error
        check_output(path)
        if _weights(draft).exists():
            _weights(draft).replace(_weights(path))
        draft.replace(path)
    return agreement


def _require_exportable(detector: Detector) -> None:
    kind = type(detector.featurizer)
    if kind not in KINDS or (kind is Subwords and not isinstance(detector.network, EncoderNetwork)):
        raise FndError(
            f"{type(detector).__name__} cannot be exported. These can: {', '.join(EXPORTABLE)}, and your own "
            "networks over `WordSequences`. `fnd serve` takes any detector."
        )


def _save_with(metadata: dict[str, Any], traced: Path, path: Path) -> None:
    import onnx

    model = onnx.load(traced)
    onnx.helper.set_model_props(model, {KEY: json.dumps(metadata)})
    size = sum(file.stat().st_size for file in traced.parent.iterdir())
    onnx.save(model, path, save_as_external_data=size > ONE_FILE, location=_weights(path).name)


def _check(detector: Detector, exported: Exported) -> dict[str, Any]:
    """In one padded batch, and the shortest and longest alone. Logits too, since 0 and 1 hide any error."""
    rows = probes(detector.featurizer)
    expected, largest = detector.logits(rows).numpy(), 0.0
    for part in (rows.index, [0], [rows["text"].str.len().idxmax()]):
        p_fake, logits, _ = exported.outputs(rows.iloc[part])
        off = np.abs(p_fake - expit(expected[part])).max()
        if not (off <= TOLERANCE and np.allclose(logits, expected[part], rtol=1e-2, atol=1e-3)):
            raise FndError(f"onnxruntime's logits are off by {np.abs(logits - expected[part]).max():.2g}.")
        largest = max(largest, float(off))
    return {"checked_texts": len(rows), "largest_difference": largest}


def _weights(path: Path) -> Path:
    return path.with_name(f"{path.name}.data")


def _is_export(path: Path) -> bool:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return any(entry.key == KEY for entry in onnx.load(path, load_external_data=False).metadata_props)
    except DecodeError:
        return False
