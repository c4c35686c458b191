"""Tiny detectors, trained once for the tests of explanations and of robustness."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch
from lightning.pytorch import Trainer, seed_everything
from torch import nn

from fnd import models
from fnd.data import Files
from fnd.models.calibration import Calibration
from fnd.models.layers import Embedding

NEWS = pd.read_csv(Path(__file__).parents[2] / "examples" / "invented_news.csv")
ROWS = NEWS.assign(title="", label=(NEWS["label"] == "fake").astype(int))
SCORES = {"shocking": 2.0, "miracle": 1.0, "!": 0.5, "council": -1.5, "震惊": 3.0, "政府": -2.0}
SMALL = {"embedding_size": 8, "lr": 0.03, "batch_size": 16, "min_count": 1}
_folder = TemporaryDirectory()


class Tally(models.Detector):
    """A user's detector whose logit is the sum of its words' `SCORES`, to some power."""

    power = 1

    def build_network(self):
        return nn.Sequential(Embedding(self.featurizer.vectors))

    def forward(self, inputs):
        return self.network(inputs).dense().sum(dim=(1, 2)) ** self.power


def _pretrained(kind, save, **arguments):
    from tests.models.pretrained import tiny

    backbone = getattr(tiny, save)(Path(_folder.name, kind.__name__), NEWS["text"])
    return kind(backbone=backbone, batch_size=64, **arguments)


BUILDERS = {
    "tfidf": models.TfidfLinear,
    "tree": models.DecisionTree,
    "graph": lambda: models.SGC(node_size=16, neighbours=3, lr=0.1),
    "cnn": lambda: models.CNNBiLSTM(filters=4, lstm_units=4, dense_units=8, **SMALL),
    "hnn": lambda: models.HNN(units=8, rnn_layers=1, adversarial=False, **SMALL),
    "qclstm": lambda: models.QCLSTM(filters=4, lstm_units=4, character_size=4, **SMALL),
    "bert": lambda: _pretrained(models.BERT, "save_encoder", head_lr=0.03),
    "mt5": lambda: _pretrained(models.MT5, "save_t5", phase_epochs=[1, 0, 0], ppo=False, summary_tokens=3),
    "ensemble": lambda: models.Ensemble(
        [models.TfidfLinear(max_chars=60), models.TfidfLinear(char_ngrams=0)]
    ),
}


def fitted(detector, rows=NEWS, epochs=3):
    seed_everything(0, verbose=False)
    off = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    trainer = Trainer(
        max_epochs=min(epochs, detector.default_epochs), accelerator="cpu", num_sanity_val_steps=0, **off
    )
    trainer.fit(detector, datamodule=Files(rows, split="random", ratios=(2, 1, 1)))
    return detector.eval()


@cache
def trained(name):
    return fitted(BUILDERS[name]())


@cache
def tally():
    rows = NEWS.assign(text=NEWS["text"] + " " + " ".join(SCORES) + " paris reuters")
    detector = fitted(Tally(embedding_size=1), rows, epochs=1)
    scores = [0, 0, *((SCORES | {"paris": -9}).get(word, 0) for word in detector.featurizer.words)]
    detector.network[0].weight.data = torch.tensor(scores)[:, None]
    detector.calibration, detector.threshold = Calibration(), 0.5
    return detector
