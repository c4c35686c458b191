"""Whether the words that `fnd explain` ranks highest are those that hold a verdict up.

    python -m benchmarks.explain [RUN ...] [--texts 20] [--methods deletion shap] [--part test]

A tenth of the words that the detector reads is deleted: those that weigh most towards its verdict, or random
ones. `fall` is how far the verdict's log-odds drop, and `top_wins` the share of the texts in which it is
strictly greater for the former. With no RUN, small detectors are trained on 1,500 posts of Weibo21.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import fnd
from benchmarks.common import corpus, publish
from fnd.data.table import documents
from fnd.evaluation.explain import explain, methods_of
from fnd.evaluation.explain.passage import Passage
from fnd.evaluation.explain.reading import what_is_read
from fnd.runs import RunFolder, fit
from fnd.runs.parsing import corpus_from

SMALL = ("TfidfLinear", "DecisionTree", "RandomForest", "KNN", "GAT", "CNNBiLSTM", "HNN", "QCLSTM")
SHARE, DRAWS = 0.1, 5


def trained(detector, root):
    data = ["--data=Weibo21", f"--data.path={corpus('weibo21').path}", "--data.max_rows=1500"]
    return fit([f"--model={detector}", *data, "--trainer.max_epochs=3", f"--run_dir={root / detector}"])


def falls(detector, row, explanation):
    """For the highest words, and on average for random ones."""
    typed = Passage.of(row.title, row.text)
    read = np.isin(typed.words, what_is_read(detector, typed).words)
    pieces = explanation.title_pieces + explanation.pieces
    sizes = [len(text) for text, _ in pieces]
    piece = np.repeat(np.arange(len(pieces)), sizes)[np.cumsum(list(map(len, typed.parts)))[typed.words] - 1]
    weights = np.array([weight for _, weight in pieces])[piece] / np.bincount(piece)[piece]
    side = 1 if explanation.prediction == "fake" else -1
    towards = weights * (1 if explanation.method == "attention" else side)

    rng = np.random.default_rng(row.Index)  # every method meets the same draws
    count, places = max(round(SHARE * read.sum()), 1), rng.permutation(np.flatnonzero(read))
    kept = np.ones((2 + DRAWS, len(typed)), bool)
    kept[1, places[np.argsort(-towards[places], kind="stable")[:count]]] = False
    for draw in kept[2:]:
        draw[rng.choice(places, count, replace=False)] = False
    whole, top, *random = side * detector.logits(typed.rows(kept)).numpy()
    return whole - top, whole - np.mean(random), read.sum()


def measure(run, options):
    detector, data = fnd.load(run.best), corpus_from(run.data_flags())
    rows = data.rows(options.part)
    rows = rows[documents(rows).str.len() <= options.longest].sample(options.texts, random_state=0)
    detector.predict(rows[:1])  # loads what is loaded on first use
    for method in (each for each in methods_of(detector) if each in (options.methods or [each])):
        found = []
        for row in rows.itertuples():
            start = time.process_time()
            explanation = explain(detector, row.text, row.title, method)
            seconds = time.process_time() - start
            found.append((*falls(detector, row, explanation), seconds))
        top, random, words, seconds = np.array(found).T
        yield {
            "corpus": type(data).__name__,
            "detector": type(detector).__name__,
            "method": method,
            "texts": len(rows),
            "median_words": np.median(words),
            "fall_top": top.mean().round(3),
            "fall_random": random.mean().round(3),
            "top_wins": (top > random).mean().round(2),
            "median_cpu_s": np.median(seconds).round(2),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=RunFolder)
    parser.add_argument("--texts", type=int, default=20)
    parser.add_argument("--longest", type=float, default=np.inf, help="Take texts of so many characters.")
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--part", choices=["val", "test"], default="test", help="Only test is published.")
    parser.add_argument("--run_dir", type=Path, default=Path("runs/explain"))
    options = parser.parse_args()
    for run in options.runs or (trained(detector, options.run_dir) for detector in SMALL):
        results = list(measure(run, options))
        if options.part == "test":
            publish("explain", results, keys=("corpus", "detector", "method"))
        else:
            print(pd.DataFrame(results).to_string(index=False), flush=True)
