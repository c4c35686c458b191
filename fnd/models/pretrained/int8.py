"""Matrix products in 8-bit integers, for prediction on a CPU.

`torch.ao.quantization` and its tensor types are deprecated, so this calls the oneDNN operators that torchao
uses, which take plain tensors. Its `quantize_dynamic` also has one scale for a whole batch, so that a score
depends on the other texts, and RoBERTa's few huge channels round the rest away. Here each token has a scale
of its own, and its largest values stay in float32, as in Dettmers et al.'s LLM.int8().
"""

from collections.abc import Iterable
from typing import Self

import numpy as np
import torch
from numpy import float32 as f32
from numpy import ndarray as Array
from torch import Tensor, nn
from torch.nn import functional as F

from fnd.models.layers.kernels import HALF, ONE, kernel

OUTLIERS = 4  # values of each token that are not rounded
TOP = f32(255)
SIZE_BITS, PLACE_BITS = 0x7FFF0000, 0xFFFF


def swap_linears(modules: Iterable[nn.Module]) -> None:
    for module in modules:
        for name, child in list(module.named_modules()):
            if type(child) is nn.Linear:
                module.set_submodule(name, Int8Linear(child))


class Int8Linear(nn.Module):
    """Stands in for `linear`. Where a gradient is wanted, as for an explanation, it computes in float32."""

    weight: Tensor
    bias: Tensor

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self.register_buffer("weight", weight.T.contiguous().T)  # an outlier needs one column
        self.register_buffer(
            "bias", torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()
        )
        # Without VNNI, x86 adds the products of two neighbours in 16 bits, which holds 255 * 128 at most.
        pairs = weight[:, :-1:2] + weight[:, 1::2]
        self.scales = torch.cat([weight, pairs], dim=1).abs_().amax(dim=1).clamp(min=1e-30) / 127
        whole = (weight / self.scales[:, None]).round_()
        self.sums = whole.sum(dim=1) * self.scales
        self.packed = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)
        self.zeros = torch.zeros(len(weight), dtype=torch.long)

    def __deepcopy__(self, _: object) -> Self:
        return self  # it never changes, and oneDNN's packed weights cannot be copied

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.requires_grad or not inputs.is_cpu or inputs.dtype != torch.float32:
            return F.linear(inputs, self.weight, self.bias)
        rows = inputs.reshape(-1, inputs.shape[-1]).contiguous().numpy()
        whole, *rounding = _round(rows)
        outputs = torch.ops.onednn.qlinear_pointwise(
            *(torch.from_numpy(whole), 1.0, 0),
            *(self.packed, self.scales, self.zeros, None),
            *(1.0, 0, torch.float32, "none", [], ""),
        )
        _restore(*rounding, *(t.numpy() for t in (self.weight.T, self.sums, self.bias, outputs)))
        return outputs.view(*inputs.shape[:-1], -1)


@kernel
def _round(rows: Array) -> tuple[Array, Array, Array, Array, Array]:
    """Each row as `step * (whole - zero)`, plus its `outliers` at their `places`.

    The searches compare the floats' bits, since only a maximum of integers compiles to vector instructions.
    """
    count, width = rows.shape
    whole, steps, zeros = np.empty((count, width), np.uint8), np.empty(count, f32), np.empty(count, f32)
    outliers, places = np.empty((count, OUTLIERS), f32), np.empty((count, OUTLIERS), np.int64)
    rest, ends = np.empty(width, f32), np.empty(2, f32)
    bits, end_bits = rest.view(np.int32), ends.view(np.int32)
    for index in range(count):
        row, into = rows[index], whole[index]
        for j in range(width):
            rest[j] = row[j]
        for rank in range(OUTLIERS):  # a NaN counts as the largest, and so shows in the output
            best = np.int32(0)
            for j in range(width):
                best = max(best, np.int32(bits[j] & SIZE_BITS | j))
            at = places[index, rank] = best & PLACE_BITS
            outliers[index, rank], rest[at] = rest[at], 0
        lowest, highest = np.uint32(0), np.int32(0)
        for j in range(width):
            lowest, highest = max(lowest, np.uint32(bits[j])), max(highest, bits[j])
        end_bits[0], end_bits[1] = lowest, highest
        low = min(ends[0], f32(0))
        steps[index] = max((ends[1] - low) / TOP, f32(1e-30))
        zeros[index] = np.rint(-low / steps[index])
        inverse, shift = ONE / steps[index], zeros[index] + HALF
        for j in range(width):
            into[j] = min(np.int32(rest[j] * inverse + shift), np.int32(TOP))
    return whole, steps, zeros, outliers, places


@kernel
def _restore(
    steps: Array,
    zeros: Array,
    outliers: Array,
    places: Array,
    columns: Array,
    sums: Array,
    bias: Array,
    outputs: Array,
) -> None:
    """Undo each row's step and zero in `outputs`, and add the bias and the four outliers' products."""
    for index in range(len(outputs)):
        output, step, zero, at = outputs[index], steps[index], zeros[index], places[index]
        a, b, c, d = outliers[index]
        for_a, for_b, for_c, for_d = columns[at[0]], columns[at[1]], columns[at[2]], columns[at[3]]
        for j in range(len(output)):
            exact = a * for_a[j] + b * for_b[j] + c * for_c[j] + d * for_d[j]
            output[j] = step * (output[j] - zero * sums[j]) + exact + bias[j]
