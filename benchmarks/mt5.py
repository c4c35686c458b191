"""MT5 on flan-t5-small and real corpora: the validation score after each stage, and the test score.

    python -m benchmarks.mt5 politifact | fakeddit_text | fakeddit_images | dgm4 | psodo

Runs are kept in --run_dir, so a stopped one resumes. The two Fakeddit runs are then compared.
"""

import argparse
import os
import resource
import time
from pathlib import Path

from scipy.stats import binomtest

import fnd
from benchmarks.common import publish
from fnd.runs import RunFolder, fit, score_test_split
from fnd.runs.parsing import corpus_from

FAKEDDIT = "--model=MT5 --data=Fakeddit --data.path={}/fakeddit/with_images.tsv --model.phase_epochs=[3,1,1]"
CASES = {
    "politifact": "--model=MT5 --data=PolitiFact --data.path={}/politifact --data.split=random "
    "--model.phase_epochs=[2,1,1]",
    "fakeddit_text": f"{FAKEDDIT} --model.ppo=false --model.images=false",
    "fakeddit_images": f"{FAKEDDIT} --model.ppo=false --model.image_views=1",
    "dgm4": "--config=configs/papers/mt5_dgm4_cross_source.yaml --data.path={}/dgm4 --data.max_rows=2000 "
    "--model.images=false --model.phase_epochs=[1,1,1]",
    "psodo": "--config=configs/papers/psodo_mt5_fakeddit.yaml --data.path={}/fakeddit --data.max_rows=120 "
    "--data.ratios=[2,1,1] --model.images=false --model.phase_epochs=[1,1,1] --model.summary_tokens=16 "
    "--trainer.callbacks.budget=6 --trainer.callbacks.workers=0",
}
SCORES = [f"val/{stage}_accuracy" for stage in ("encoder", "decoder", "biases", "ppo")]
SCORES += ["val/biases_rouge1", "val/ppo_rouge1", "val/ppo_kept", "test/n", "test/accuracy", "test/auc"]


def measure(case, root):
    flags = [flag.format(os.environ.get("FND_DATA", "data")) for flag in CASES[case].split()]
    run = fit([*flags, "--model.backbone=google/flan-t5-small", f"--run_dir={root / case}"])
    run.add_metrics("test", score_test_split(fnd.load(run.best), corpus_from(run.data_flags())))
    scores = run.metrics("val") | run.metrics("test")
    row = {"case": case} | {name: round(scores[name], 4) for name in SCORES if name in scores}
    row["cpu_seconds"] = round(time.process_time())
    return row | {"peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2)}


def mcnemar(runs):
    rows = corpus_from(runs[0].data_flags()).rows("test")
    text, both = ((fnd.load(run.best).predict(rows) >= 0.5) == rows["label"] for run in runs)
    gained, lost = int((both & ~text).sum()), int((text & ~both).sum())
    return {
        "right_only_with_images": gained,
        "right_only_without": lost,
        "p": binomtest(gained, gained + lost).pvalue,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--run_dir", type=Path, default=Path("runs/mt5"))
    options = parser.parse_args()
    publish("mt5", [measure(options.case, options.run_dir)], keys=["case"])
    pair = [RunFolder(options.run_dir / f"fakeddit_{form}") for form in ("text", "images")]
    if options.case.startswith("fakeddit") and all(run.best.exists() for run in pair):
        publish("mt5_images", [mcnemar(pair)])
