"""Joining the work of concurrent requests."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple


class _Job(NamedTuple):
    rows: list[Any]
    outcome: asyncio.Future[list[Any] | Exception]


class Batcher:
    """Runs `work` in one thread, on whatever arrived during its last call. So a lone job never waits.

    Args:
        work: Gives one result for each row, in their order.
        size: The most rows that jobs are joined into.
    """

    def __init__(self, work: Callable[[list[Any]], list[Any]], size: int) -> None:
        self.work, self.size = work, size
        self.thread = ThreadPoolExecutor(1, "fnd-predict")
        self._waiting: deque[_Job] = deque()
        self._draining: asyncio.Task[None] | None = None

    async def submit(self, rows: list[Any]) -> list[Any]:
        job = _Job(rows, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        if isinstance(outcome := await job.outcome, Exception):
            raise outcome
        return outcome

    async def _drain(self) -> None:
        while self._waiting:
            jobs = [self._waiting.popleft()]
            room = self.size - len(jobs[0].rows)
            while self._waiting and (room := room - len(self._waiting[0].rows)) >= 0:
                jobs.append(self._waiting.popleft())
            outcomes = await asyncio.get_running_loop().run_in_executor(self.thread, self._outcomes, jobs)
            for job, outcome in zip(jobs, outcomes, strict=True):
                if not job.outcome.cancelled():
                    job.outcome.set_result(outcome)

    def _outcomes(self, jobs: list[_Job]) -> list[list[Any] | Exception]:
        """A batch that fails is halved until the job at fault is alone."""
        try:
            results = iter(self.work([row for job in jobs for row in job.rows]))
        except Exception as error:
            half = len(jobs) // 2
            return self._outcomes(jobs[:half]) + self._outcomes(jobs[half:]) if half else [error]
        return [list(islice(results, len(job.rows))) for job in jobs]
