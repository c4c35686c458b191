"""The game that the network plays in training: to tell genuine sequences from a generator's."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fnd.models.layers import Embedded

CHANNELS, ZEROED = 64, 0.15
# Below this logit the critic's gradient (1e-4) stops shrinking, since the generator's is a multiple of it.
SUREST = -9.0


class Generated(NamedTuple):
    """The sequences, with one row of `vectors` per token in reading order; their mean absolute error; and
    the generator's own P(fake) for each text."""

    words: Embedded
    error: Tensor
    p_fake: Tensor


class Generator(nn.Module):
    """A convolutional autoencoder that restores sequences with some tokens zeroed."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.encoder = nn.Conv1d(size, CHANNELS, 3, padding=1)
        self.decoder = nn.Conv1d(CHANNELS, size, 3, padding=1)
        self.head = nn.Linear(CHANNELS, 1)

    def forward(self, words: Embedded) -> Generated:
        mask = words.mask
        genuine = words.vectors[words.positions[mask]]
        rows = (mask.flatten().cumsum(0) - 1).view_as(mask)
        first = (torch.arange(mask.shape[1], device=mask.device) == 0).expand_as(mask)[mask]
        kept = torch.rand(len(genuine), 1, device=mask.device) >= ZEROED
        code = _along_texts(self.encoder, genuine * kept, first).relu()
        restored = _along_texts(self.decoder, code, first)
        p_fake = self.head(Embedded(code, rows, words.lengths).mean()).flatten().sigmoid()
        return Generated(Embedded(restored, rows, words.lengths), F.l1_loss(restored, genuine), p_fake)


def _along_texts(convolution: nn.Conv1d, rows: Tensor, first: Tensor) -> Tensor:
    """A convolution of width 3 over texts laid end to end, each of which starts at a `first` row."""
    before, own, after = convolution.weight.permute(2, 1, 0).contiguous()
    joined = ~first[1:, None]
    total = torch.addmm(convolution.bias, rows, own)  # type: ignore[arg-type]
    return (
        total
        + F.pad(rows[:-1] @ before * joined, (0, 0, 1, 0))
        + F.pad(rows[1:] @ after * joined, (0, 0, 0, 1))
    )


class Adversary(nn.Module):
    """The generator, and the critic: a second head of the network, whose logit is that of `genuine`."""

    def __init__(self, size: int, units: int) -> None:
        super().__init__()
        self.generator, self.critic = Generator(size), nn.Linear(units, 1)

    def play(
        self, words: Embedded, forged: Embedded, fuse: Callable[[Embedded], Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The features of `words`, and a loss whose gradient is each player's own:

            network and critic:  BCE(critic(words), 1) + BCE(critic(forged), 0)
            generator:           BCE(critic(forged), 1)

        Both reach a forged text through its one logit, so their gradients differ by one factor per text. One
        pass forward and one back therefore serve both, rescaled where the gradient enters the generator.
        """
        entry = forged.vectors.view_as(forged.vectors)  # other losses on the same vectors are not rescaled
        both = Embedded(
            torch.cat([words.vectors, entry]),
            torch.cat([words.positions, forged.positions + len(words.vectors)]),
            words.lengths.repeat(2),
        )
        features = fuse(both)
        on_genuine, on_forged = self.critic(features).flatten().float().chunk(2)
        seen = on_forged.detach()
        floored = seen.clamp(min=SUREST)
        if entry.requires_grad:
            factor = (-(-seen).sigmoid() / floored.sigmoid()).repeat_interleave(words.lengths)
            entry.register_hook(lambda grad: (grad * factor[:, None]).to(grad.dtype))
        loss = F.softplus(-on_genuine) + F.softplus(on_forged - seen + floored) + F.softplus(-seen)
        return features.chunk(2)[0], loss.mean()
