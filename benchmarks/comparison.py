"""configs/compare/rivals.yaml from one command that is killed on the way, checked against scipy."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

RESULTS, DATA = Path(__file__).parent / "results", Path(os.environ.get("FND_DATA", "data"))
KILL_AFTER = 23


def run(folder):
    command = [sys.executable, "-m", "fnd", "compare", "--config=configs/compare/rivals.yaml"]
    command += [f"--path=politifact={DATA / 'politifact_titles'}", f"--path=buzzfeed={DATA / 'buzzfeed'}"]
    command += [f"--run_dir={folder}", "--reports=none", *sys.argv[1:]]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith(f"[{KILL_AFTER}/"))
        process.kill()
    runs = pd.read_csv(folder / "runs.csv")
    kept = {
        name: (folder / name / "best.ckpt").stat().st_mtime_ns
        for name in runs.query("state == 'done'")["run_dir"]
    }
    subprocess.run(command, check=True)
    assert all((folder / name / "best.ckpt").stat().st_mtime_ns == time for name, time in kept.items())
    print(f"Killed after {len(kept)} of {len(runs)} runs, none of which was trained again.")


def recomputed(runs):
    rows = []
    for _, part in runs.groupby("corpus", sort=False):
        scores = part.pivot(index="seed", columns="detector", values="test/accuracy")
        reference, *rivals = part["detector"].unique()
        p = {name: stats.wilcoxon(scores[name], scores[reference]).pvalue for name in rivals}
        holm, highest = {}, 0
        for rank, name in enumerate(sorted(p, key=p.get)):
            holm[name] = highest = min(1, max(highest, p[name] * (len(p) - rank)))
        for name in (reference, *rivals):
            interval = stats.ttest_1samp(scores[name], 0).confidence_interval()
            rows.append(
                [stats.tmean(scores[name]), stats.tstd(scores[name]), *interval, p.get(name), holm.get(name)]
            )
    return np.array(rows, dtype=float)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        run(folder := Path(scratch))
        runs, summary, tests = (pd.read_csv(folder / f"{name}.csv") for name in ("runs", "summary", "tests"))
    checked = [*(f"test/accuracy_{name}" for name in ("mean", "std", "low", "high")), "p", "p_holm"]
    table = summary.merge(tests, "left")
    np.testing.assert_allclose(table[checked], expected := recomputed(runs), atol=1e-12)
    print(f"The table is within {np.nanmax(abs(table[checked] - expected)):.1e} of scipy's.")
    shown = ["corpus", "detector", "done", *checked, "verdict", "test/auc_mean"]
    table[shown].round(4).to_csv(RESULTS / "comparison.csv", index=False)
    runs[["corpus", "detector", "seed", "test/accuracy", "test/auc"]].to_csv(
        RESULTS / "comparison_runs.csv", index=False
    )


if __name__ == "__main__":
    main()
