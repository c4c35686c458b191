"""Makes this process the first of several ranks on this machine.

Lightning would start the others by running the program again. Each would then search, open a run folder and
print a result, and a caller of `fit` would see its whole script repeated.
"""

import logging
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch
from torch import distributed as dist

from fnd.errors import FndError
from fnd.optim.workers.base import Job, Result, thread_limit
from fnd.optim.workers.local import Process, cause_of_death, environment
from fnd.optim.workers.shipping import pack, unpack

log = logging.getLogger(__name__)

GRACE = 30  # seconds in which this rank must notice that another has failed


@contextmanager
def first_of(ranks: int, join: dict[str, Any], function: Callable[..., Any], *args: Any) -> Iterator[None]:
    """While the block runs here, the other ranks run `function(*args)`. None of them outlives the block.

    `join` holds the arguments of `init_process_group`, such as the backend.
    """
    threads = torch.get_num_threads()
    threads = threads if "OMP_NUM_THREADS" in os.environ else max(threads // ranks, 1)
    with TemporaryDirectory() as folder, patch.dict(os.environ), thread_limit(threads), ExitStack() as stack:
        if sys.platform == "linux":
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
        join = join | {"init_method": Path(folder, "store").as_uri(), "world_size": ranks}
        job, others = pack(Job(None, _joined, (join, function, args))), Others()
        stack.callback(others.close)
        for rank in range(1, ranks):
            others.start(rank, environment(rank, threads, gpus=0) | {"LOCAL_RANK": str(rank)}, job)
        try:
            dist.init_process_group(rank=0, **join)
            yield
        except RuntimeError:  # such as a connection that closed
            others.raise_failure(wait=1)
            raise
        others.raise_failure(wait=None)


class Others:
    """The other ranks' processes. The first failure among them ends them all."""

    def __init__(self) -> None:
        self.processes: list[Process] = []
        self.watchers: list[threading.Thread] = []
        self.failures: list[str] = []
        self.closing, self.closed = False, threading.Event()

    def start(self, rank: int, variables: dict[str, str], job: bytes) -> None:
        self.processes.append(process := Process(variables))
        self.watchers.append(threading.Thread(target=self._watch, args=(rank, process, job), daemon=True))
        self.watchers[-1].start()

    def raise_failure(self, wait: float | None) -> None:
        deadline = None if wait is None else time.monotonic() + wait
        while not self.failures and any(watcher.is_alive() for watcher in self.watchers):
            if deadline and time.monotonic() > deadline:
                return
            time.sleep(0.01)
        if self.failures:
            raise FndError(self.failures[0]) from None

    def close(self) -> None:
        self.closing = True
        for process in self.processes:
            process.close()
        if dist.is_initialized():
            dist.destroy_process_group()
        self.closed.set()

    def _watch(self, rank: int, process: Process, job: bytes) -> None:
        try:
            process.send((job, {}))
            process.receive()  # it has begun
            result = unpack(process.receive(), None)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            result = Result(None, error=cause_of_death(process.popen.wait()))
        if result.error is None or self.closing:
            return
        self.failures.append(f"Rank {rank} failed: {result.error}\n{result.details}".strip())
        for each in self.processes:
            each.kill()
        if not self.closed.wait(GRACE):  # it waits for the lost rank in native code, where no signal reaches
            log.error("error: %s", self.failures[0])
            os._exit(2)


def _joined(join: dict[str, Any], function: Callable[..., Any], args: tuple[Any, ...]) -> None:
    dist.init_process_group(rank=int(os.environ["LOCAL_RANK"]), **join)
    function(*args)
