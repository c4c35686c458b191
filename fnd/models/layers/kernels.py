"""The inner loops of the fast layers, compiled by Numba. Matrix products stay with torch.

Loops over a layer's width run innermost, on contiguous rows, so that they compile to vector instructions.
"""

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy import ndarray as Array

# Reordering is allowed, but not the assumption that values are finite: a diverged training must show as NaN.
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"})

ONE, HALF = f32(1), f32(0.5)
# Gradients fade along a text, and arithmetic on denormal numbers is many times slower on some processors.
NEGLIGIBLE = f32(1e-20)
CACHED_FILTERS = 16  # whose weights and gradients fit in a core's own cache


@njit(inline="always")
def tanh(x: f32) -> f32:
    """Lambert's continued fraction to 13 terms, within 5e-7. The C library's tanh does not vectorise."""
    x = f32(9) if x > f32(9) else x
    x = f32(-9) if x < f32(-9) else x
    s = x * x
    top = TOP[0] + s * (TOP[1] + s * (TOP[2] + s * (TOP[3] + s * (TOP[4] + s * (TOP[5] + s * TOP[6])))))
    low = LOW[0] + s * (LOW[1] + s * (LOW[2] + s * (LOW[3] + s * (LOW[4] + s * (LOW[5] + s * LOW[6])))))
    return x * top / low


def _lambert(terms: int) -> tuple[tuple[f32, ...], ...]:
    """Numerator and denominator, as polynomials in s, of 1 / (1 + s / (3 + s / (5 + ...)))."""
    top, low = np.polynomial.Polynomial([1]), np.polynomial.Polynomial([2 * terms - 1])
    for odd in range(2 * terms - 3, 0, -2):
        top, low = low, odd * low + np.polynomial.Polynomial([0, 1]) * top
    return tuple(tuple(f32(c / low.coef[0]) for c in part.coef) for part in (top, low))


TOP, LOW = _lambert(13)


@kernel
def max_over_windows(taps: Array, positions: Array, lengths: Array, best: Array, where: Array) -> None:
    """Fill `best` and `where` (texts, filters) from each token's shares (tokens, taps, filters)."""
    _, width, filters = taps.shape
    total = np.empty(filters, f32)
    for text, length in enumerate(lengths):
        top, at = best[text], where[text]
        for start in range(max(length - width, 0) + 1):
            total[:] = 0
            for tap in range(min(width, length)):
                share = taps[positions[text, start + tap], tap]
                for f in range(filters):
                    total[f] += share[f]
            for f in range(filters):
                better = (total[f] > top[f]) | (start == 0)
                top[f] = total[f] if better else top[f]
                at[f] = start if better else at[f]


@kernel
def max_over_windows_backward(
    grad: Array,
    where: Array,
    positions: Array,
    lengths: Array,
    vectors: Array,
    weight: Array,
    vectors_grad: Array,
    weight_grad: Array,
) -> None:
    """Only each filter's winning window gets gradient. `weight` is (taps, filters, vector width)."""
    width, filters, size = weight.shape
    for block in range(0, filters, CACHED_FILTERS):
        for text, length in enumerate(lengths):
            for f in range(block, min(block + CACHED_FILTERS, filters)):
                g = grad[text, f]
                if g == 0:
                    continue
                for tap in range(min(width, length)):
                    token = positions[text, where[text, f] + tap]
                    vector, vector_grad = vectors[token], vectors_grad[token]
                    row, row_grad = weight[tap, f], weight_grad[tap, f]
                    for d in range(size):
                        vector_grad[d] += g * row[d]
                        row_grad[d] += g * vector[d]


@njit(inline="always")
def _advance(z: Array, x: Array, before: Array, output: Array, cell: Array) -> None:
    """One text's LSTM step. `z` holds the recurrent product on entry, and the four gates on return."""
    size = len(cell)
    i, f, g, o = z[:size], z[size : 2 * size], z[2 * size : 3 * size], z[3 * size :]
    for j in range(4 * size):
        z[j] += x[j]
    for gate in (i, f, o):
        for j in range(size):
            gate[j] = HALF + HALF * tanh(HALF * gate[j])  # the sigmoid
    for j in range(size):
        g[j] = tanh(g[j])
    for j in range(size):
        output[j] = f[j] * before[j] + i[j] * g[j]  # by way of `output`, since `before` may be `cell`
    for j in range(size):
        cell[j] = output[j]
    for j in range(size):
        output[j] = o[j] * tanh(cell[j])


@kernel
def lstm_step_in_place(
    begin: int, count: int, tokens: Array, inputs: Array, gates: Array, now: Array, steps: Array
) -> None:
    """Advance the first `count` outputs and cell states in `now`, and copy them to any `steps`."""
    size = now.shape[1] // 2
    for text in range(count):
        both = now[text]
        _advance(gates[text], inputs[tokens[begin + text]], both[size:], both[:size], both[size:])
        if len(steps):
            into = steps[begin + text]
            for j in range(2 * size):
                into[j] = both[j]


@kernel
def lstm_step(
    step: int,
    starts: Array,
    tokens: Array,
    inputs: Array,
    gates: Array,
    steps: Array,
    states: Array,
    final: Array,
) -> None:
    """Advance the rows `starts[step]:starts[step + 1]`, whose `gates` hold the recurrent product on entry.

    `steps` gets each row's output and cell state. `states` holds the output that enters each row, so a new
    one also goes to the next step or to `final`.
    """
    size = states.shape[1]
    begin, end = starts[step], starts[step + 1]
    going_on = starts[step + 2] - end
    blank = np.zeros(size, f32)
    for text in range(end - begin):
        output, cell = steps[begin + text][:size], steps[begin + text][size:]
        before = steps[starts[step - 1] + text][size:] if step else blank
        _advance(gates[begin + text], inputs[tokens[begin + text]], before, output, cell)
        state = states[end + text] if text < going_on else final[text]
        for j in range(size):
            state[j] = output[j]


@kernel
def lstm_step_backward(
    step: int,
    starts: Array,
    tokens: Array,
    gates: Array,
    steps: Array,
    steps_grad: Array,
    state_grad: Array,
    cell_grad: Array,
    gates_grad: Array,
    inputs_grad: Array,
) -> None:
    """Turn a step's `state_grad` into `gates_grad`, add that to `inputs_grad`, carry `cell_grad` back.

    `steps_grad` has no rows if only the final states were used.
    """
    size = state_grad.shape[1]
    begin = starts[step]
    for text, row in enumerate(steps_grad[begin : starts[step + 1]]):
        for j in range(size):
            state_grad[text, j] += row[j]
        for j in range(size):
            cell_grad[text, j] += row[size + j]
    blank = np.zeros(size, f32)
    for text in range(starts[step + 1] - begin):
        z, dz, cell = gates[begin + text], gates_grad[begin + text], steps[begin + text][size:]
        i, f, g, o = z[:size], z[size : 2 * size], z[2 * size : 3 * size], z[3 * size :]
        di, df, dg, do = dz[:size], dz[size : 2 * size], dz[2 * size : 3 * size], dz[3 * size :]
        dh, dc = state_grad[text], cell_grad[text]
        before = steps[starts[step - 1] + text][size:] if step else blank
        for j in range(size):
            squashed = tanh(cell[j])
            do[j] = dh[j] * squashed * o[j] * (ONE - o[j])
            dc[j] += dh[j] * o[j] * (ONE - squashed * squashed)
        for j in range(size):
            di[j] = dc[j] * g[j] * i[j] * (ONE - i[j])
            dg[j] = dc[j] * i[j] * (ONE - g[j] * g[j])
        for j in range(size):
            df[j] = dc[j] * before[j] * f[j] * (ONE - f[j])
            dc[j] = f32(0) if abs(dc[j]) < NEGLIGIBLE else dc[j] * f[j]
        into = inputs_grad[tokens[begin + text]]
        for j in range(4 * size):
            dz[j] = f32(0) if abs(dz[j]) < NEGLIGIBLE else dz[j]
            into[j] += dz[j]
