"""A local worker. It runs as a script, so that it watches its parent before any slow import."""

import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
from functools import cache
from queue import SimpleQueue
from typing import Any, BinaryIO

PR_SET_PDEATHSIG = 1  # from linux/prctl.h


def listen(requests: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:  # The pipe closes when the parent ends, in whatever way.
        os._exit(1)


def main() -> None:
    if (
        sys.platform == "linux"
    ):  # This also ends a job that is stuck in native code, where `listen` cannot run.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    # Lightning would turn SIGTERM into a quiet end of the training, which looks like a fault of the job.
    signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))

    # Keep the pipes to ourselves: a job's prints go to stderr, and its forks must not hold them open.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, replies.fileno()))

    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=listen, args=(requests, inbox), daemon=True).start()
    sys.path[:] = inbox.get()

    import torch._dynamo  # noqa: F401  (The first optimizer would import it, with the driver waiting.)

    from fnd.optim.workers.shipping import answer

    gc.freeze()  # Later collections skip the libraries' objects.

    def reply(message: bytes | None) -> None:
        pickle.dump(message, replies)
        replies.flush()

    packed: dict[str, bytes] = {}

    @cache
    def shared(token: str) -> Any:
        value = pickle.loads(packed[token])
        del packed[token]
        return value

    while True:
        job, values = inbox.get()
        packed.update(values)
        del values
        reply(None)  # From here on, a death counts against the job.
        reply(answer(job, shared))


if __name__ == "__main__":
    main()
