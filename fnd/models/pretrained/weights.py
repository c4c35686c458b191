"""Telling a backbone's frozen part from its trained part."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from fnd.models.network import evaluating


def store_only(module: nn.Module, trained: Collection[Tensor]) -> None:
    """Leave all but `trained` out of the module's `state_dict`. On loading, the rest stays as it is."""
    kept = set(map(id, trained))
    left = [name for name, value in module.state_dict(keep_vars=True).items() if id(value) not in kept]
    module.register_state_dict_post_hook(partial(_leave_out, left))
    module.register_load_state_dict_pre_hook(partial(_fill_in, left))


def _leave_out(names: list[str], module: nn.Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    for name in names:
        del state[prefix + name]


def _fill_in(names: list[str], module: nn.Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    own = dict(module.named_parameters(remove_duplicate=False)) | dict(module.named_buffers())
    state.update({prefix + name: own[name] for name in names})


@contextmanager
def frozen(module: nn.Module) -> Iterator[None]:
    """With no dropout, gradient or mixed precision, so that an output depends on its input alone."""
    device = next(module.parameters()).device
    with evaluating(module), torch.no_grad(), torch.autocast(device.type, enabled=False):
        yield
