import asyncio

from hypothesis import given
from hypothesis import strategies as st

from fnd.deploy.server.batching import Batcher


def outcomes(jobs, size):
    """What each job gets when all arrive at once, and the batches. A row of 0 fails its batch."""
    batches = []

    async def submit_all():
        batcher = Batcher(lambda rows: batches.append(rows) or [1 / row for row in rows], size)
        return await asyncio.gather(*map(batcher.submit, jobs), return_exceptions=True)

    return asyncio.run(submit_all()), batches


def test_jobs_are_joined_in_order_up_to_the_size():
    assert outcomes([[1], [2, 3], [4, 5], [6], [7], [8]], 4)[1] == [[1, 2, 3], [4, 5, 6, 7], [8]]


@given(st.lists(st.lists(st.integers(0, 9), max_size=4), max_size=12), st.integers(4, 20))
def test_each_job_gets_its_own_results_or_its_own_failure(jobs, size):
    results, batches = outcomes(jobs, size)
    assert all(len(batch) <= size for batch in batches)
    for job, result in zip(jobs, results, strict=True):
        assert isinstance(result, ZeroDivisionError) if 0 in job else result == [1 / row for row in job]


def test_a_cancelled_job_does_not_stop_the_others():
    async def cancel_one():
        batcher = Batcher(lambda rows: rows, 2)
        first, second = (asyncio.create_task(batcher.submit([row])) for row in "ab")
        await asyncio.sleep(0)
        first.cancel()
        return await second, await batcher.submit(["c"])

    assert asyncio.run(cancel_one()) == (["b"], ["c"])
