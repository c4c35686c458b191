"""Small modules and data for the tests of the search."""

import os
import signal
from pathlib import Path

import torch
from lightning.pytorch import LightningDataModule, LightningModule, Trainer
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from fnd.optim import MetaheuristicSearch


def points(count, seed):
    x = torch.randn(count, 4, generator=torch.Generator().manual_seed(seed))
    return TensorDataset(x, (x[:, 0] * x[:, 1] > 0).long())


class Points(LightningDataModule):
    def __init__(self, seed: int = 0):
        super().__init__()
        self.seed = seed
        self.fit_on_validation = False

    def setup(self, stage):
        self.train, self.val = points(64, self.seed), points(200, self.seed + 1)

    def train_dataloader(self):
        rows = self.train + self.val if self.fit_on_validation else self.train
        return DataLoader(rows, batch_size=32, shuffle=True)

    def val_dataloader(self):
        return [] if self.fit_on_validation else DataLoader(self.val, batch_size=200)

    def test_dataloader(self):
        raise AssertionError("the search read the test split")


class Net(LightningModule):
    search_space = {"width": [4, 8, 16], "lr": {"log_uniform": [0.01, 0.5]}}

    def __init__(self, width: int = 2, lr: float = 1e-4, dropout: float = 0.1):
        super().__init__()
        self.save_hyperparameters()
        self.lr = lr
        self.layers = nn.Sequential(nn.Linear(4, width), nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, 2))

    def training_step(self, batch, _):
        return nn.functional.cross_entropy(self.layers(batch[0]), batch[1])

    def validation_step(self, batch, _):
        logits = self.layers(batch[0])
        self.log("val/accuracy", (logits.argmax(1) == batch[1]).float().mean())
        self.log("val/loss", nn.functional.cross_entropy(logits, batch[1]))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), self.lr)


class Scripted(Net):
    """Its argument is its validation accuracy after each epoch, or the name of a way to go wrong."""

    def __init__(self, script="0.5", **kwargs):
        super().__init__(**kwargs)
        self.save_hyperparameters()

    def on_train_start(self):
        if self.hparams.script == "raise":
            raise RuntimeError("[red]bad\x1b[2J luck")
        if self.hparams.script == "memory":
            torch.empty(2**60, dtype=torch.uint8)
        if self.hparams.script == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.hparams.script == "diverge":
            self.layers[0].weight.data.fill_(torch.nan)

    def validation_step(self, *_):
        scores = self.hparams.script.split()
        score = scores[min(self.current_epoch, len(scores) - 1)]
        self.log("val/accuracy", 1.0 if score.isalpha() and score != "nan" else float(score))


class Watched(Net):
    """Notes each training in the file TRAININGS, and signals the driver in training number STOP_AT."""

    def on_train_start(self):
        with Path(os.environ["TRAININGS"]).open("a+") as file:
            print(os.getpid(), file=file)
            file.seek(0)
            count = len(file.readlines())
        if os.environ.get("STOP_AT") == str(count):
            os.kill(int(os.environ["DRIVER"]), int(os.environ["SIGNAL"]))


QUIET = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}


def fit(folder, module=None, data=None, trainer=None, **options):
    """Search and fit in `folder`; returns the search and the trainer."""
    search = MetaheuristicSearch(
        **{"algorithm": "IHOA", "budget": 6, "workers": 0, "directory": folder} | options
    )
    settings = QUIET | {"max_epochs": 2, "accelerator": "cpu", "default_root_dir": folder} | (trainer or {})
    settings["callbacks"] = [*settings.get("callbacks", []), search]
    trainer = Trainer(**settings)
    trainer.fit(module or Net(), **(data or {"datamodule": Points()}))
    return search, trainer


def results(search):
    return search.trials.drop(columns="seconds").to_csv()
