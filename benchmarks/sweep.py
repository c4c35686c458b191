"""Times every command, Python and HTTP for each family of detectors, on ISOT articles and GossipCop titles.

    python -m benchmarks.sweep [FAMILY ...] [--folder runs/sweep]

The family `any` has what needs no checkpoint, and each command's start-up. Every other step runs in a fork
of a process that has imported the commands, so only `new process` and the server's `start` include those
imports. Steps that are done are skipped: delete FOLDER/FAMILY to time a family again. A step's output goes to
FOLDER/FAMILY/STEP.log.
"""

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

import httpx
import pandas as pd
import psutil

import fnd
from benchmarks.common import publish
from fnd.cli import COMMANDS, main
from fnd.data import ISOT, GossipCop

# A family's detector, and the share of the large inputs that it gets.
FAMILIES = {
    "linear": ("TfidfLinear", 1),
    "classical": ("RandomForest", 0.5),
    "sequence": ("CNNBiLSTM", 0.5),
    "characters": ("QCLSTM", 0.25),
    "hybrid": ("HNN", 0.1),
    "dense": ("DBN", 0.5),
    "graph": ("GAT", 0.25),
    "ensemble": ("Ensemble", 0.25),
    "encoder": ("RoBERTa", 0.008),
    "mt5": ("MT5", 0.008),
}
FLAGS = {"mt5": ["--model.backbone=google/flan-t5-small"]}
LARGE = {"titles": 20_000, "articles": 2_000}
SMALL, FEWEST_TRAINED, SINGLES, PER_REQUEST = 150, 30, 20, 500
FND = [sys.executable, "-m", "fnd"]


def cpu_seconds():
    """Of this process and all its children, running or ended."""
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (own, *own.children(recursive=True)))


class Family:
    """Each public method is a step, and adds its rows to `timings`."""

    def __init__(self, name, folder, tables):
        self.name, self.folder, self.tables, self.timings = name, folder / name, tables, []
        self.detector, self.share = FAMILIES.get(name, (None, 1))
        self.ckpt = self.folder / "articles" / "best.ckpt"
        self.one = tables["titles"]["text"].iloc[-1]

    def steps(self):
        if not self.detector:
            return ["start_up", "audit", "compare"]
        return [
            *("fit", "test", "predict", "python", "http"),
            *("calibrate", "explain", "robustness", "report", "export"),
        ]

    def start_up(self):
        for name in COMMANDS:
            with self._timed(f"{name} --help", "new process"):
                subprocess.run([*FND, name, "--help"], check=True)
        self._command("list", "nothing")

    def audit(self):
        for kind, count in (("titles", SMALL), *LARGE.items()):
            path = self._file(kind, count)
            self._command("audit", f"{count} {kind}", "--data=Files", f"--data.path={path}", texts=count)

    def compare(self):
        files = {"class_path": "fnd.data.Files", "init_args": {"path": str(self._file("titles", 1000))}}
        design = {"detectors": ["TfidfLinear", "DecisionTree"], "corpora": {"titles": files}, "seeds": [0, 1]}
        (config := self.folder / "compare.yaml").write_text(json.dumps(design))
        self._command("compare", "4 runs, 1000 titles", f"--config={config}", self._run_dir("compare"))

    def fit(self):
        for kind, count in (("titles", SMALL), ("articles", max(self._count("articles"), FEWEST_TRAINED))):
            data = ["--data=Files", f"--data.path={self._file(kind, count)}"]
            model = [f"--model={self.detector}", "--trainer.max_epochs=1", self._run_dir(kind)]
            self._command("fit", f"{kind}, one epoch", *model, *FLAGS.get(self.name, ()), *data, texts=count)

    def test(self):
        self._on_checkpoint("test", "its split")

    def predict(self):
        with self._timed("predict", "one title, new process", 1):
            subprocess.run([*FND, "predict", f"--ckpt_path={self.ckpt}", f"--text={self.one}"], check=True)
        for kind in LARGE:
            files = f"--input={self._file(kind, unseen=True)}", f"--output={self.folder / f'{kind}.out.csv'}"
            self._on_checkpoint("predict", kind, *files, texts=self._count(kind))

    def python(self):
        with self._timed("python", "start"):
            detector = fnd.load(self.ckpt)
        self._ask("python", detector.predict)

    def http(self):
        command = [*FND, "serve", f"--ckpt_path={self.ckpt}", "--port=0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                with httpx.Client(timeout=600, trust_env=False) as client:
                    with self._timed("http", "start"):
                        found = (re.search(r"Serving at (\S+)", line) for line in server.stderr)
                        client.base_url = next(filter(None, found))[1]
                        client.get("health").raise_for_status()
                    self._ask("http", partial(_post, client))
            finally:
                server.terminate()

    def calibrate(self):
        count = max(self._count("articles") // 4, FEWEST_TRAINED)
        files = (
            f"--input={self._file('articles', count, unseen=True)}",
            f"--output={self.folder / 'new.ckpt'}",
        )
        self._on_checkpoint("calibrate", "articles", *files, texts=count)

    def explain(self):
        self._on_checkpoint("explain", "one title", f"--text={self.one}", texts=1)
        if self.share >= 0.1:
            self._on_checkpoint(
                "explain", "one article", f"--input={self._file('articles', 1, True)}", texts=1
            )

    def robustness(self):
        count = max(4, self._count("articles") // 20)
        given = f"--input={self._file('titles', SMALL, unseen=True)}", f"--max_rows={count}"
        self._on_checkpoint("robustness", "titles", *given, texts=count)

    def report(self):
        self._command("report", "its run", str(self.ckpt.parent))

    def export(self):
        self._on_checkpoint("export", "its checkpoint")

    def _ask(self, case, predict):
        with self._timed(case, "first title", 1):
            predict([self.one])
        with self._timed(case, "titles, one by one", SINGLES):
            for text in self.tables["titles"]["text"][
                SMALL : SMALL + SINGLES
            ]:  # not trained on, so not cached
                predict([text])
        for kind in LARGE:
            texts = self.tables[kind]["text"][-self._count(kind) :].tolist()
            with self._timed(case, kind, len(texts)):
                predict(texts)

    def _count(self, kind):
        return round(LARGE[kind] * self.share)

    def _file(self, kind, count=None, unseen=False):
        """Trainings take a table's first rows, and all else its last."""
        count = count or self._count(kind)
        path = self.folder / f"{kind}_{count}{'_unseen' * unseen}.csv"
        (self.tables[kind].tail if unseen else self.tables[kind].head)(count).to_csv(path, index=False)
        return path

    def _run_dir(self, name):
        shutil.rmtree(self.folder / name, ignore_errors=True)  # or an interrupted run would be resumed
        return f"--run_dir={self.folder / name}"

    def _on_checkpoint(self, command, given, *flags, texts=None):
        self._command(command, given, f"--ckpt_path={self.ckpt}", *flags, texts=texts)

    def _command(self, command, given, *flags, texts=None):
        with self._timed(command, given, texts) as row:
            row["outcome"] = "refused" if main([command, *flags]) else "done"

    @contextmanager
    def _timed(self, case, given, texts=None):
        row = {"family": self.name, "case": case, "input": given, "texts": texts, "outcome": "done"}
        started, used = time.perf_counter(), cpu_seconds()
        yield row
        seconds, used = time.perf_counter() - started, cpu_seconds() - used
        peak = max(
            resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
        )
        row |= {"seconds": round(seconds, 3), "cpu_seconds": round(used, 2)}
        row |= {"ms_per_text": texts and round(1000 * seconds / texts, 2)}
        self.timings.append(row | {"peak_gb": None if case == "http" else round(peak / 2**20, 2)})


def _post(client, texts):
    for start in range(0, len(texts), PER_REQUEST):
        client.post("predict", json={"texts": texts[start : start + PER_REQUEST]}).raise_for_status()


def take_step(family, step):
    os.environ["FND_CACHE"] = str(family.folder / "cache")  # so that no earlier run's work is found
    with (family.folder / f"{step}.log").open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    getattr(family, step)()
    return family.timings


def shuffled(kind):
    table = kind(Path(os.environ.get("FND_DATA", "data"), kind.__name__.lower())).published()
    text = (table["title"] + " " + table["text"]).str.strip()
    table = pd.DataFrame({"text": text, "label": table["label"].map({0: "real", 1: "fake"})})
    return table.drop_duplicates("text").sample(frac=1, random_state=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("families", nargs="*", help=f"Of any, {', '.join(FAMILIES)}. By default all.")
    parser.add_argument("--steps", nargs="+", help="Only these, such as fit predict http. Most need fit.")
    parser.add_argument("--folder", type=Path, default=Path("runs/sweep"))
    options = parser.parse_args()
    if wrong := set(options.families) - {"any", *FAMILIES}:
        parser.error(f"there is no family {wrong.pop()}")
    for name in COMMANDS:
        import_module(f"fnd.cli.{name}")
    tables = {"titles": shuffled(GossipCop), "articles": shuffled(ISOT)}
    for name in options.families or ["any", *FAMILIES]:
        family = Family(name, options.folder.absolute(), tables)
        family.folder.mkdir(parents=True, exist_ok=True)
        for step in family.steps():
            if step in (options.steps or [step]) and not (done := family.folder / f"{step}.done").exists():
                with ProcessPoolExecutor(1, get_context("fork")) as fork:
                    timings = fork.submit(take_step, family, step).result()
                publish("sweep", timings, keys=("family", "case", "input"))
                done.touch()
