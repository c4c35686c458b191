"""Every detector on a GPU. Without one these skip."""

import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch import Callback

import fnd
from fnd.errors import FndError
from fnd.models import BERT, CNNBiLSTM, Detector, EncoderKernel
from fnd.models.arguments import argument_names
from fnd.models.encoder.stacks import BertStack
from fnd.optim import MetaheuristicSearch
from fnd.runs.mistakes import public_classes
from tests.models.pretrained.test_mt5 import QUICK, ROWS, corpus, pictured

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DETECTORS = public_classes(Detector)


@pytest.fixture
def build(bert, mt5, dino):
    given = {
        "BERT": {"backbone": bert, "lr": 3e-3, "head_lr": 1e-2},
        "RoBERTa": {"backbone": bert, "trained_layers": "all", "lr": 3e-3},
        "EncoderKernel": {"backbone": bert},
        "Ensemble": {
            "members": [CNNBiLSTM(batch_size=4), EncoderKernel(backbone=bert), BERT(backbone=bert)],
            "refit": True,
        },
        "MT5": QUICK | {"backbone": mt5, "vision_backbone": dino, "phase_epochs": [5, 1, 1]},
    }

    def built(name):
        if name == "XGBoost":
            pytest.importorskip("xgboost")
        small = {"batch_size": 4} if "batch_size" in argument_names(DETECTORS[name]) else {}
        return DETECTORS[name](**small, **given.get(name, {}))

    return built


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("name", DETECTORS)
def test_it_learns_and_its_checkpoint_scores_alike_on_a_cpu(name, precision, build, train, tmp_path):
    rows, detector = pictured(tmp_path).assign(text=ROWS["text"]), build(name)
    train(detector, corpus(rows), accelerator="cuda", devices=1, precision=precision, max_epochs=10)
    detector.save(tmp_path / "best.ckpt")
    on_gpu, on_cpu = (fnd.load(tmp_path / "best.ckpt", device).predict(rows) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=2e-3)  # cuDNN rounds to TensorFloat-32
    assert on_gpu[rows["label"] == 1].mean() > on_gpu[rows["label"] == 0].mean()


@pytest.mark.parametrize(("mixed", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_a_transformer_trains_in_mixed_precision_and_scores_in_full(mixed, dtype, bert, train):
    class Watch(Callback):
        seen = set()

        def on_fit_start(self, trainer, module):
            module.network.head.register_forward_hook(
                lambda head, _, out: self.seen.add((head.training, out.dtype))
            )

    train(BERT(backbone=bert, mixed_precision=mixed), accelerator="cuda", devices=1, callbacks=[Watch()])
    assert Watch.seen == {(True, dtype), (False, torch.float32)}


def test_a_full_gpu_names_the_settings(bert, train, monkeypatch):
    monkeypatch.setattr(BertStack, "upper", lambda *_: torch.empty(2**40, device="cuda"))
    with pytest.raises(FndError, match=r"Memory ran out on cuda:0\. Lower `batch_size`"):
        train(BERT(backbone=bert), accelerator="cuda", devices=1)


@pytest.mark.parametrize("name", ["CNNBiLSTM", "BERT", "MT5"])
def test_a_search_shares_the_gpu_among_its_workers(name, build, train, tmp_path):
    search = MetaheuristicSearch("PSODO", budget=4, gpus=0.5, directory=tmp_path / "search")
    train(build(name), corpus(), accelerator="cuda", devices=1, max_epochs=8, callbacks=[search])
    assert "failed" not in set(pd.read_csv(tmp_path / "search" / "trials.csv")["state"])
