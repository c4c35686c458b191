"""Running a detector on token vectors other than its own."""

from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from fnd.features import Tokens
from fnd.features.posts import PostBatch
from fnd.models import Detector, Ensemble
from fnd.models.encoder.network import EncoderNetwork
from fnd.models.hnn.bags import Bag
from fnd.models.layers import Embedded
from fnd.models.mt5.network import MT5Network
from fnd.models.pretrained.packing import Packing

# From a table, the number of the stream that it has read, and the vectors (texts, time, width) to new ones.
Change = Callable[[nn.Embedding, int, Tensor], Tensor]


def streams(inputs: Any) -> list[Tokens]:
    """The token sequences in a network's input, such as words and characters."""
    if isinstance(inputs, Tokens):
        return [inputs]
    if isinstance(inputs, PostBatch):  # its summary is a target
        return [inputs.text]
    if isinstance(inputs, dict):
        inputs = list(inputs.values())
    parts = inputs if isinstance(inputs, tuple | list) else ()
    return [tokens for part in parts for tokens in streams(part)]


def tables(detector: Detector) -> list[nn.Embedding]:
    """Where the detector looks up its tokens' vectors. An ensemble's are its members' own affair."""
    network = detector.network
    if isinstance(network, EncoderNetwork | MT5Network):
        encoder: Any = network.t5.encoder if isinstance(network, MT5Network) else network.encoder
        return [encoder.get_input_embeddings()]
    if isinstance(detector, Ensemble):
        return []
    return [
        each for each in network.modules() if isinstance(each, nn.Embedding) and not isinstance(each, Bag)
    ]


def has_transformer(detector: Detector) -> bool:
    return any(type(module).__module__.startswith("transformers.") for module in detector.modules())


def twin(detector: Detector) -> Any:
    """A copy that shares the weights and trains none. It can be altered while the detector serves others."""
    shared: dict[int, Any] = {id(buffer): buffer for buffer in detector.buffers()}
    shared |= {id(weight): nn.Parameter(weight.data, requires_grad=False) for weight in detector.parameters()}
    other = copy(detector)
    other._modules = deepcopy(detector._modules, shared)
    return other.eval()


class Probe:
    """Gives a detector's calibrated logits with a `Change` made to its token vectors, but not to padding."""

    def __init__(self, detector: Detector) -> None:
        self.detector = twin(detector)
        network = self.detector.network
        self.pretrained = isinstance(network, EncoderNetwork | MT5Network)
        if self.pretrained and network.cache:
            network.cache.limit = 0  # it knows a text by its tokens, whatever their vectors
        network.text_by_text = False  # as int8 may have it, but a change is made to a whole batch
        for table in tables(self.detector):
            table.register_forward_hook(self._changed)
        # A transformer keeps some 1 MB for each token's gradient.
        self.tokens_at_once = 1024 if has_transformer(detector) else 16_384

    def __call__(self, inputs: Any, change: Change) -> Tensor:
        inputs = self.detector.transfer_batch_to_device(inputs, self.detector.device, 0)
        self._streams, self._change = streams(inputs), change
        # cuDNN gives no gradient of an RNN outside training.
        with torch.enable_grad(), torch.backends.cudnn.flags(enabled=False):
            return self.detector.calibration(self.detector(inputs))

    def _changed(self, table: Any, given: tuple[Any, ...], output: Any) -> Any:
        ids = given[0].ids if isinstance(given[0], Tokens) else given[0]
        found = (at for at, tokens in enumerate(self._streams) if self.pretrained or tokens.ids is ids)
        if (stream := next(found, None)) is None:
            return output
        torch.set_grad_enabled(True)  # frozen layers run under `no_grad`, which restores the mode at its end
        batch = Packing(self._streams[stream])

        def change(vectors: Tensor) -> Tensor:
            return self._change(table, stream, vectors).where(batch.mask[..., None], vectors)

        if isinstance(output, Embedded):
            return Embedded.from_dense(change(output.dense()), output.lengths)
        return change(output) if output.ndim == 3 else batch.pack(change(batch.pad(output)))


def has_gradient(detector: Detector, rows: pd.DataFrame) -> bool:
    """Whether the verdict has one in token vectors. A user's table may hold something else."""
    if not tables(detector):
        return False
    inputs = detector.encoded(rows[:1]).take(np.arange(1))
    return Probe(detector)(inputs, lambda *given: given[-1].detach().requires_grad_()).requires_grad
