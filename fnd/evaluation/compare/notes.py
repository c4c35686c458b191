"""What a reader must know to trust a comparison's numbers."""

from collections.abc import Collection, Iterator

import pandas as pd
from scipy import stats

from fnd.evaluation.compare.paired import TOO_FEW, pairs_needed
from fnd.evaluation.compare.summary import ALPHA, GROUP

SUSPICIOUS = 0.001  # so that of many honest controls, hardly one raises the alarm


def state_notes(runs: pd.DataFrame, transfers: pd.DataFrame) -> Iterator[str]:
    if failed := (runs["state"] == "failed").sum():
        yield f"{failed} of {len(runs)} runs FAILED and are in no mean or test. runs.csv has the causes."
    if pending := (runs["state"] == "pending").sum():
        yield f"{pending} of {len(runs)} runs are still to do."
    if lost := runs["failed_trials"].sum():
        yield f"{lost} of the searches' {runs['trials'].sum()} trials failed. runs.csv counts them per run."
    if "test/leaked" in runs and (leaky := runs["corpus"][runs["test/leaked"].fillna(0) > 0]).size:
        yield (
            f"In {', '.join(leaky.unique())}, some test rows have a near-duplicate in training. The scores "
            "without them are the unleaked ones in summary.csv."
        )
    if "test/overlap" in transfers:
        share = transfers["test/overlap"] / (transfers["test/overlap"] + transfers["test/n"])
        yield (
            "A → B is trained on A and tested on all of B, less the rows that repeat a training or "
            f"validation row or nearly do: at most {share.max():.1%} here. transfer.csv counts them."
        )


def statistics_notes(tests: pd.DataFrame, summary: pd.DataFrame) -> Iterator[str]:
    if len(partial := tests[tests["pairs"] < tests["splits"]]):
        yield (
            f"A test pairs only the splits on which both runs finished with a score, so {len(partial)} of "
            f"{len(tests)} tests leave some out. There the two means may be over different splits: go by "
            "the difference."
        )
    if len(few := tests[tests["verdict"] == TOO_FEW]):
        family = max(tests[tests["corpus"].isin(few["corpus"])].groupby("corpus")["p"].count().max(), 1)
        yield (
            f"Too few runs to decide {len(few)} of {len(tests)} tests: with {family} on a corpus, even a win "
            f"on every split reaches p < {ALPHA} only from {pairs_needed(family)} pairs. Add seeds or folds."
        )
    if (summary["done"] > 1).any():
        yield (
            "The splits overlap: runs on one corpus share rows, so they are not independent. The p-values "
            "are optimistic and the intervals too narrow, and both speak of this corpus alone."
        )


def control_notes(runs: pd.DataFrame, shuffled: Collection[str]) -> Iterator[str]:
    """With shuffled labels, AUC is Mann and Whitney's statistic under its null, so its variance is known."""
    done = runs[runs["corpus"].isin(shuffled) & (runs["state"] == "done")]
    if done.empty or (done := done.dropna(subset="test/auc")).empty:
        return
    fake = (done["test/tp"] + done["test/fn"]).astype(float)
    real = done["test/n"].astype(float) - fake
    terms = done[GROUP].assign(excess=done["test/auc"] - 0.5, variance=(fake + real + 1) / (12 * fake * real))
    for corpus, part in terms.groupby("corpus", sort=False):
        sums = part.groupby(GROUP)[["excess", "variance"]].sum()
        p = 2 * stats.norm.sf(sums["excess"].abs() / sums["variance"] ** 0.5)
        means = part.groupby(GROUP)["excess"].mean() + 0.5
        if off := [f"{detector} / {search}" for _, detector, search in sums.index[p * len(p) < SUSPICIOUS]]:
            yield f"The control {corpus} is NOT at chance for {', '.join(off)}. Look for a leak of labels."
        else:
            span = " to ".join(dict.fromkeys(f"{value:.3f}" for value in (means.min(), means.max())))
            yield f"The control {corpus} is at chance, as it must be: mean AUC {span}."
