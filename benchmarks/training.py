"""Training speed of CNNBiLSTM with default settings on one thread, beside the plain and expert baselines.

    python -m benchmarks.training [weibo21] [politifact] [liar] [--forms fnd expert]

Each form trains in a new process until its validation accuracy reaches the corpus's target. The clock runs
over all of `Trainer.fit`: building the network, loading the kernels, the first epoch and every validation.
Segmenting and Word2Vec, which all three need alike, are timed apart. Times are CPU seconds. A form
that is left out keeps its stored row.
"""

import argparse
import resource
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
from lightning.pytorch import Callback, seed_everything

from benchmarks.baselines import Expert, Plain, features_of
from benchmarks.common import RESULTS, bare_trainer, corpus, publish
from fnd.models import CNNBiLSTM
from fnd.optim.workers import Job, open_workers

TARGETS = {"weibo21": 0.87, "politifact": 0.80, "liar": 0.60}
FORMS = {"fnd": None, "expert": Expert, "plain": Plain}


class Until(Callback):
    def __init__(self, target, give_up):
        self.target, self.give_up, self.best, self.epochs = target, give_up, 0, 0
        self.started = time.process_time()

    def on_train_epoch_end(self, trainer, module):
        self.best, self.epochs = (
            max(self.best, float(trainer.callback_metrics["val/accuracy"])),
            self.epochs + 1,
        )
        trainer.should_stop |= self.best >= self.target or time.process_time() - self.started > self.give_up


def measure(name, form, give_up):
    seed_everything(0, verbose=False)
    data, module = corpus(name), CNNBiLSTM()
    data.setup()
    started = time.process_time()
    module.share_work(data, lambda key, compute: compute())
    featurizing = time.process_time() - started
    if FORMS[form]:
        module = FORMS[form](
            features_of(module, data), **{key: module.hparams[key] for key in module.search_space}
        )
    until = Until(TARGETS[name], give_up)
    trainer = bare_trainer(max_epochs=10, callbacks=[until], gradient_clip_val=1)
    started = time.process_time()
    trainer.fit(module, datamodule=None if FORMS[form] else data)
    seconds = time.process_time() - started
    return {
        "corpus": name,
        "form": form,
        "samples_per_second": round(until.epochs * len(data.rows("train")) / seconds, 1),
        "epochs": until.epochs,
        "target": until.target,
        "val_accuracy": round(until.best, 4),
        "seconds_to_target": round(seconds, 1) if until.best >= until.target else None,
        "fit_seconds": round(seconds, 1),
        "featurizing_seconds": round(featurizing, 1),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2),
    }


def in_new_process(args):
    with open_workers(1) as workers:
        (result,) = workers.run([Job(None, measure, args)])
    if result.error:
        raise SystemExit(f"{result.error}\n{result.details}")
    return result.value


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=list(TARGETS))
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    parser.add_argument("--give_up", type=float, default=150, help="Start no epoch after this many seconds.")
    parser.add_argument("--at_once", type=int, default=2, help="Trainings side by side, one to a core.")
    options = parser.parse_args()
    for name in options.corpora:
        corpus(name)  # a missing one is refused at once
    forms = [form for form in reversed(FORMS) if form in options.forms]  # the slowest first
    cases = [(name, form, options.give_up) for form in forms for name in options.corpora]
    with ThreadPoolExecutor(options.at_once) as pool:
        table = pd.DataFrame(pool.map(in_new_process, cases))
    if (stored := RESULTS / "training.csv").exists():
        table = pd.concat([pd.read_csv(stored), table]).drop_duplicates(["corpus", "form"], keep="last")
        table = table.reset_index(drop=True)
    rates = table.pivot(index="corpus", columns="form", values="samples_per_second").reindex(columns=FORMS)
    for form in ("plain", "expert"):
        table[f"times_{form}"] = (table["samples_per_second"] / table["corpus"].map(rates[form])).round(2)
    publish("training", table.sort_values(["corpus", "samples_per_second"]))
