"""The compiled loops of segmentation. They see many texts as one array of code points."""

import numpy as np
from numpy import ndarray as Array

from fnd.features.chinese import FIRST, LAST, NO_MODEL, Model, cut, kernel, model
from fnd.features.codes import CHINESE, INSIDE, OPENS, SPACE, character_kinds, code_points


def tokens(texts: list[str], limit: int) -> tuple[list[str], Array, Array, Array]:
    """The distinct tokens, each token's place among them, each text's count, and whether it has more."""
    joined = "".join(texts)
    codes, stops = code_points(joined), np.cumsum([len(text) for text in texts], dtype=np.int64)
    chinese = model() if ((codes >= FIRST) & (codes <= LAST)).any() else NO_MODEL
    spans, counts, more = _spans(codes, stops, min(limit, len(codes)), character_kinds(), chinese)
    places, distinct = _distinct(codes, spans)
    return (
        [joined[start:stop] for start, stop in zip(*distinct.T.tolist(), strict=True)],
        places,
        counts,
        more,
    )


@kernel
def _spans(codes: Array, stops: Array, limit: int, kinds: Array, chinese: Model) -> tuple[Array, ...]:
    spans = np.empty((min(len(codes), len(stops) * limit), 2), np.int64)
    counts, more = np.zeros(len(stops), np.int64), np.zeros(len(stops), np.bool_)
    ends = np.zeros(len(codes), np.bool_)
    at = total = 0
    for text, stop in enumerate(stops):
        cut_until = skip_until = -1
        while at < stop:
            start, kind = at, kinds[codes[at]]
            at += 1
            if kind == SPACE:
                continue
            if counts[text] == limit:
                more[text] = True
                break
            if kind == OPENS:
                while at < stop and kinds[codes[at]] >= INSIDE:
                    at += 1
            elif kind == CHINESE:
                if start >= cut_until:
                    skip_until = at
                    while skip_until < stop and kinds[codes[skip_until]] == CHINESE:
                        skip_until += 1
                    cut_until = min(skip_until, start + 16 * limit)  # no word of the dictionary is longer
                    _cut_stretch(codes[start:cut_until], chinese, ends[start:cut_until])
                while not ends[at - 1]:
                    at += 1
            spans[total, 0], spans[total, 1] = start, at
            total += 1
            counts[text] += 1
            if at == cut_until < skip_until:
                at, more[text] = skip_until, True
        at = stop
    return spans[:total], counts, more


@kernel
def _cut_stretch(codes: Array, chinese: Model, ends: Array) -> None:
    start = 0
    for at in range(len(codes) + 1):
        if at == len(codes) or not FIRST <= codes[at] <= LAST:
            if at > start:
                cut(codes[start:at], chinese, ends[start:at])
            ends[at : at + 1] = True  # a rare character stands alone
            start = at + 1


@kernel
def _distinct(codes: Array, spans: Array) -> tuple[Array, Array]:
    """Each span's place among the distinct ones, and those."""
    size = 2
    while size <= len(spans) * 1.5:
        size *= 2
    table, places = np.full(size, -1, np.int32), np.empty(len(spans), np.int32)
    distinct, count = np.empty_like(spans), 0
    for token in range(len(spans)):
        start, stop, slot = spans[token, 0], spans[token, 1], 0
        for at in range(start, stop):
            slot = (slot + codes[at]) * 0x1E3779B97F4A7C15
        slot = (slot >> 32) & (size - 1)
        while table[slot] >= 0:
            other, end = distinct[table[slot], 0], distinct[table[slot], 1]
            if end - other == stop - start:
                while other < end and codes[other] == codes[stop - end + other]:
                    other += 1
                if other == end:
                    break
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot], distinct[count, 0], distinct[count, 1] = count, start, stop
            count += 1
        places[token] = table[slot]
    return places, distinct[:count]
