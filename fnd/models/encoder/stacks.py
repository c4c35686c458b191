"""Running the lower or the upper layers of an encoder alone. States are packed: (all tokens, width)."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from fnd.models.pretrained.attention import attend_folded
from fnd.models.pretrained.packing import Packing

BERT_LIKE = ("bert", "roberta", "xlm-roberta", "camembert")
FEED_TOKENS = 1024
_attend: Any = nn.functional.scaled_dot_product_attention


def stack_of(model: Any) -> "Stack":
    config = model.config
    usual = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return (BertStack if config.model_type in BERT_LIKE and usual else Stack)(model)


class Stack:
    """Any encoder, through its own `forward`. `layers` is empty if they do not stand in one list."""

    def __init__(self, model: Any) -> None:
        self.model, self.depth = model, model.config.num_hidden_layers
        lists = (
            (path, module)
            for path, module in model.named_modules()
            if isinstance(module, nn.ModuleList) and len(module) == self.depth
        )
        self.path: str
        self.path, self.layers = next(lists, ("", nn.ModuleList()))

    def lower(self, batch: Packing, count: int) -> list[Tensor]:
        """The output of each of the first `count` layers."""
        if count == self.depth:
            states = self._forward(batch, output_hidden_states=True).hidden_states[1:]
        else:
            states = []
            with self._only(self.layers[:count]) as hooks:
                for layer in self.layers[:count]:
                    hooks.enter_context(layer.register_forward_hook(lambda *call: states.append(call[2])))
                self._forward(batch)
        return [batch.pack(each[0] if isinstance(each, tuple) else each) for each in states]

    def upper(self, batch: Packing, states: Tensor | None, start: int) -> Tensor:
        """Each text's first token after the last layer, given the `states` that enter layer `start`."""
        if states is None:
            return self._forward(batch).last_hidden_state[:, 0]
        with self._only(self.layers[start:]) as hooks:
            swap = self.layers[start].register_forward_pre_hook(
                lambda _, args: (batch.pad(states), *args[1:])
            )
            hooks.enter_context(swap)
            return self._forward(batch).last_hidden_state[:, 0]

    def _forward(self, batch: Packing, **options: Any) -> Any:
        return self.model(input_ids=batch.ids, attention_mask=batch.mask.long(), return_dict=True, **options)

    @contextmanager
    def _only(self, layers: nn.Module) -> Iterator[ExitStack]:
        with ExitStack() as undo:
            undo.callback(self.model.set_submodule, self.path, self.layers)
            self.model.set_submodule(self.path, layers)
            yield undo


class BertStack(Stack):
    """BERT's layout, with the model's own sublayers, but none of them spends time on padding."""

    def lower(self, batch: Packing, count: int) -> list[Tensor]:
        states = [self._embedded(batch)]
        for layer in self.layers[:count]:
            states.append(_all_tokens(layer, states[-1], batch))
        return states[1:]

    def upper(self, batch: Packing, states: Tensor | None, start: int) -> Tensor:
        states = self._embedded(batch) if states is None else states
        for layer in self.layers[start:-1]:
            states = _all_tokens(layer, states, batch)
        return _first_token(self.layers[-1], states, batch)

    def _embedded(self, batch: Packing) -> Tensor:
        return batch.pack(self.model.embeddings(input_ids=batch.ids))


def _all_tokens(layer: Any, states: Tensor, batch: Packing) -> Tensor:
    attention = layer.attention.self
    heads, dropout = attention.num_attention_heads, attention.dropout.p * attention.training
    projected = [project(states) for project in (attention.query, attention.key, attention.value)]
    if states.is_cpu:  # where padding costs time and memory, and a call for each text does not
        texts = zip(*(batch.split(each.unflatten(1, (heads, -1))) for each in projected), strict=True)
        outputs = (_attend(*(each.transpose(0, 1)[None] for each in text), None, dropout) for text in texts)
        mixed = torch.cat([output[0].transpose(0, 1) for output in outputs]).flatten(1)
    else:
        padded = (batch.pad_heads(each, heads) for each in projected)
        mixed = batch.pack_heads(_attend(*padded, batch.mask[:, None, None], dropout))
    states = layer.attention.output(mixed, states)
    if states.is_cpu and not torch.is_grad_enabled():  # wide tensors of a whole batch need fresh pages
        return torch.cat([layer.feed_forward_chunk(part) for part in states.split(FEED_TOKENS)])
    return layer.feed_forward_chunk(states)


def _first_token(layer: Any, states: Tensor, batch: Packing) -> Tensor:
    """The head reads no other token of the last layer."""
    attention, states = layer.attention.self, batch.pad(states)
    query = attention.query(states[:, 0]).unflatten(1, (attention.num_attention_heads, 1, -1))
    dropout = attention.dropout.p * attention.training
    mixed = attend_folded(
        query * query.shape[3] ** -0.5, states, batch.mask, attention.key, attention.value, dropout
    )
    return layer.feed_forward_chunk(layer.attention.output(mixed.flatten(1), states[:, 0]))
