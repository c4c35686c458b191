"""What a run costs: parameters, FLOPs and memory."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest.mock import patch

import pandas as pd
import psutil
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from fnd.data.table import documents
from fnd.models import Detector
from fnd.models.estimator import Estimator
from fnd.models.graph import GraphDetector
from fnd.models.layers import Embedded
from fnd.models.pretrained.base import Pretrained
from fnd.models.pretrained.cache import Cache

MB = 2**20
SAMPLE_SECONDS = 0.02


def parameters(detector: Detector) -> int | None:
    """Trained and frozen weights. None for a detector that has none to count, such as a forest."""
    if members := getattr(detector, "members", None):
        return _total([parameters(member) for member in members])
    return sum(weight.numel() for weight in detector.parameters()) or None


def flops(detector: Detector, rows: pd.DataFrame) -> int | None:
    """Of the matrix products and convolutions that judge the row of median length, a multiply-add being two.

    None where the work lies elsewhere: in sparse features and trees, or in the search for a graph's edges.
    """
    if members := getattr(detector, "members", None):
        return _total([flops(member, rows) for member in members])
    if isinstance(detector, Estimator | GraphDetector) and not isinstance(detector, Pretrained):
        return None
    median = documents(rows).str.len().to_numpy().argsort(kind="stable")[len(rows) // 2]
    with _visible(detector), FlopCounterMode(display=False) as counter:
        detector.logits(rows.iloc[[median]])
    return counter.get_total_flops() or None


@contextmanager
def _visible(detector: Detector) -> Iterator[None]:
    """Switch off what the counter cannot see: our kernels, cached layers, and torch's fused CPU operators."""
    with ExitStack() as stack:
        stack.enter_context(patch.object(Embedded, "suits_kernels", False))
        stack.enter_context(torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None))
        stack.enter_context(sdpa_kernel(SDPBackend.MATH))
        stack.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
        torch.backends.mha.set_fastpath_enabled(False)
        for module in detector.modules():
            for cache in vars(module).values():
                if isinstance(cache, Cache):
                    stack.enter_context(patch.object(cache, "limit", 0))
        yield


def _total(counts: list[int | None]) -> int | None:
    return sum(filter(None, counts)) if all(counts) else None


@contextmanager
def peak_memory() -> Iterator[dict[str, Any]]:
    """Yields a dict that ends with the most memory that this process held inside the block, and how much of
    that the block added.

    It is sampled, since the system's own peak covers the worker's earlier runs too.
    """
    with suppress(OSError, AttributeError, TypeError):  # glibc would keep what those runs freed
        ctypes.CDLL(None).malloc_trim(0)
    if torch.cuda.is_initialized():
        torch.cuda.reset_peak_memory_stats()
    process, ended = psutil.Process(), threading.Event()
    peaks = {"peak_mb": (before := process.memory_info().rss // MB)}

    def sample() -> None:
        while not ended.wait(SAMPLE_SECONDS):
            peaks["peak_mb"] = max(peaks["peak_mb"], process.memory_info().rss // MB)

    sampler = threading.Thread(target=sample, daemon=True)
    sampler.start()
    try:
        yield peaks
    finally:
        ended.set()
        sampler.join()
    peaks["added_mb"] = peaks["peak_mb"] - before
    if torch.cuda.is_initialized():
        peaks["peak_gpu_mb"] = torch.cuda.max_memory_allocated() // MB
