"""What the ranks of one training send each other. Every rank must make the same calls in the same order."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import lru_cache
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch import distributed as dist
from torch._utils import _take_tensors

from fnd.errors import FndError

T = TypeVar("T")
UNUSED, SPARSE, DENSE = range(3)
BUCKET_BYTES = 25 * 2**20  # as in DistributedDataParallel


@lru_cache(maxsize=1)
def _patient_group(world: Any) -> Any:
    """For objects, which should not pass through a GPU. Word2Vec can outlast the usual time-out, and gloo
    needs none to notice that a rank has ended."""
    return dist.new_group(backend="gloo", timeout=timedelta(days=7))


def from_each(value: T) -> list[T]:
    """Every rank's value, in their order."""
    values: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(values, value, _patient_group(dist.group.WORLD))
    return values


def from_first(compute: Callable[[], T]) -> T:
    """What the first rank computes while the others wait. Its refusal is raised on all."""
    group = _patient_group(dist.group.WORLD)
    outcome: list[Any] = [None]
    if dist.get_rank() == 0:
        try:
            outcome = [compute()]
        except FndError as error:
            outcome = [error]
    dist.broadcast_object_list(outcome, 0, group)
    if isinstance(outcome[0], FndError):
        raise outcome[0]
    return outcome[0]


def copy_from_first(tensors: Iterable[Tensor]) -> None:
    for work in [dist.broadcast(tensor.detach(), 0, async_op=True) for tensor in tensors]:
        work.wait()


def average_gradients(parameters: Iterable[Tensor]) -> None:
    """A parameter that some ranks left unused counts as 0 there, and one that all did keeps no gradient."""
    trained = [each for each in parameters if each.requires_grad]
    if not trained:
        return
    used = [UNUSED if each.grad is None else SPARSE if each.grad.is_sparse else DENSE for each in trained]
    kinds = torch.tensor(used, device=trained[0].device)
    dist.all_reduce(kinds, dist.ReduceOp.MAX)
    dense = []
    for parameter, kind in zip(trained, kinds.tolist(), strict=True):
        if kind == SPARSE:
            parameter.grad = _average_rows(parameter)
        elif kind == DENSE:
            parameter.grad = (
                torch.zeros_like(parameter) if parameter.grad is None else parameter.grad.to_dense()
            )
            dense.append(parameter.grad)
    for bucket in _take_tensors(dense, BUCKET_BYTES):  # each exchange has a fixed cost
        joined = torch.cat([grad.flatten() for grad in bucket]).div_(dist.get_world_size())
        dist.all_reduce(joined)
        for grad, mean in zip(bucket, joined.split([grad.numel() for grad in bucket]), strict=True):
            grad.copy_(mean.view_as(grad))


def _average_rows(table: Tensor) -> Tensor:
    """NCCL adds no sparse tensors, so the rows that any rank has touched travel as one dense block."""
    own = None if table.grad is None else table.grad.coalesce()
    touched = torch.zeros(len(table), dtype=torch.uint8, device=table.device)
    if own is not None:
        touched[own.indices()[0]] = 1
    dist.all_reduce(touched, dist.ReduceOp.MAX)
    rows = touched.nonzero().flatten()
    block = table.new_zeros(len(rows), *table.shape[1:])
    if own is not None:
        block[torch.searchsorted(rows, own.indices()[0])] = own.values() / dist.get_world_size()
    dist.all_reduce(block)
    return torch.sparse_coo_tensor(rows[None], block, table.shape, is_coalesced=True, check_invariants=False)
