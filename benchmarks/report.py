"""What the report adds to `fnd fit` and `fnd test` of a CNN-BiLSTM on Weibo21, with nothing cached.

python -m benchmarks.report [RUN_DIR]
"""

import os
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import fnd.runs
from benchmarks.common import corpus, publish

spent = Counter()


def timed(step, function):
    def call(*given, **more):
        cpu, wall = time.process_time(), time.perf_counter()
        result = function(*given, **more)
        spent[step, "cpu"] += time.process_time() - cpu
        spent[step, "wall"] += time.perf_counter() - wall
        return result

    return call


def main(scratch):
    os.environ.update(FND_CACHE=f"{scratch}/cache", FND_REPORT="1")
    report = timed("fit's report", __import__)("fnd.evaluation.report", fromlist=["reporter"])
    hook = report.reporter()
    for name in ("finished", *(name for name in dir(hook) if name.startswith("on_validation"))):
        setattr(hook, name, timed("fit's report", getattr(hook, name)))
    run_dir = sys.argv[1] if len(sys.argv) > 1 else Path(scratch, "run")
    settings = ["--model=CNNBiLSTM", "--data=Weibo21", f"--data.path={corpus('weibo21').path}"]
    settings += [f"--run_dir={run_dir}", "--trainer.accelerator=cpu"]
    folder = timed("fit with its report", fnd.runs.fit)(settings, hook)
    assert 'id="figure-tsne"' in folder.report.read_text()

    detector, data = fnd.load(folder.best), folder.corpus()
    scoring = report.ScoringReporter(detector, data)
    folder.add_metrics("test", fnd.runs.score_test_split(detector, data, scoring))
    timed("test's report, imports done", scoring.finished)(folder)
    steps = dict.fromkeys(step for step, _ in spent)
    rows = [
        {"step": step} | {f"{clock}_seconds": round(spent[step, clock], 1) for clock in ("cpu", "wall")}
        for step in steps
    ]
    publish("report", rows)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(folder)
