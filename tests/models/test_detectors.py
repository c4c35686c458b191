from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch import Callback, Trainer
from torch import nn

import fnd
from fnd.data import Files
from fnd.errors import FndError
from fnd.models import CNNBiLSTM, Detector, TfidfLinear
from fnd.optim import MetaheuristicSearch

Small = partial(CNNBiLSTM, filters=8, lstm_units=8, dense_units=16, embedding_size=16, batch_size=8, lr=0.01)
ODD = ["", " ", "x", "😀😀", "zzz qqq", "北京", "word " * 100_000, "a" * 100_000]


class Bag(Detector):
    """A user's detector: it saves no hyperparameters itself, and fixes one of the base class's."""

    def __init__(self, width: int = 4, **kwargs):
        super().__init__(lr=0.05, **kwargs)
        self.width = width

    def build_network(self):
        return BagNetwork(len(self.featurizer.vectors), self.width)


class BagNetwork(nn.Module):
    def __init__(self, words, width):
        super().__init__()
        self.bag, self.head = nn.EmbeddingBag(words, width, padding_idx=0), nn.Linear(width, 1)

    def forward(self, tokens):
        return self.head(self.bag(tokens.ids))


@pytest.fixture(params=[Small, TfidfLinear, partial(Bag, batch_size=8)], ids=["cnn", "tfidf", "user's"])
def fitted(request, train):
    detector = request.param()
    return detector, train(detector, max_epochs=8)


def test_learns_and_predict_reproduces_test(fitted):
    detector, trainer = fitted
    rows = trainer.datamodule.rows("test")
    (tested,) = trainer.test(detector, datamodule=trainer.datamodule, verbose=False)
    accuracy = np.mean((detector.predict(rows["text"]) >= 0.5) == rows["label"])
    assert tested["test/accuracy"] == pytest.approx(accuracy)
    assert accuracy >= 0.8
    assert len(trainer.datamodule.test_dataloader().dataset) == len(rows)


def test_a_score_depends_on_neither_batch_nor_saving(fitted, news, tmp_path):
    detector, trainer = fitted
    texts = [*news["text"][:9], *ODD]
    together = detector.predict(texts)
    assert np.isfinite(together).all()
    np.testing.assert_allclose([detector.predict(text)[0] for text in texts], together, atol=1e-6)
    detector.save(tmp_path / "a.ckpt")
    trainer.save_checkpoint(tmp_path / "b.ckpt")
    for name in ("a.ckpt", "b.ckpt"):
        loaded = fnd.load(tmp_path / name)
        assert type(loaded) is type(detector)
        np.testing.assert_array_equal(loaded.predict(texts), together)
    assert loaded.predict([]).shape == (0,)
    assert loaded.predict(["cure!"], titles=["Miracle"]) == loaded.predict(["Miracle cure!"])


def test_the_featurizer_sees_training_rows_alone(train, news):
    data = Files(
        news.assign(text=[f"{text} w{i} w{i}" for i, text in enumerate(news["text"])]), split="random"
    )
    train(detector := Small(), data, max_epochs=1)
    marks = {
        part: {text.split()[-1] for text in data.rows(part)["text"]} for part in ("train", "val", "test")
    }
    assert marks["train"] <= set(detector.featurizer.words)
    assert not (marks["val"] | marks["test"]) & set(detector.featurizer.words)


def test_stops_early_and_keeps_the_best_epoch(train, news, tmp_path):
    class Spoil(Callback):
        def on_train_epoch_start(self, trainer, module):
            if trainer.current_epoch == 4:
                module.lr = trainer.optimizers[0].param_groups[0]["lr"] = 0
                module.network.head[1].weight.data *= -1

    detector = Small(patience=3)
    trainer = train(
        detector, max_epochs=30, callbacks=[Spoil()], enable_checkpointing=True, default_root_dir=tmp_path
    )
    assert 5 <= trainer.current_epoch <= 7
    rows = trainer.datamodule.rows("val")
    for kept in (detector, fnd.load(trainer.checkpoint_callback.best_model_path)):
        assert np.mean((kept.predict(rows) >= 0.5) == rows["label"]) == pytest.approx(
            detector.scores["val"]["accuracy"]
        )
    assert detector.scores["val"]["accuracy"] >= 0.8


@pytest.mark.parametrize("build", [partial(Small, batch_size=64), TfidfLinear])
def test_rare_fakes_are_found(train, build, caplog, tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(1500) < 45
    words = np.array([f"w{i}" for i in range(300)])
    texts = [
        " ".join([*rng.choice(words, 12), *rng.choice(["hoax", "lie", "scam"], 2 * fake)]) for fake in labels
    ]
    data = Files(pd.DataFrame({"text": texts, "is_fake": labels}), split="random")
    train(detector := build(), data)
    assert detector.monitor == "val/average_precision"
    assert detector.fake_weight == pytest.approx(97 / 3, rel=0.05)
    assert "training rows are fake" in caplog.text
    detector.save(tmp_path / "a.ckpt")
    loaded, rows = fnd.load(tmp_path / "a.ckpt"), data.rows("test")
    assert loaded.threshold == detector.scores["val"]["threshold"] != 0.5
    assert np.mean(loaded.predict(rows[rows["label"] == 1]) >= loaded.threshold) > 0.6


def test_a_rare_class_without_validation_needs_a_threshold(train, news):
    data = Files(news[(news["label"] == "real") | (news.index < 12)], ratios=(8, 0, 2))
    with pytest.raises(FndError, match="`threshold`"):
        train(TfidfLinear(), data)
    train(detector := TfidfLinear(threshold=0.1), data)
    assert detector.threshold == 0.1


def test_a_detector_at_chance_says_so(train, caplog):
    train(TfidfLinear(threshold=1 - 1e-12))
    assert "no better than chance" in caplog.text


def test_search_in_a_plain_trainer_trains_the_winner(train, tmp_path):
    search = MetaheuristicSearch("IHOA", 3, workers=0, space={"width": [2, 3, 5]}, directory=tmp_path)
    train(detector := Bag(width=1), callbacks=[search])
    assert detector.network.head.in_features == detector.hparams["width"] == search.winner["width"]
    assert detector.scores["val"]["accuracy"] == pytest.approx(search.best_score)


@pytest.mark.parametrize(
    "settings", [{"precision": "bf16-mixed"}, {"precision": "64-true"}, {"accumulate_grad_batches": 2}]
)
def test_trainer_settings(train, settings):
    train(detector := Small(), max_epochs=8, **settings)
    assert detector.scores["val"]["auc"] > 0.8
    assert 0 <= detector.predict("miracle")[0] <= 1


def test_divergence_is_an_error(train):
    class Poison(Callback):
        def on_train_start(self, trainer, module):
            module.network.fusion.bias.data[:] = torch.nan

    with pytest.raises(FndError, match="diverged"):
        train(Small(), callbacks=[Poison()])


@pytest.mark.parametrize(
    "settings",
    [
        {"lr": 0},
        {"dropout": 1},
        {"widths": [0]},
        {"monitor": "val/acc"},
        {"cleaning": ["x"]},
        {"threshold": 2},
    ],
)
def test_impossible_settings(settings):
    with pytest.raises(FndError, match=next(iter(settings)).replace("monitor", "Did you mean 'val/")):
        CNNBiLSTM(**settings)


def test_an_untrained_detector_says_so(news):
    with pytest.raises(FndError, match="not trained"):
        CNNBiLSTM().predict(["x"])
    with pytest.raises(FndError, match="not trained"):
        Trainer(logger=False).test(CNNBiLSTM(), datamodule=Files(news))
