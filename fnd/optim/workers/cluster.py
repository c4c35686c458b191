"""Jobs as Ray tasks."""

import logging
import os
import pickle
from functools import cached_property
from importlib.util import find_spec
from typing import Any
from unittest import mock
from uuid import uuid4

from fnd.errors import FndError
from fnd.optim.workers.base import Job, Result, Workers, thread_limit
from fnd.optim.workers.shipping import answer, pack, unpack

_unpacked: dict[str, dict[str, Any]] = {}  # in a Ray worker: the shared values of the latest `RayWorkers`


def _task(packed: bytes, owner: str, references: dict[str, Any], threads: int) -> bytes:
    import ray

    if owner not in _unpacked:
        _unpacked.clear()
    values = _unpacked.setdefault(owner, {})

    def shared(token: str) -> Any:
        if token not in values:
            values[token] = pickle.loads(ray.get(references[token]))
        return values[token]

    with thread_limit(threads):
        return answer(packed, shared)


def _start_private_cluster() -> None:
    """Start Ray on the loopback address, with nothing that calls out of the machine."""
    # Ray's one switch for staying on loopback: it turns an explicit 127.0.0.1 into the public address.
    variables = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    import ray

    with (
        mock.patch.dict(os.environ, variables),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and statistics off, this server asks the clouds' metadata addresses
        # where it runs (UsageStatsHead.run). Tasks do not need it.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init("local", include_dashboard=False, logging_level=logging.WARNING)


class RayWorkers(Workers):
    """Uses the Ray session that is open, or else opens one at `address` and closes it afterwards."""

    def __init__(self, address: str, count: int | None, threads: int, gpus: float) -> None:
        super().__init__()
        if find_spec("ray") is None:
            raise FndError("Ray is not installed. In the project's folder, run: pip install '.[ray]'")
        self._address, self._count, self._threads, self._gpus = address, count, threads, gpus
        self._owner = uuid4().hex
        self._running: dict[Any, Any] = {}

    @cached_property
    def _ray(self) -> Any:
        import ray

        if not ray.is_initialized():
            self._cleanup.callback(ray.shutdown)
            try:
                if self._address == "local":
                    _start_private_cluster()
                else:
                    ray.init(self._address, logging_level=logging.WARNING)
            except (ConnectionError, ValueError) as error:
                raise FndError(f"Cannot reach Ray at {self._address!r}: {error}") from error
        self._cleanup.callback(lambda: [ray.cancel(task, force=True) for task in self._running])
        return ray

    @cached_property
    def _remote(self) -> Any:
        # No retries, since a failure is a result; and Ray would end a GPU worker after each call.
        options = {"num_cpus": self._threads, "num_gpus": self._gpus, "max_retries": 0, "max_calls": 0}
        return self._ray.remote(**options)(_task)

    @property
    def count(self) -> int:  # type: ignore[override]
        """What the cluster holds just now. A given count may be more, which makes an autoscaler add nodes."""
        if self._count:
            return self._count
        room = 0
        for node in filter(lambda node: node["Alive"], self._ray.nodes()):
            cpus, gpus = (node["Resources"].get(name, 0) for name in ("CPU", "GPU"))
            room += int(min(cpus / self._threads, gpus / self._gpus if self._gpus else cpus))
        if not room:
            raise FndError(
                f"No Ray node has {self._threads} CPUs and {self._gpus} GPUs for a job. "
                "Ask for fewer or, if the cluster grows on demand, set workers."
            )
        return room

    def warm(self, jobs: int) -> None:
        if not self._values:  # The first task in a process pays for the imports.
            for _ in range(min(jobs, self.count)):
                self._remote.remote(pack(Job(None, int)), self._owner, {}, self._threads)

    def _pack(self, value: Any) -> Any:
        return self._ray.put(pack(value, remote=True))

    def _submit(self, job: Job) -> None:
        # Ray fetches a reference for every task if it is an argument, but not if it is inside one.
        references = {token: self._values[token] for token in job.tokens()}
        packed = pack(job._replace(key=None), remote=True)
        self._running[self._remote.remote(packed, self._owner, references, self._threads)] = job.key

    def _collect(self) -> Result:
        (task,), _ = self._ray.wait(list(self._running))
        key = self._running.pop(task)
        try:
            return unpack(self._ray.get(task), key)
        except self._ray.exceptions.RayError as error:
            return Result(key, error=f"Ray lost the job ({type(error).__name__}).", details=str(error))
