"""Tracing a detector's network, with its calibration, into an ONNX graph."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor, nn

from fnd.deploy.export.featurizers import INPUTS, flattened, nested
from fnd.features import Tokens
from fnd.features.sequences import UNKNOWN
from fnd.models import Detector
from fnd.models.encoder.network import EncoderNetwork
from fnd.models.layers import Embedded, FinalLSTM
from fnd.models.network import evaluating

OPSET = 17
OUTPUTS = ("p_fake", "logit")


class _Calibrated(nn.Module):
    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.network, self.calibration = detector.network, detector.calibration

    def forward(self, *tensors: Tensor) -> tuple[Tensor, Tensor]:
        network, inputs = self.network, nested(tensors)
        raw = _unpacked(network, *tensors) if isinstance(network, EncoderNetwork) else network(inputs)
        logit = raw.flatten() * self.calibration.slope + self.calibration.offset  # few runtimes have float64
        return logit.sigmoid(), logit


def _unpacked(network: EncoderNetwork, ids: Tensor, lengths: Tensor) -> Tensor:
    """The network's result through the backbone's own `forward`, with no cache and no packing."""
    mask = torch.arange(ids.shape[1]) < lengths[:, None]
    output = network.encoder(
        input_ids=ids, attention_mask=mask.long(), output_hidden_states=True, return_dict=True
    )
    shares = (mask.float() / lengths[:, None].float())[..., None]
    parts = [
        ((output.hidden_states[layer + 1] * shares).sum(dim=1) - centre) / spread
        for layer, centre, spread in zip(network.pooled, network.centre, network.spread, strict=True)
    ]
    return network.head(torch.cat(parts + [output.last_hidden_state[:, 0]] * network.tunes, dim=1))


def _final_states(lstm: FinalLSTM, words: Embedded) -> Tensor:
    """`FinalLSTM` without packing, on which the exporter fails. The second direction reads texts reversed."""
    time = torch.arange(words.positions.shape[1])
    backwards = words.positions.gather(1, (words.lengths[:, None] - 1 - time).clamp(min=0))
    start, finals = torch.zeros(1, words.lengths.shape[0], lstm.hidden_size), []
    for weights, positions in zip(lstm.all_weights, (words.positions, backwards), strict=False):
        steps = words._replace(positions=positions).dense()
        states, *_ = torch.lstm(
            steps,
            (start, start),
            list(weights),
            True,
            1,
            0.0,
            train=False,
            bidirectional=False,
            batch_first=True,
        )
        finals.append(Embedded.from_dense(states, words.lengths).last())
    return torch.cat(finals, dim=1)


def _unique(graph: Any, values: Any, *_: Any) -> tuple[Any, Any, Any]:
    """ONNX's `Unique` gives the inverse flat, and torch's own translation leaves it so."""
    distinct, _first, inverse, counts = graph.op("Unique", values, sorted_i=1, outputs=4)
    return distinct, graph.op("Reshape", inverse, graph.op("Shape", values)), counts


@contextmanager
def _translating(detector: Detector) -> Iterator[None]:
    with ExitStack() as undo, warnings.catch_warnings(action="ignore"):
        torch.onnx.register_custom_op_symbolic("aten::_unique2", _unique, OPSET)
        undo.callback(torch.onnx.unregister_custom_op_symbolic, "aten::_unique2", OPSET)
        for layer in detector.modules():
            if isinstance(layer, FinalLSTM):
                undo.enter_context(patch.object(layer, "forward", partial(_final_states, layer)))
        # On a failure torch would print the whole graph among the command's results.
        undo.enter_context(patch.object(torch._C, "_jit_onnx_log", create=True))
        yield


def trace(detector: Detector, featurizer: dict[str, Any], path: Path) -> None:
    # At the greatest length, since a loop over a text's length is unrolled, and with padding to be masked.
    limits = [featurizer[limit] for limit in ("max_tokens", "max_chars") if limit in featurizer]
    example = [part for limit in limits for part in flattened(_example(limit))]
    names = INPUTS[: len(example)]
    axes = {name: {0: "texts"} for name in names + OUTPUTS}
    for name, axis in zip(names[::2], ("tokens", "characters"), strict=False):
        axes[name][1] = axis
    with _translating(detector), evaluating(detector), torch.no_grad():
        torch.onnx.export(
            _Calibrated(detector).eval(),
            tuple(example),
            str(path),
            input_names=names,
            output_names=OUTPUTS,
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,  # tracing takes the layers as they are, whose shapes depend on the data
        )


def _example(limit: int) -> Tokens:
    return Tokens(torch.full((2, limit), UNKNOWN), torch.tensor([limit, 1]))
