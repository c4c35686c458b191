"""The shape of a detector's network."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn


class Network(nn.Module):
    """Features apart from the head, which maps them to the logit of P(fake)."""

    head: nn.Module

    def features(self, inputs: Any) -> Tensor:
        """One vector per text."""
        raise NotImplementedError

    def forward(self, inputs: Any) -> Tensor:
        return self.head(self.features(inputs))


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Switch dropout off for a while."""
    was_training = module.training
    module.eval()
    try:
        yield
    finally:
        module.train(was_training)
