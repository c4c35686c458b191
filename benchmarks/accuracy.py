"""Test scores of detectors: `fnd fit`, then `fnd test`, for each seed.

    python -m benchmarks.accuracy weibo21 HNN QCLSTM [--seeds 0 1 2] [--split random] [-- FIT FLAGS]

The seed draws both the split and the training. Runs are kept in --run_dir, so a stopped benchmark resumes.
"""

import argparse
import sys
from pathlib import Path

import fnd
from benchmarks.common import CORPORA, corpus, publish
from fnd.runs import fit, score_test_split

TEST = ("accuracy", "macro_f1", "auc", "unleaked_accuracy")


def measure(name, split, detector, seed, flags, root):
    data, title = corpus(name, split, split_seed=seed), " ".join([detector, *flags])
    run = fit(
        [
            *(f"--model={detector}", f"--data={CORPORA[name].__name__}", f"--data.path={data.path}"),
            *(f"--data.split={split}", f"--data.split_seed={seed}", f"--seed_everything={seed}", *flags),
            f"--run_dir={root / f'{name}-{split}' / title.replace('/', '_') / str(seed)}",
        ]
    )
    test = score_test_split(fnd.load(run.best), data)
    test.setdefault("unleaked_accuracy", test["accuracy"])
    row = {"corpus": f"{name}-{split}", "detector": title, "seed": seed}
    row["val/accuracy"] = round(run.metrics("val")["val/accuracy"], 4)
    return row | {f"test/{metric}": round(test[metric], 4) for metric in TEST}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("detectors", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--split", default="random")
    parser.add_argument("--run_dir", type=Path, default=Path("runs/accuracy"))
    words = sys.argv[1:]
    cut = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:cut])
    for detector in options.detectors:
        for seed in options.seeds:
            row = measure(options.corpus, options.split, detector, seed, words[cut + 1 :], options.run_dir)
            publish("accuracy", [row], keys=("corpus", "detector", "seed"))
