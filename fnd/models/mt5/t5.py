"""T5's two stacks, through the model's own sublayers, but none of them spends time on padding."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from fnd.models.pretrained.attention import attend_folded
from fnd.models.pretrained.packing import Packing


class Memory(NamedTuple):
    """What the decoder attends to, (texts, time, width); where that holds a token; and what each text's image
    adds to the verdict's logit, (texts, 1)."""

    states: Tensor
    mask: Tensor
    lean: Tensor


def run_stack(stack: Any, batch: Packing, memory: Memory | None = None) -> Tensor:
    """The encoder's packed output or, given the `memory` to read, the decoder's."""
    time = batch.ids.shape[1]
    seen = batch.mask[:, None, None]
    if memory is not None:
        seen = torch.ones(time, time, dtype=torch.bool, device=seen.device).tril()
    bias = stack.block[0].layer[0].SelfAttention.compute_bias(time, time).masked_fill(~seen, -torch.inf)
    states = stack.dropout(stack.embed_tokens(batch.pack(batch.ids)))
    for block in stack.block:
        states = _attend_self(block.layer[0], states, batch, bias)
        if memory is not None:
            states = _attend_memory(block.layer[1], states, batch, memory)
        states = block.layer[-1](states)
    return stack.dropout(stack.final_layer_norm(states))


def _attend_self(layer: Any, states: Tensor, batch: Packing, bias: Tensor) -> Tensor:
    attention, normed = layer.SelfAttention, layer.layer_norm(states)
    query, key, value = (
        batch.pad_heads(project(normed), attention.n_heads)
        for project in (attention.q, attention.k, attention.v)
    )
    dropout = attention.dropout * layer.training
    mixed = F.scaled_dot_product_attention(query, key, value, bias.to(query.dtype), dropout, scale=1)
    return states + layer.dropout(attention.o(batch.pack_heads(mixed)))


def _attend_memory(layer: Any, states: Tensor, batch: Packing, memory: Memory) -> Tensor:
    attention = layer.EncDecAttention
    query = batch.pad_heads(attention.q(layer.layer_norm(states)), attention.n_heads)
    mixed = attend_folded(
        query, memory.states, memory.mask, attention.k, attention.v, attention.dropout * layer.training
    )
    return states + layer.dropout(attention.o(batch.pack_heads(mixed)))
