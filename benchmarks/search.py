"""What a search costs on two cores, against Optuna over the plain and expert baselines.

    python -m benchmarks.search [whole] [pruned] [baselines] [workers]

whole, pruned: `fnd fit` with IHOA on Weibo21, 30 trials on two workers: of 2 epochs each without pruning, and
    of up to 5 with it. The time is the command's: imports, features, trials and the winner's final training.
baselines: Optuna's time for the same configurations and epoch caps, one after another on two threads. It is
    extrapolated from a few timed batches of each, and leaves out imports and features. The epochs that the
    median pruner would allow come from running it over the nearest curves in results/sobol_weibo21.csv.
workers: RandomSearch on PolitiFact's titles with one worker and with two, their start-up included.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import optuna
import pandas as pd
import torch
from lightning.pytorch import Callback, seed_everything

from benchmarks.baselines import Expert, Plain, features_of
from benchmarks.common import RESULTS, bare_trainer, corpus, publish
from benchmarks.replay import Table, position
from fnd.models import CNNBiLSTM
from fnd.optim import MetaheuristicSearch

TRIALS, EPOCHS = 30, {"whole": 2, "pruned": 5}
FND = [sys.executable, "-m", "fnd"]


def ours(part, root):
    folder = root / part
    if folder.exists():
        raise SystemExit(f"{folder} exists, and a resumed search would be timed wrongly. Remove it.")
    command = "fit --model CNNBiLSTM --data Weibo21 --data.split random --config configs/search/ihoa.yaml"
    command += f" --trainer.max_epochs {EPOCHS[part]} --model.patience 5 --trainer.callbacks.budget {TRIALS}"
    command += f" --trainer.callbacks.workers 2 --trainer.callbacks.prune {str(part == 'pruned').lower()}"
    started = time.perf_counter()
    subprocess.run(
        [*FND, *command.split(), f"--data.path={corpus('weibo21').path}", f"--run_dir={folder}"], check=True
    )
    seconds = time.perf_counter() - started
    subprocess.run([*FND, "test", f"--ckpt_path={folder / 'best.ckpt'}"], check=True)
    metrics = json.loads((folder / "metrics.json").read_text())
    row = {
        "search": f"fnd, {part}",
        "seconds": round(seconds),
        "epochs": sum(t["epochs"] for t in trials_in(folder)),
    }
    publish(
        "search", [row | {name: metrics[name] for name in ("val/accuracy", "test/accuracy")}], keys=["search"]
    )


def trials_in(folder):
    study = optuna.load_study(study_name="search", storage=f"sqlite:///{folder / 'search.db'}")
    return sorted((trial.user_attrs for trial in study.trials), key=lambda trial: trial["number"])


class EpochClock(Callback):
    """Seconds for a whole epoch, from the batches that were run. The first, which is slower, is left out."""

    def __init__(self):
        self.train, self.val = [], []

    def on_train_batch_start(self, *_):
        self.started = time.perf_counter()

    on_validation_batch_start = on_train_batch_start

    def on_train_batch_end(self, trainer, module, outputs, batch, index):
        if index:
            self.train.append((time.perf_counter() - self.started, len(batch[0])))

    def on_validation_batch_end(self, trainer, module, outputs, batch, index):
        self.val.append((time.perf_counter() - self.started, len(batch[0])))

    def seconds(self, features):
        timed = {"train": self.train, "val": self.val}
        rates = {part: sum(s for s, _ in spans) / sum(n for _, n in spans) for part, spans in timed.items()}
        return sum(rate * len(features[part][1]) for part, rate in rates.items())


def epoch_seconds(form, features, trial):
    seed_everything(trial["number"], verbose=False)  # so that each trial samples other batches
    clock, size = EpochClock(), trial["params"]["batch_size"]
    # The plain form's batches all cost the same. The expert's differ, and it validates shortest first.
    rows, val_batches = (128, 1) if form is Plain else (512, 1.0)
    limits = {"limit_train_batches": 1 + rows // size, "limit_val_batches": val_batches}
    bare_trainer(max_epochs=1, callbacks=[clock], gradient_clip_val=1, **limits).fit(
        form(features, **trial["params"])
    )
    return clock.seconds(features)


def epochs_under_median_pruner(trials):
    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner())
    path = RESULTS / "sobol_weibo21.csv"
    positions, curves = Table(path).positions, pd.read_csv(path).filter(like="accuracy_").to_numpy()
    for trial in trials:
        curve = curves[((positions - position(trial["params"])) ** 2).sum(axis=1).argmin()].tolist()
        asked = study.ask()
        for epoch, score in enumerate(curve, start=1):
            asked.report(score, epoch)
            if pruned := epoch < len(curve) and asked.should_prune():
                break
        study.tell(asked, state=optuna.trial.TrialState.PRUNED) if pruned else study.tell(asked, max(curve))
        yield epoch


def baselines(root):
    torch.set_num_threads(2)
    data, detector = corpus("weibo21"), CNNBiLSTM()
    detector.share_work(data, lambda key, compute: compute())
    features = features_of(detector, data)
    whole, pruned = (trials_in(root / part) for part in EPOCHS)
    plans = {
        "Optuna, plain, for whole": (Plain, whole, [EPOCHS["whole"]] * TRIALS),
        "Optuna, plain, for pruned": (Plain, pruned, [EPOCHS["pruned"]] * TRIALS),
        "Optuna with its median pruner, expert": (Expert, pruned, list(epochs_under_median_pruner(pruned))),
    }
    for name, (form, trials, epochs) in plans.items():
        seconds = sum(
            n * epoch_seconds(form, features, trial) for n, trial in zip(epochs, trials, strict=True)
        )
        row = {"search": f"{name} (extrapolated)", "seconds": round(seconds), "epochs": sum(epochs)}
        publish("search", [row], keys=["search"])


def workers():
    rows = []
    for count in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            seed_everything(0, verbose=False)
            search = MetaheuristicSearch("RandomSearch", 60, workers=count, prune=False, directory=folder)
            started = time.perf_counter()
            search.run(bare_trainer(max_epochs=5), CNNBiLSTM(patience=5), corpus("politifact_titles"))
            rows.append(
                {
                    "workers": count,
                    "seconds": round(time.perf_counter() - started, 1),
                    "best": search.best_score,
                }
            )
    publish("workers", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["whole", "pruned", "baselines", "workers"])
    parser.add_argument(
        "--root", type=Path, default=Path("runs/search-benchmark"), help="For the run folders."
    )
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    for name in options.parts:
        if name == "workers":
            workers()
        elif name == "baselines":
            baselines(options.root)
        else:
            ours(name, options.root)
