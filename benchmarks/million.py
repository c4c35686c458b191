"""Time and peak memory of `fnd predict` on 100,000 and on a million posts, start-up included.

python -m benchmarks.million RUN/best.ckpt [--rows 100000 1000000] [--suffix .csv]

A post joins two random stretches of 8 to 24 characters from Weibo21's posts, so hardly any two are alike.
Give a checkpoint that was trained on Weibo21.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import corpus, publish
from fnd.data.reading.formats import read_chunks
from fnd.data.reading.sources import File
from fnd.data.reading.writing import write_chunks

# A child's peak starts at its parent's size, so a small process starts the command and reports on it.
MEASURE = """import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "fnd", "predict", *sys.argv[1:]], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))"""


def posts(source, count):
    rng = np.random.default_rng(count)
    for first in range(0, count, 10_000):
        ids = range(first, min(first + 10_000, count))
        starts = rng.integers(len(source) - 24, size=(len(ids), 2))
        spans = np.hstack([starts, starts + rng.integers(8, 25, starts.shape)]).tolist()
        texts = [f"{source[a:a_end]} {source[b:b_end]}" for a, b, a_end, b_end in spans]
        yield pd.DataFrame({"id": [f"{number:07}" for number in ids], "text": texts})


def measure(checkpoint, source, count, suffix):
    with TemporaryDirectory() as folder:
        given, judged = (Path(folder, name + suffix) for name in ("posts", "judged"))
        write_chunks(posts(source, count), given)
        flags = ["--ckpt_path", checkpoint, "--input", given, "--output", judged]
        started = time.perf_counter()
        printed = subprocess.check_output(
            [sys.executable, "-c", MEASURE, *flags], env=os.environ | {"OMP_NUM_THREADS": "1"}
        )
        seconds, (cpu, peak) = time.perf_counter() - started, map(float, printed.split())
        ids = pd.concat(chunk["id"] for chunk in read_chunks(File(judged)))
        assert ids.tolist() == [f"{number:07}" for number in range(count)]
    return {"rows": count, "format": suffix, "seconds": seconds, "cpu_seconds": cpu, "peak_gb": peak / 1e9}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--suffix", default=".csv")
    options = parser.parse_args()
    source = "".join(corpus("weibo21").table["text"])
    table = pd.DataFrame(measure(options.checkpoint, source, rows, options.suffix) for rows in options.rows)
    table["cpu_ratio"] = table["cpu_seconds"] / table["cpu_seconds"][0]
    publish("million", table.round(2), keys=("rows", "format"))


if __name__ == "__main__":
    main()
