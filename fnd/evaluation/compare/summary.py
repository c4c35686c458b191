"""Means, deviations and intervals over seeds and folds, from the rows of runs.csv."""

import pandas as pd
from scipy import stats

from fnd.models.metrics import MONITORS

GROUP = ["corpus", "detector", "search"]
STATES = ("done", "failed", "pending")
SCORES = [monitor.replace("val/", "test/") for monitor in MONITORS]
SCORES = list(dict.fromkeys([*SCORES, "test/ece", "test/brier"]))
SCORES += ["test/unleaked_accuracy", "test/unleaked_macro_f1"]
MEASURES = [*SCORES, "val/accuracy", "val/macro_f1", "seconds"]
COSTS = ["parameters", "flops", "peak_mb", "added_mb", "peak_gpu_mb"]
SHOWN = ("test/accuracy", "test/macro_f1", "test/auc")
ALPHA = 0.05


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """A row per corpus, detector and search: its runs in each state and, of the finished ones, the mean, the
    sample deviation and Student's 95% interval of the mean. A metric that one of those lacks has no mean,
    since it would be over other splits."""
    states = runs[GROUP].assign(**{state: runs["state"] == state for state in STATES})
    done = runs[runs["state"] == "done"].reindex(columns=GROUP + MEASURES + COSTS)
    groups = done.astype(dict.fromkeys(MEASURES + COSTS, float)).groupby(GROUP)
    mean, std = groups[MEASURES].mean(skipna=False), groups[MEASURES].std(skipna=False)
    reach = std.mul(margin(groups.size()), axis=0)
    moments = {"mean": mean, "std": std, "low": mean - reach, "high": mean + reach}
    columns = {f"{name}_{moment}": values[name] for name in MEASURES for moment, values in moments.items()}
    columns |= {f"{name}_mean": values for name, values in groups[COSTS].mean().items()}
    return states.groupby(GROUP, sort=False).sum().join(pd.DataFrame(columns)).reset_index()


def margin(count: pd.Series | int) -> pd.Series | float:
    """Half the width of the interval of a mean, in deviations."""
    return stats.t.ppf(1 - ALPHA / 2, count - 1) / count**0.5
