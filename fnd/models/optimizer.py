"""Adam that touches only the words of the batch."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor


class LazyAdam(torch.optim.Adam):
    """`torch.optim.Adam`, but for a sparse gradient only its rows move, with neither momentum nor L2.

    Dense Adam spreads the step for a rare word over the batches that follow, through momentum. Here the
    word takes that whole step at once, and its second moment is decayed for the steps that it sat out.
    (`SparseAdam` takes only the first tenth of the step, and so needs more epochs.)
    """

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        sparse = [
            (group, table, table.grad)
            for group in self.param_groups
            for table in group["params"]
            if table.grad is not None and table.grad.is_sparse
        ]
        for group, table, grad in sparse:
            self._step_rows(group, table, grad.coalesce())
            table.grad = None
        super().step()
        return loss

    @torch.no_grad()
    def _step_rows(self, group: dict[str, Any], table: Tensor, sparse: Tensor) -> None:
        state = self.state[table]
        if not state:
            state.update(
                step=torch.zeros(()), seen=table.new_zeros(len(table), 1), square=torch.zeros_like(table)
            )
        state["step"] += 1
        step, beta = float(state["step"]), group["betas"][1]
        rows, grad = sparse.indices()[0], sparse.values()
        square = state["square"].index_select(0, rows).mul_(beta ** (step - state["seen"][rows]))
        state["square"].index_copy_(0, rows, square.addcmul_(grad, grad, value=1 - beta))
        state["seen"][rows] = step
        scale = square.div_(1 - beta**step).sqrt_().add_(group["eps"])
        table.index_copy_(0, rows, table.index_select(0, rows).addcdiv_(grad, scale, value=-group["lr"]))


def clip_gradients(parameters: Iterable[Tensor], limit: float, by_value: bool) -> None:
    """As `clip_grad_norm_` or `clip_grad_value_`, neither of which takes sparse gradients."""
    grads = []
    for parameter in parameters:
        if parameter.grad is not None and parameter.grad.is_sparse:
            parameter.grad = parameter.grad.coalesce()
            grads.append(parameter.grad.values())
        elif parameter.grad is not None:
            grads.append(parameter.grad)
    scale = (limit / (torch.nn.utils.get_total_norm(grads) + 1e-6)).clamp(max=1)
    for grad in grads:
        grad.clamp_(-limit, limit) if by_value else grad.mul_(scale)
