"""Long-lived worker processes on this machine.

The pools of multiprocessing and loky fail every running job when one process dies, and multiprocessing
runs the user's script again in each child. So each worker is a plain subprocess with a thread to serve it.
"""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import psutil
import torch

from fnd.optim.workers.base import Job, Result, Workers
from fnd.optim.workers.shipping import pack, unpack

THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")]
TERMINATED = (-signal.SIGTERM, 128 + signal.SIGTERM)


def environment(index: int, threads: int, gpus: float) -> dict[str, str]:
    """The environment of the `index`th worker: its thread limit, and its turn of the visible GPUs."""
    variables = os.environ | dict.fromkeys([*THREAD_VARIABLES, "VECLIB_MAXIMUM_THREADS"], str(threads))
    if gpus:
        count, each = torch.cuda.device_count(), math.ceil(gpus)
        names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")
        variables["CUDA_VISIBLE_DEVICES"] = ",".join(names[(index * each + k) % count] for k in range(each))
    return variables


def cause_of_death(status: int) -> str:
    how = f"signal {-status}, {signal.strsignal(-status)}" if status < 0 else f"exit status {status}"
    hint = " The system does this when memory runs out; fewer workers need less." if status == -9 else ""
    return f"The worker process was lost ({how}).{hint}"


class Process:
    """One worker process, and the shared values that it already has."""

    def __init__(self, variables: dict[str, str]) -> None:
        self.popen: Any = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("child.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=variables,
            start_new_session=True,  # Ctrl-C is for the driver, which then ends us.
        )
        self.has: set[str] = set()
        with suppress(OSError):  # A process that is already gone is noticed at its first job.
            self.send(sys.path)

    def send(self, message: Any) -> None:
        pickle.dump(message, self.popen.stdin)
        self.popen.stdin.flush()

    def receive(self) -> Any:
        return pickle.load(self.popen.stdout)

    def kill(self) -> None:
        """Kill the process and whatever its jobs started."""
        if self.popen.poll() is None:
            with suppress(psutil.NoSuchProcess):
                for descendant in psutil.Process(self.popen.pid).children(recursive=True):
                    descendant.kill()
            self.popen.kill()

    def close(self) -> int:
        with suppress(OSError), self.popen:
            self.kill()
        return self.popen.wait()


class LocalWorkers(Workers):
    """Up to `count` processes, started when first needed and replaced when lost."""

    def __init__(self, count: int, threads: int, gpus: float) -> None:
        super().__init__()
        self.count, self._threads, self._gpus = count, threads, gpus
        self._jobs: SimpleQueue[tuple[Job, bytes] | None] = SimpleQueue()
        self._results: SimpleQueue[Result] = SimpleQueue()
        self._servers: list[threading.Thread] = []
        self._processes: dict[int, Process] = {}
        self._running = 0
        self._closed = False
        self._starting = threading.Lock()
        self._cleanup.callback(self._close)

    def warm(self, jobs: int) -> None:
        for index in range(len(self._servers), min(jobs, self.count)):
            self._servers.append(threading.Thread(target=self._serve, args=(index,), daemon=True))
            self._servers[-1].start()

    def _pack(self, value: Any) -> bytes:
        return pack(value)

    def _submit(self, job: Job) -> None:
        self._jobs.put((job, pack(job._replace(key=None))))
        self._running += 1
        self.warm(self._running)

    def _collect(self) -> Result:
        self._running -= 1
        return self._results.get()

    def _process(self, index: int) -> Process:
        with self._starting:
            if self._closed:
                raise OSError("the workers are closed")
            if index not in self._processes:
                self._processes[index] = Process(environment(index, self._threads, self._gpus))
            return self._processes[index]

    def _serve(self, index: int) -> None:
        with suppress(OSError):  # The first job tries again, and reports it.
            self._process(index)
        while task := self._jobs.get():
            try:
                self._results.put(self._attend(index, *task))
            except Exception as error:
                self._results.put(Result(task[0].key, error=f"No worker process could take the job: {error}"))
        if process := self._processes.get(index):
            process.close()

    def _attend(self, index: int, job: Job, packed: bytes) -> Result:
        for _ in range(2):
            process, began = self._process(index), False
            try:
                new = set(job.tokens()) - process.has
                process.send((packed, {token: self._values[token] for token in new}))
                process.has |= new
                process.receive()
                began = True
                return unpack(process.receive(), job.key)
            except (OSError, EOFError, pickle.UnpicklingError):
                with suppress(subprocess.TimeoutExpired):  # Its pipes close a moment before it has a status.
                    process.popen.wait(5)
                status = self._processes.pop(index).close()
            # A worker that was lost while idle, or that someone asked to stop, says nothing about the job.
            if began and status not in TERMINATED:
                break
        return Result(job.key, error=cause_of_death(status))

    def _close(self) -> None:
        with self._starting:
            self._closed = True
        for process in list(self._processes.values()):
            process.kill()
        for _ in self._servers:
            self._jobs.put(None)
        for server in self._servers:
            server.join()
