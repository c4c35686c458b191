"""Two ranks on the CPU, and on GPUs where there are two: this process and one other run `scenes`."""

import os
from importlib.util import find_spec

import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from lightning.pytorch import Callback, Trainer, seed_everything
from torch import nn

from fnd import models
from fnd.data import Files
from fnd.errors import FndError
from fnd.evaluation.conformance import tiny_rows
from fnd.models.arguments import argument_names
from fnd.models.collectives import from_each
from fnd.models.layers import Embedding
from fnd.models.metrics import scores
from fnd.models.ranks import Shares
from fnd.optim.trial import quiet
from fnd.runs.mistakes import public_classes
from fnd.runs.processes import first_of
from tests.models.pretrained.tiny import save_encoder, save_t5

SMALL = {"embedding_size": 8, "node_size": 8, "max_tokens": 16, "max_chars": 40, "word2vec_epochs": 1}
SMALL |= {"filters": 8, "units": 8, "lstm_units": 8, "dense_units": 8, "rbm_epochs": 1, "rnn_layers": 1}
SMALL |= {"phase_epochs": [1, 1, 1], "summary_tokens": 3, "rollouts": 11, "ppo_passes": 1}
SMALL |= {"batch_size": 11}  # of 23 training rows: shares of 6 and 5, and in the last batch 1 and none


class Picky(models.Detector):
    """Its first rank alone uses one layer, none uses another, and a buffer differs between them."""

    def build_network(self):
        return PickyNetwork(self.featurizer.vectors)


class PickyNetwork(nn.Module):
    def __init__(self, vectors):
        super().__init__()
        self.embedding = Embedding(vectors)
        self.head, self.rare, self.idle = (nn.Linear(vectors.shape[1], 1) for _ in range(3))
        self.register_buffer("seen", torch.zeros(()))

    def forward(self, tokens):
        means, odd = self.embedding(tokens).mean(), tokens.lengths == 5
        self.seen += self.training * len(means)
        return self.head(means) + (self.rare(means) * odd[:, None] if odd.any() else 0)


NEURAL = {name: cls for name, cls in public_classes(models.Detector).items() if cls.several_devices}
NEURAL = {
    name: cls
    for name, cls in (NEURAL | {"Picky": Picky}).items()
    if cls.__module__ != "fnd.models.graph" or find_spec("torch_geometric")
}
# With no dropout, so that they can be held against one device.
EXACT = {"CNNBiLSTM": {}, "Picky": {"accumulate_grad_batches": 2}, "RoBERTa": {}}


def corpus():
    """The validation rows are one batch, which leaves a rank with none. The test rows are three batches."""
    rows = tiny_rows()
    return Files(
        rows.assign(split=["train"] * 23 + ["val"] * 2 + ["test"] * 23), split="official", fake_label=1
    )


class Gradients(Callback):
    def __init__(self):
        self.steps = []

    def on_before_optimizer_step(self, trainer, module, optimizer):
        grads = {name: each.grad for name, each in module.named_parameters() if each.grad is not None}
        self.steps.append({name: grad.to_dense().cpu().clone() for name, grad in grads.items()})


def trainer_for(**settings):
    off = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
    return Trainer(**dict.fromkeys(off, False) | {"accelerator": "cpu"} | settings)


def fit(name, backbones, data, seed=0, **settings):
    cls, gradients = NEURAL[name], Gradients()
    given = SMALL | {"backbone": backbones[name == "MT5"]} | ({"dropout": 0.0} if name in EXACT else {})
    given |= {"trained_layers": 0} if name == "RoBERTa" else {}
    seed_everything(seed, verbose=False)
    detector = cls(**{key: value for key, value in given.items() if key in argument_names(cls)})
    epochs = 4 if name == "MT5" else 1 + (name in EXACT)
    trainer = trainer_for(max_epochs=epochs, callbacks=[gradients], **EXACT.get(name, {}), **settings)
    trainer.fit(detector, datamodule=data)
    return detector, trainer, gradients.steps


def scenes(backbones, accelerator):
    outcomes, data = {}, corpus()
    for name in NEURAL:
        with quiet():
            seed = 7 * int(os.environ["LOCAL_RANK"])  # the first rank's counts
            settings = {"accelerator": accelerator, "devices": 2, "strategy": "ddp"}
            detector, trainer, steps = fit(name, backbones, data, seed, **settings)
            trainer.test(detector, datamodule=data, verbose=False)
        outcome = {"weights": {key: value.cpu() for key, value in detector.state_dict().items()}}
        outcome |= {"scores": detector.scores, "calibration": detector.calibration, "steps": steps}
        outcome |= {"logits": detector.logits(data.rows("test")), "threshold": detector.threshold}
        outcomes[name] = from_each(outcome)
    return outcomes


@pytest.fixture(scope="module")
def backbones(tmp_path_factory):
    texts = tiny_rows()["text"]
    return save_encoder(tmp_path_factory.mktemp("bert"), texts), save_t5(tmp_path_factory.mktemp("t5"), texts)


two_gpus = pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=two_gpus)])
def accelerator(request):
    return request.param


@pytest.fixture(scope="module")
def outcomes(backbones, accelerator):
    with first_of(2, {"backend": "gloo" if accelerator == "cpu" else "nccl"}, scenes, backbones, accelerator):
        os.environ["LOCAL_RANK"] = "0"  # as a launcher would, so that Lightning starts no process
        return scenes(backbones, accelerator)


@pytest.mark.slow
@pytest.mark.parametrize("name", NEURAL)
def test_ranks_end_alike_and_count_each_row_once(outcomes, name):
    first, second = outcomes[name]
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)
    torch.testing.assert_close(first["logits"], second["logits"], atol=1e-4, rtol=0)  # the featurizers too
    assert repr(first["scores"]) == repr(second["scores"])
    assert first["scores"]["val"]["n"] == first["calibration"].rows == 2
    assert first["steps"] and all(first["steps"])
    alone = scores(first["logits"], torch.tensor(corpus().rows("test")["label"].tolist()), first["threshold"])
    assert alone["n"] == 23
    assert first["scores"]["test"] == pytest.approx(alone, abs=1e-3)


@pytest.mark.slow
def test_mt5_passes_through_its_stages(outcomes):
    [first, _] = outcomes["MT5"]
    assert {"encoder_accuracy", "decoder_accuracy", "biases_accuracy", "ppo_kept"} < first["scores"][
        "val"
    ].keys()
    assert len(first["steps"]) == 12
    assert "network.value.weight" in first["steps"][-1].keys() - first["steps"][0].keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", EXACT)
def test_each_gradient_is_that_of_one_device_on_the_whole_batch(outcomes, backbones, accelerator, name):
    with quiet():
        *_, steps = fit(name, backbones, corpus(), accelerator=accelerator, devices=1)
    tolerance = 1e-5 if accelerator == "cpu" else 1e-2  # a GPU multiplies in fewer bits
    torch.testing.assert_close(outcomes[name][1]["steps"], steps, atol=tolerance, rtol=100 * tolerance)


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=9), st.integers(2, 5))
def test_weighted_means_of_the_shares_average_to_the_batchs_mean(batch, ranks):
    shares = [Shares([batch], rank, ranks) for rank in range(ranks)]
    means = [pd.Series(next(iter(each))).mean() * each.weight for each in shares]
    assert sum(means) / ranks == pytest.approx(sum(batch) / len(batch), abs=1e-9)


@pytest.mark.parametrize(
    ("detector", "strategy", "message"),
    [(models.TfidfLinear, "ddp", "one device"), (models.CNN, "ddp_spawn", "`strategy` set to `ddp`")],
)
def test_what_ranks_cannot_share_is_refused(detector, strategy, message):
    built, trainer = detector(), trainer_for(devices=2, strategy=strategy)
    built.trainer, trainer.state.fn = trainer, "fit"
    with pytest.raises(FndError, match=message):
        built.configure_callbacks()
