"""An encoder whose lower layers are frozen and cached, under a classification head."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from fnd.errors import FndError
from fnd.features import Tokens
from fnd.features.hub import Backbone
from fnd.features.sequences import Sequences
from fnd.models.encoder.stacks import BertStack, Stack, stack_of
from fnd.models.network import Network
from fnd.models.pretrained.cache import Cache
from fnd.models.pretrained.int8 import swap_linears
from fnd.models.pretrained.packing import FROZEN_BATCH, Packing, fetch_texts, fill_texts
from fnd.models.pretrained.weights import frozen, store_only

POOLED = 3  # frozen layers whose mean over the tokens the head reads
SCALE_TEXTS = 512


class EncoderNetwork(Network):
    """The head reads the trained layers' first token, and the standardised means of some frozen layers."""

    centre: Tensor
    spread: Tensor
    text_by_text = False

    def __init__(
        self, backbone: Backbone, trained_layers: int | Literal["all"], dropout: float, cache_gb: float
    ) -> None:
        super().__init__()
        self.encoder = backbone.model().train()
        self.stack = stack_of(self.encoder)
        depth, width = self.stack.depth, self.encoder.config.hidden_size
        self.cut = 0 if trained_layers == "all" else max(depth - trained_layers, 0)
        self.tunes = self.cut < depth
        self.encoder.requires_grad_(not self.cut)
        if self.cut and self.tunes:
            self._require_separable(backbone)
            self.stack.layers[self.cut :].requires_grad_()
        if getattr(self.encoder, "pooler", None) is not None:
            self.encoder.pooler.requires_grad_(False)
        store_only(self.encoder, [weight for weight in self.encoder.parameters() if weight.requires_grad])

        # From the middle of the frozen part to its top. The cache holds every layer's mean.
        self.pooled = sorted(
            {round(at) - 1 for at in np.linspace(-(-self.cut // 2), self.cut, POOLED)} - {-1}
        )
        self.register_buffer("centre", torch.zeros(len(self.pooled), width))
        self.register_buffer("spread", torch.ones(len(self.pooled), width))
        self.cache = Cache(f"{backbone.revision} encoder {self.cut}", width, cache_gb)
        linear = nn.Linear((len(self.pooled) + self.tunes) * width, 1)
        nn.init.zeros_(linear.weight)
        self.head = nn.Sequential(nn.Dropout(dropout), linear)

    def features(self, inputs: Tokens) -> Tensor:
        if self.text_by_text and len(inputs.lengths) > 1:
            texts = (Tokens(ids[None, :length], length[None]) for ids, length in zip(*inputs, strict=True))
            return torch.cat([self.features(text) for text in texts])
        batch = Packing(inputs)
        if not self.cut:
            return self.stack.upper(batch, None, 0)
        outputs = self._fetched(inputs)
        means = torch.stack([output[self.pooled] for output in outputs])
        parts = [((means - self.centre) / self.spread).flatten(1)]
        if self.tunes:
            states = torch.cat([output[self.cut :] for output in outputs])
            parts.append(self.stack.upper(batch, states, self.cut))
        return torch.cat(parts, dim=1)

    def precompute(self, texts: Sequences) -> None:
        if self.cut:
            fill_texts(self.cache, texts, self.cut + texts.lengths * self.tunes, self._frozen_outputs)

    def quantize(self) -> None:
        """Compute in int8 from now on, and so leave the cache alone."""
        self.cache = Cache("int8", self.cache.width, limit_gb=0)
        # Padding moves attention's last digit, and rounding would magnify that into a score's second.
        self.text_by_text = not isinstance(self.stack, BertStack)
        # BERT's last layer, if trained, reads one token and has nothing to gain.
        whole = self.text_by_text or not self.tunes
        swap_linears([self.encoder] if whole else self.stack.layers[:-1])

    def fit_scale(self, texts: Sequences) -> None:
        """Standardise by a sample of the training texts, or a few constant directions drown the rest."""
        if self.cut:
            rows = np.arange(len(texts.lengths))[:: -(-len(texts.lengths) // SCALE_TEXTS)]
            batches = np.array_split(rows[texts.lengths[rows].argsort()], -(-len(rows) // FROZEN_BATCH))
            means = [output[self.pooled] for batch in batches for output in self._fetched(texts.take(batch))]
            spread, centre = torch.std_mean(torch.stack(means), dim=0, correction=0)
            self.centre.copy_(centre)
            self.spread.copy_(spread.clamp(min=1e-3))

    def _fetched(self, tokens: Tokens) -> list[Tensor]:
        return [output.to(self.centre) for output in fetch_texts(self.cache, tokens, self._frozen_outputs)]

    def _frozen_outputs(self, tokens: Tokens) -> list[Tensor]:
        """For each text, every frozen layer's mean, followed by the tokens that enter the trained layers."""
        batch = Packing(tokens, self.centre.device)
        with frozen(self.encoder):
            layers = [batch.split(states) for states in self.stack.lower(batch, self.cut)]
        return [
            torch.cat([states.mean(dim=0, keepdim=True) for states in text] + [text[-1]] * self.tunes)
            for text in zip(*layers, strict=True)
        ]

    def _require_separable(self, backbone: Backbone) -> None:
        """An unfamiliar layout must show that its two parts, run apart, give what the whole does."""
        if type(self.stack) is not Stack:
            return
        probe = Packing(Tokens(torch.arange(5, 13)[None], torch.tensor([8])))
        with frozen(self.encoder):
            whole = self.stack.upper(probe, None, 0)
            try:
                apart = self.stack.upper(probe, self.stack.lower(probe, self.cut)[-1], self.cut)
            except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
                apart = None
        if apart is None or not torch.allclose(whole, apart, atol=1e-4):
            raise FndError(
                f"The layers of {backbone.name} cannot be trained apart. "
                "Set `trained_layers` to all, or to 0."
            )
