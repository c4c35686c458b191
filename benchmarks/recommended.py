"""`fnd fit` with a recommended config on Weibo21, from the command to the report, with an empty cache.

python -m benchmarks.recommended fastest [--split official] [-- FIT FLAGS]
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import corpus, publish

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", choices=("fastest", "best_cpu", "best_gpu"))
    parser.add_argument("--split", default="official")
    parser.add_argument("flags", nargs="*")
    options = parser.parse_intermixed_args()
    with TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "fnd", "fit", f"--config=configs/recommended/{options.config}.yaml"]
        command += [
            "--data=Weibo21",
            f"--data.path={corpus('weibo21').path}",
            f"--data.split={options.split}",
        ]
        started = time.perf_counter()
        subprocess.run(
            [*command, *options.flags, f"--run_dir={scratch}/run"],
            env=os.environ | {"FND_CACHE": scratch},
            check=True,
        )
        seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        assert Path(scratch, "run/report.html").exists()
    row = {
        "config": " ".join([options.config, *options.flags]),
        "split": options.split,
        "seconds": round(seconds),
    }
    row |= {"cpu_seconds": round(used.ru_utime + used.ru_stime), "peak_gib": round(used.ru_maxrss / 2**20, 2)}
    publish("recommended", [row], keys=("config", "split"))
