"""What every kind of worker has in common, and the kind that is this process."""

import gc
import signal
import sys
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, Self
from uuid import uuid4

import torch
from threadpoolctl import threadpool_limits

from fnd.errors import FndError

SECONDS_BETWEEN_COLLECTIONS = 3
_collected = time.monotonic()


@dataclass(frozen=True)
class Shared:
    """Stands for a value that travels to each worker once. Jobs must not change the value."""

    token: str = field(default_factory=lambda: uuid4().hex)


class Job(NamedTuple):
    """`function(*args)`. An argument that is a `Shared` arrives as its value; `key` stays in the driver."""

    key: Any
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()

    def tokens(self) -> list[str]:
        return [arg.token for arg in self.args if isinstance(arg, Shared)]


class Result(NamedTuple):
    """How a job ended: with its `value`, or with the cause in `error` and any traceback in `details`."""

    key: Any
    value: Any = None
    error: str | None = None
    details: str = ""


def failure(error: BaseException, key: Any = None) -> Result:
    if isinstance(error, FndError):
        return Result(key, error=str(error))
    cause = f"{type(error).__name__}: {error}".removesuffix(": ")
    return Result(key, error=cause, details="".join(traceback.format_exception(error)))


def call(job: Job, shared: Callable[[str], Any]) -> Any:
    # A trainer and its module refer to each other, so only a full collection frees the last job's tensors.
    global _collected
    if time.monotonic() - _collected > SECONDS_BETWEEN_COLLECTIONS:
        gc.collect()
        _collected = time.monotonic()
    return job.function(*(shared(arg.token) if isinstance(arg, Shared) else arg for arg in job.args))


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Hold torch, BLAS and Numba to `threads` in a process whose environment we did not set."""
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        stack.enter_context(threadpool_limits(threads))
        if numba := sys.modules.get("numba"):
            stack.callback(numba.set_num_threads, numba.get_num_threads())
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        yield


class Workers(ABC):
    """Runs jobs, `count` at a time. Leaving the `with` block ends every process that it started."""

    count: int
    _terminated = False

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (
                signal.SIGINT,
                signal.SIGTERM,
            ):  # Ray, or a Trainer in a job, may not give these back.
                if (handler := signal.getsignal(number)) is not None:
                    self._cleanup.callback(signal.signal, number, handler)
            # Lightning calls an existing handler; with none, a Trainer inside a job would exit with 0.
            if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
                signal.signal(signal.SIGTERM, self._terminate)
        return self

    def _terminate(self, *_: object) -> None:
        self._terminated = True  # Python drops an exit that is raised in a finaliser, so `run` repeats it.
        sys.exit(128 + signal.SIGTERM)

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def warm(self, jobs: int) -> None:  # noqa: B027
        """Start workers for this many jobs without waiting, so that their imports overlap other work."""

    def share(self, value: Any) -> Shared:
        """A stand-in for `value`, to pass among a job's arguments."""
        handle = Shared()
        self._values[handle.token] = self._pack(value)
        return handle

    def run(self, jobs: Iterable[Job]) -> Iterator[Result]:
        """Yield results as jobs end. A job is drawn from `jobs` only when a worker is free for it."""
        waiting, running = iter(jobs), 0
        while True:
            if self._terminated:
                self._terminate()
            for job in islice(waiting, max(0, self.count - running)):
                self._submit(job)
                running += 1
            if not running:
                return
            running -= 1
            yield self._collect()

    def _pack(self, value: Any) -> Any:
        return value

    @abstractmethod
    def _submit(self, job: Job) -> None: ...

    @abstractmethod
    def _collect(self) -> Result:
        """Wait for any one of the submitted jobs."""


class InProcess(Workers):
    """Runs jobs here, one after another. Nothing is pickled, so debuggers and profilers work."""

    count = 1

    def __init__(self, threads: int) -> None:
        super().__init__()
        self._threads = threads

    def _submit(self, job: Job) -> None:
        self._job = job

    def _collect(self) -> Result:
        try:
            with thread_limit(self._threads):
                return Result(self._job.key, call(self._job, self._values.__getitem__))
        except Exception as error:
            return failure(error, self._job.key)
