"""Weights from inside a network, summed over the tokens of each typed word."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fnd.errors import FndError
from fnd.evaluation.explain.deleting import Weights
from fnd.evaluation.explain.passage import Passage
from fnd.evaluation.explain.probe import Probe, has_gradient, streams, tables, twin
from fnd.evaluation.explain.reading import NO_WORD, token_owners
from fnd.features.sequences import PADDING
from fnd.models import Detector
from fnd.models.encoder.network import EncoderNetwork
from fnd.models.hnn.bags import Bag
from fnd.models.mt5.network import MT5Network

STEPS, TRANSFORMER_STEPS = 64, 16


def offers_gradients(detector: Detector) -> bool:
    """Words that also reach the verdict through a bag would get only a part of their weight."""
    return bool(tables(detector)) and not any(isinstance(module, Bag) for module in detector.modules())


def gradients(detector: Detector, passage: Passage, seed: int) -> Weights:
    """Each word has a gate, which takes its tokens' vectors from the blank token's (0) to their own (1)."""
    from captum.attr import IntegratedGradients

    if not has_gradient(detector, rows := passage.rows()):
        raise FndError(
            "This detector's verdict has no gradient in token vectors. Choose from: deletion, shap."
        )
    probe, owners, features = Probe(detector), token_owners(detector, passage), detector.encoded(rows)
    tokenizer = getattr(detector.featurizer, "tokenizer", None)
    blank = (tokenizer.mask_token_id or tokenizer.unk_token_id or 0) if tokenizer else PADDING

    def logits(gates: Tensor) -> Tensor:
        def gated(table: nn.Embedding, stream: int, vectors: Tensor) -> Tensor:
            opened = F.pad(gates, (0, 1), value=1)[:, owners[stream], None]  # NO_WORD is the last
            return table.weight[blank].lerp(vectors, opened.to(vectors))

        return probe(features.take(np.zeros(len(gates), int)), gated).cpu()

    values = IntegratedGradients(logits).attribute(
        torch.ones(1, len(passage)),
        n_steps=TRANSFORMER_STEPS if probe.pretrained else STEPS,
        internal_batch_size=max(probe.tokens_at_once // max(map(len, owners)), 1),
    )
    return np.arange(len(passage)), values[0].double().numpy()


def attention_of(detector: Detector) -> Callable[[Any], Tensor] | None:
    """What gives each token's attention (texts, time), if the detector's verdict rests on any."""
    network: Any = detector.network
    if isinstance(network, MT5Network) or (isinstance(network, EncoderNetwork) and network.tunes):
        return partial(_transformer_attention, detector)
    return getattr(network, "attention_weights", None) if getattr(network, "attention", True) else None


def attention(detector: Detector, passage: Passage, seed: int) -> Weights:
    (tokens,) = detector.map_rows(attention_of(detector), passage.rows())  # type: ignore[arg-type]
    owners = token_owners(detector, passage)[0]
    worded = owners != NO_WORD
    weights = np.bincount(owners[worded], tokens.cpu().numpy()[worded], len(passage))
    return np.arange(len(passage)), weights / (weights.sum() or 1)


def _transformer_attention(detector: Detector, inputs: Any) -> Tensor:
    """The last layer's, from the position that the verdict is read at, averaged over the heads."""
    network, ids = twin(detector).network, streams(inputs)[0].ids
    model = network.t5 if isinstance(network, MT5Network) else network.encoder
    for part in model.modules():
        if hasattr(part, "set_attn_implementation"):
            part.set_attn_implementation("eager")  # the others keep no weights
    if isinstance(network, MT5Network):
        start = torch.full_like(ids[:, :1], network.start)
        layers = model(input_ids=ids, decoder_input_ids=start, output_attentions=True).cross_attentions
    else:
        layers = model(input_ids=ids, output_attentions=True).attentions
    return layers[-1][:, :, 0].mean(dim=1)
