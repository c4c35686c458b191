"""Proximal policy optimisation of the summary, rewarded by ROUGE-1."""

from collections import Counter
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from fnd.features import Tokens
from fnd.features.segmentation import segment
from fnd.models.batches import Batch
from fnd.models.mt5.network import MT5Network
from fnd.models.network import evaluating

GAE_LAMBDA = 0.95


def rouge1(output: str, reference: str) -> float:
    """The share of the reference's words that the output has, each counted at most as often as it occurs."""
    said, wanted = (
        Counter(word for word in segment(text.lower(), len(text)) if word[0].isalnum())
        for text in (output, reference)
    )
    return (said & wanted).total() / max(wanted.total(), 1)


def decoded(tokenizer: Any, tokens: Tokens) -> list[str]:
    texts = [ids[:length] for ids, length in zip(tokens.ids.tolist(), tokens.lengths.tolist(), strict=True)]
    return tokenizer.batch_decode(texts, skip_special_tokens=True)


def rouges(tokenizer: Any, outputs: Tokens, references: Tokens) -> list[float]:
    return list(map(rouge1, decoded(tokenizer, outputs), decoded(tokenizer, references)))


def advantages(rewards: Tensor, values: Tensor) -> Tensor:
    """Generalised advantage estimates for one summary, with no discount."""
    surprises = rewards + F.pad(values[1:], (0, 1)) - values
    time = torch.arange(len(rewards), device=rewards.device)
    return (GAE_LAMBDA ** (time - time[:, None]).clamp(min=0)).triu().to(surprises) @ surprises


def clipped_loss(log_ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    ratio = log_ratio.exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()


class Rollout(NamedTuple):
    """One sampled summary, with a value for each of its tokens."""

    ids: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


@dataclass
class PPO:
    """The policy is the network, and the reference a copy of it as it is when this is built."""

    network: MT5Network
    tokenizer: Any
    limit: int
    kl_penalty: float
    clip: float
    temperature: float

    def __post_init__(self) -> None:
        network = self.network
        # Only the decoder and the image's token change, so the rest is shared.
        unchanging = network.t5.encoder, network.t5.shared.weight, network.vision
        self.reference = deepcopy(network, {id(part): part for part in unchanging})
        self.rollouts: dict[int, Rollout] = {}

    def sample(self, batches: Iterable[Batch], pool: Callable[[Any], list[Any]] = lambda own: [own]) -> float:
        """Replace the rollouts by new ones for these rows, and return their mean ROUGE-1. A network that
        has diverged gets none. `pool` adds those of the other ranks."""
        parts, self.rollouts = pool(self._roll_out(batches)), {}
        if None in parts:
            return 0.0
        self.rollouts = {row: rollout for rollouts, _ in parts for row, rollout in rollouts.items()}
        gains = torch.cat([rollout.advantages for rollout in self.rollouts.values()])
        self.spread, self.centre = torch.std_mean(gains, correction=0)
        return sum(sum(scores) for _, scores in parts) / len(self.rollouts)

    @torch.no_grad()
    def _roll_out(self, batches: Iterable[Batch]) -> tuple[dict[int, Rollout], list[float]] | None:
        rollouts, scores = {}, []
        with evaluating(self.network), evaluating(self.reference):
            for posts, fake, rows in batches:
                memory = self.network.read(posts)
                if not self.network.first_state(memory).isfinite().all():
                    return None
                said = self.network.write(memory, fake, self.limit, self.temperature)
                _, log_probs, states = self.network.follow(memory, fake, said, self.temperature)
                _, before, _ = self.reference.follow(self.reference.read(posts), fake, said, self.temperature)
                per_token = (
                    log_probs,
                    -self.kl_penalty * (log_probs - before),
                    self.network.value(states)[:, 0],
                )
                earned = rouges(self.tokenizer, said, posts.summary)
                parts = (each.float().split(said.lengths.tolist()) for each in per_token)
                for row, ids, score, chosen, rewards, values in zip(
                    rows.tolist(), said.ids, earned, *parts, strict=True
                ):
                    rewards[-1] += score
                    gains = advantages(rewards, values)
                    rollouts[row] = Rollout(ids[: len(chosen)], chosen, gains, gains + values)
                scores += earned
        return rollouts, scores

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The policy's and the value's loss together, and the verdicts' logits."""
        ids, *stored = zip(*(self.rollouts[row] for row in batch.rows.tolist()), strict=True)
        old_log_probs, gains, returns = map(torch.cat, stored)
        said = Tokens(pad_sequence(list(ids), batch_first=True), ids[0].new_tensor(list(map(len, ids))))
        with evaluating(self.network):
            memory = self.network.read(batch.inputs)
            logits, log_probs, states = self.network.follow(memory, batch.labels, said, self.temperature)
        policy = clipped_loss(
            log_probs - old_log_probs, (gains - self.centre) / (self.spread + 1e-6), self.clip
        )
        return policy + F.mse_loss(self.network.value(states)[:, 0].float(), returns) / 2, logits
