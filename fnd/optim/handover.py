"""Under `ddp`, Lightning starts each further rank by running the user's script again. The work before `fit`
would be repeated there, so the first rank leaves its outcome in the environment, which the others inherit."""

import os
import pickle
from collections.abc import Callable
from itertools import count
from typing import Any

from fnd.errors import FndError
from fnd.optim.workers.shipping import pack

_calls = count()


def before_ranks(trainer: Any, work: Callable[[], Any]) -> Any:
    """The small result of `work`, which only the first rank does."""
    if trainer.world_size == 1:
        return work()
    variable = f"FND_SEARCH_{next(_calls)}"
    if not trainer.strategy.cluster_environment.creates_processes_externally:
        os.environ[variable] = pack(outcome := work()).hex()
        return outcome
    if variable not in os.environ:
        raise FndError(
            "The ranks are already running, so each would search by itself. Search in a script of its own "
            "with devices=1, which still shares the GPUs out among the trials; then train the winner on all."
        )
    return pickle.loads(bytes.fromhex(os.environ[variable]))
