"""Attention for a few queries over many tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def attend_folded(
    query: Tensor, states: Tensor, mask: Tensor, key: nn.Linear, value: nn.Linear, dropout: float
) -> Tensor:
    """softmax(query . key(states)) value(states), for a query of (texts, heads, queries, head width).

    The key's weights go to the queries and the value's to the weighted sums, so no token is projected.
    The key's bias shifts all of a query's scores alike, and drops out.
    """
    heads = (query.shape[1], -1)
    probe = torch.einsum("bhqd,hdw->bhqw", query, key.weight.unflatten(0, heads)).flatten(1, 2)
    weights = F.dropout((probe @ states.mT).masked_fill(~mask[:, None], -torch.inf).softmax(dim=2), dropout)
    mixed = torch.einsum(
        "bhqw,hdw->bhqd", (weights @ states).unflatten(1, heads), value.weight.unflatten(0, heads)
    )
    if value.bias is None:
        return mixed
    return mixed + weights.sum(dim=2).unflatten(1, heads)[..., None] * value.bias.unflatten(0, heads)[:, None]
