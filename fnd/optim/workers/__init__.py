"""Runs picklable jobs in this process, in local processes or on Ray, behind one interface.

with open_workers(2) as workers:
    table = workers.share(large_table)
    for result in workers.run(Job(seed, train, (table, seed)) for seed in range(5)):
        print(result.key, result.error or result.value)
"""

import psutil
import torch
from joblib import cpu_count

from fnd.errors import FndError
from fnd.optim.workers.base import InProcess, Job, Result, Shared, Workers
from fnd.optim.workers.cluster import RayWorkers
from fnd.optim.workers.local import LocalWorkers

__all__ = ["Job", "Result", "Shared", "Workers", "open_workers"]

MEMORY_PER_WORKER = 2 * 2**30  # torch, the data and one training of a small detector


def open_workers(
    count: int | None = None, threads: int = 1, gpus: float = 0, ray: str | None = None
) -> Workers:
    """Workers to use in a `with` block. No process starts before `warm` or `run` needs it.

    Args:
        count: The most jobs at once; 0 runs them in this process. None takes what the hardware can hold.
        threads: CPU threads per job.
        gpus: GPUs per job; 0.5 lets two jobs share one.
        ray: None for local processes, "local" to start Ray on this machine, or a Ray cluster's address.
    """
    if (count or 0) < 0 or threads < 1 or gpus < 0:
        raise FndError(f"Need workers >= 0, threads >= 1 and gpus >= 0; got {count}, {threads} and {gpus}.")
    if ray is not None:
        if count == 0:
            raise FndError(
                "workers=0 trains in this process, so it cannot use Ray. Leave out one of the two."
            )
        return RayWorkers(ray, count, threads, gpus)
    if count == 0:
        return InProcess(threads)
    if gpus > torch.cuda.device_count():
        raise FndError(f"A job asks for {gpus} GPUs, but this machine has {torch.cuda.device_count()}.")
    if count is None:
        slots = (
            int(torch.cuda.device_count() / gpus) if gpus else cpu_count(only_physical_cores=True) // threads
        )
        count = max(1, min(slots, psutil.virtual_memory().available // MEMORY_PER_WORKER))
    return LocalWorkers(count, threads, gpus)
