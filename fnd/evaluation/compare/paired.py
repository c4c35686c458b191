"""Each row against its corpus's reference, on the splits that both finished."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from fnd.evaluation.compare.summary import ALPHA, GROUP, margin

LOWER_IS_BETTER = ("test/loss", "test/ece", "test/brier")
TOO_FEW = "too few pairs"
COLUMNS = [*GROUP, "reference_detector", "reference_search", "metric", "splits", "pairs", "difference"]
COLUMNS += ["difference_low", "difference_high", "statistic", "p", "p_holm", "verdict"]


def paired_tests(runs: pd.DataFrame, metric: str, reference: Mapping[str, str]) -> pd.DataFrame:
    """Wilcoxon's two-sided signed-rank test, with Holm's correction over the tests of one corpus.

    A corpus's reference is its first row that has the given detector and search, or else its first row.
    """
    values = runs.reindex(columns=[metric])[metric].astype(float).where(runs["state"] == "done")
    rows = []
    for corpus, part in runs.assign(value=values).groupby("corpus", sort=False):
        rivals = {
            names: each.set_index(["seed", each["fold"].fillna(0)])["value"]
            for names, each in part.groupby(["detector", "search"], sort=False)
        }
        fitting = (
            (detector, search)
            for detector, search in rivals
            if reference.items() <= {"detector": detector, "search": search}.items()
        )
        base = next(fitting, next(iter(rivals)))
        theirs = rivals.pop(base)
        differences = [(ours - theirs).to_numpy() for ours in rivals.values()]
        tests = [_test(each[~np.isnan(each)]) for each in differences]
        adjusted = holm(np.array([test["p"] for test in tests]))
        needed = pairs_needed(int(np.isfinite(adjusted).sum()))
        for names, each, test, p_holm in zip(rivals, differences, tests, adjusted, strict=True):
            verdict = TOO_FEW if test["pairs"] < needed else "undecided"
            if p_holm < ALPHA:
                verdict = "better" if (test["lean"] > 0) != (metric in LOWER_IS_BETTER) else "worse"
            named = dict(zip(COLUMNS, (corpus, *names, *base, metric, len(each)), strict=False))
            rows.append(named | test | {"p_holm": p_holm, "verdict": verdict})
    return pd.DataFrame(rows, columns=COLUMNS)


def _test(differences: np.ndarray) -> dict[str, float]:
    if not len(differences):
        return {"pairs": 0, "p": math.nan}
    mean, unequal = differences.mean(), differences[differences != 0]
    reach = differences.std(ddof=1) * margin(len(differences)) if len(differences) > 1 else math.nan
    statistic, p = stats.wilcoxon(differences) if len(unequal) else (0.0, 1.0)
    found = {"pairs": len(differences), "statistic": statistic, "p": p}
    found |= {"difference": mean, "difference_low": mean - reach, "difference_high": mean + reach}
    return found | {"lean": np.sign(unequal) @ stats.rankdata(abs(unequal))}


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment. NaN stands for a test that could not be made, and does not count."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), math.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def pairs_needed(tests: int) -> int:
    """The fewest pairs for which the best outcome, p = 2 / 2^pairs, still counts after the correction."""
    return math.floor(math.log2(2 * max(tests, 1) / ALPHA)) + 1
