from functools import partial
from itertools import pairwise
from math import log

import pytest
import torch
from lightning.pytorch import Trainer
from torch.testing import assert_close

from fnd.errors import FndError
from fnd.models import DBN, Autoencoder
from fnd.models.dbn import RBM

Small = partial(DBN, embedding_size=8, word2vec_epochs=1, rbm_epochs=2, batch_size=16)
L = log(3)  # sigmoid(L) = 3/4, sigmoid(-L) = 1/4


def machine(gaussian, monkeypatch):
    """Weights (L, -L). A hidden unit is drawn as on if its probability is above a half."""
    monkeypatch.setattr(torch, "rand_like", lambda like: torch.full_like(like, 0.5))
    rbm = RBM(2, 1, gaussian)
    rbm.weight.data = torch.tensor([[L], [-L]])
    return rbm


def test_a_binary_update_by_hand(monkeypatch):
    # (1, 0): p = 3/4, h = 1, v' = (3/4, 1/4), p' = sigmoid(L/2) = 0.633975
    # (0, 1): p = 1/4, h = 0, v' = (1/2, 1/2), p' = 1/2
    # dW = ((3/4 - 0.475481 - 1/4) / 2, (1/4 - 0.158494 - 1/4) / 2)
    rbm = machine(False, monkeypatch)
    rbm.pretrain(torch.eye(2), rate=0.1, epochs=1, batch_size=2)
    assert_close(rbm.weight.data, torch.tensor([[L + 0.00122595], [-L - 0.0079247]]))
    assert_close(rbm.hidden_bias.data, torch.tensor([-0.00669875]))
    assert_close(rbm.visible_bias.data, torch.tensor([-0.0125, 0.0125]))


def test_a_gaussian_update_by_hand(monkeypatch):
    # (2, 1): p = 3/4, h = 1, v' = (L, -L), p' = sigmoid(2 L^2) = 0.917880, at a tenth of the rate
    rbm = machine(True, monkeypatch)
    rbm.pretrain(torch.tensor([[2.0, 1]]), rate=1, epochs=1, batch_size=1)
    assert_close(rbm.weight.data, torch.tensor([[L + 0.0491606], [-L + 0.1758394]]))
    assert_close(rbm.hidden_bias.data, torch.tensor([-0.016788]))
    assert_close(rbm.visible_bias.data, torch.tensor([0.0901388, 0.2098612]))


def test_momentum_carries_nine_tenths_of_a_step_on():
    rbm = RBM(1, 1, gaussian=False)
    rbm.contrast = lambda visible: (torch.ones(1, 1), torch.ones(1), torch.ones(1))
    rbm.pretrain(torch.ones(1, 1), rate=0.1, epochs=2, batch_size=1)
    assert rbm.hidden_bias.item() == pytest.approx(0.1 + 0.19)


def test_pretraining_learns_to_reconstruct():
    torch.manual_seed(0)
    data = torch.tensor([[1.0, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]]).repeat(20, 1)
    rbm = RBM(6, 4, gaussian=False)
    rbm.pretrain(data, rate=0.1, epochs=30, batch_size=8)
    assert (rbm.reconstruct(rbm(data)) - data).abs().max() < 0.1


def test_each_rbm_learns_from_the_one_below_and_not_again_on_resuming(train, monkeypatch, tmp_path):
    calls, pretrain = [], RBM.pretrain

    def spy(rbm, data, *settings):
        pretrain(rbm, data, *settings)
        calls.append((data, rbm(data)))

    monkeypatch.setattr(RBM, "pretrain", spy)
    trainer = train(Small(), max_epochs=1)
    assert [data.shape for data, _ in calls] == [(40, 8), (40, 128), (40, 128), (40, 128)]
    assert all(below[1].equal(above[0]) for below, above in pairwise(calls))
    trainer.save_checkpoint(tmp_path / "last.ckpt")
    resumed = Trainer(max_epochs=2, accelerator="cpu", logger=False, enable_checkpointing=False)
    resumed.fit(Small(), datamodule=trainer.datamodule, ckpt_path=tmp_path / "last.ckpt")
    assert (len(calls), resumed.global_step) == (4, 6)


def test_diverged_pretraining_names_its_rate(train):
    with pytest.raises(FndError, match="Lower `rbm_lr`"):
        train(Small(rbm_lr=1e38))


def test_only_reconstruction_trains_the_decoder(train):
    def error(weight):
        detector = Autoencoder(reconstruction_weight=weight, embedding_size=8, lr=0.01, batch_size=8)
        batch = next(iter(train(detector).datamodule.train_dataloader()))
        return detector.network.eval().reconstruction_error(batch.inputs)

    assert error(1) < 0.5 * error(0)


@pytest.mark.parametrize(
    ("cls", "name", "value"),
    [
        (DBN, "top_units", 0),
        (DBN, "rbm_epochs", -1),
        (DBN, "dropout", 1),
        (Autoencoder, "reconstruction_weight", -1),
    ],
)
def test_impossible_settings(cls, name, value):
    with pytest.raises(FndError, match=name):
        cls(**{name: value})
