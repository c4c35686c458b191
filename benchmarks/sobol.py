"""Train the tables that `benchmarks.replay` reads: Sobol configurations of CNNBiLSTM, five epochs each.

    python -m benchmarks.sobol [--count 400] [--workers 2] [politifact_titles] [weibo21]

Rows are appended as they end, so the command goes on where it was stopped. Weibo21 is cut to 1,500 posts
of its training split, and read with narrower vectors and 64 tokens a post, which halves the cost.
Both tables validate on 30% of their rows; neither has a test split.
"""

import argparse
import time

import pandas as pd
from lightning.pytorch import Callback, seed_everything
from scipy.stats import qmc

from benchmarks.common import RESULTS, bare_trainer, corpus
from fnd.data import Files
from fnd.models import CNNBiLSTM
from fnd.optim.plan import Once
from fnd.optim.space import Space
from fnd.optim.workers import Job, open_workers

EPOCHS = 5
FIXED = {"politifact_titles": {}, "weibo21": {"embedding_size": 100, "max_tokens": 64}}
SPACE = Space(CNNBiLSTM.search_space)


class Curve(Callback):
    def __init__(self):
        self.accuracy, self.seconds = {}, {}

    def on_train_epoch_start(self, trainer, module):
        self.started = time.process_time()

    def on_train_epoch_end(self, trainer, module):
        epoch = trainer.current_epoch + 1
        self.accuracy[f"accuracy_{epoch}"] = round(module.scores["val"]["accuracy"], 4)
        self.seconds[f"seconds_{epoch}"] = round(time.process_time() - self.started, 2)


def train(data, once, params):
    seed_everything(0, verbose=False)
    detector, curve = CNNBiLSTM(patience=EPOCHS, **params), Curve()
    detector.share_work(data, once)
    bare_trainer(max_epochs=EPOCHS, callbacks=[curve]).fit(detector, datamodule=data.without_test())
    return curve.accuracy | curve.seconds


def fill(name, count, workers):
    source = corpus(name)
    rows = source.rows("train").sample(1500, random_state=0) if name == "weibo21" else source.table
    data = Files(rows[["text", "label"]], fake_label=1, split="random", ratios=(0.7, 0.3, 0)).without_test()
    once = Once(0)
    once.offer(CNNBiLSTM(**FIXED[name]), data)
    shared = workers.share(data), workers.share(once)

    path = RESULTS / f"sobol_{name}.csv"
    done = set(pd.read_csv(path)["index"]) if path.exists() else set()
    points = qmc.Sobol(len(SPACE), seed=0).random_base2((count - 1).bit_length())[:count]
    jobs = (
        Job(i, train, (*shared, FIXED[name] | SPACE.decode(u))) for i, u in enumerate(points) if i not in done
    )
    for result in workers.run(jobs):
        if result.error:
            raise SystemExit(f"Configuration {result.key} failed: {result.error}\n{result.details}")
        point = points[result.key]
        row = {"index": result.key} | {f"u{d}": u for d, u in enumerate(point)} | SPACE.decode(point)
        table = pd.DataFrame([row | result.value])
        table.to_csv(path, mode="a", header=not path.exists(), index=False, float_format="%.6g")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(FIXED))
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    with open_workers(options.workers) as pool:
        for table_name in options.tables:
            fill(table_name, options.count, pool)
