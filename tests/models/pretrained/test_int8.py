import json
import shutil
from copy import deepcopy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import fnd
from fnd.cli import main
from fnd.errors import FndError
from fnd.features import Tokens
from fnd.features.hub import Backbone
from fnd.models import BERT, Ensemble, TfidfLinear
from fnd.models.encoder.network import EncoderNetwork
from fnd.models.pretrained.int8 import Int8Linear
from tests.models.pretrained.tiny import save_encoder

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.fixture(scope="module")
def run(tmp_path_factory, bert, news):
    folder = tmp_path_factory.mktemp("int8")
    news.head(80).to_csv(folder / "news.csv", index=False)
    data = ["--data=Files", f"--data.path={folder / 'news.csv'}", "--data.split=random"]
    model = ["--model=BERT", f"--model.backbone={bert}", "--model.head_lr=0.01", "--trainer.max_epochs=1"]
    assert main(["fit", *model, *data, f"--run_dir={folder / 'run'}"]) == 0
    return folder / "run"


@given(st.integers(1, 70), st.integers(1, 40), st.booleans(), st.integers(0, 99))
def test_huge_channels_do_not_round_the_others_away(width, outputs, bias, seed):
    torch.manual_seed(seed)
    linear, inputs = nn.Linear(width, outputs, bias), torch.randn(2, 5, width)
    inputs[..., torch.randperm(width)[:4]] *= 1000
    inputs[0, 0], inputs[0, 1], inputs[0, 2] = 0, inputs[0, 1].abs(), -inputs[0, 2].abs()
    rounded = Int8Linear(linear)
    torch.testing.assert_close(rounded(inputs), linear(inputs), atol=0.05, rtol=1e-4)
    assert torch.equal(rounded(inputs[1, 3]), rounded(inputs)[1, 3])


@pytest.mark.parametrize("rows", [1, 50])
def test_the_largest_products_do_not_overflow(rows):
    linear, inputs = nn.Linear(768, 32), torch.ones(rows, 768)
    signs = torch.randn(32, 384, generator=torch.Generator().manual_seed(0)).sign()
    linear.weight.data = torch.stack([signs, -signs], dim=2).flatten(1)  # safe only if neighbours are added
    linear.weight.data[0] = 1
    torch.testing.assert_close(Int8Linear(linear)(inputs), linear(inputs), atol=1e-2, rtol=0.01)


def test_nan_shows_and_gradients_are_exact():
    linear, inputs = nn.Linear(40, 3), torch.randn(2, 40)
    inputs[0, 7] = torch.nan
    rounded = deepcopy(Int8Linear(linear))
    assert rounded(inputs).isnan().tolist() == [[True] * 3, [False] * 3]
    rounded(inputs.requires_grad_())[1, 0].backward()
    torch.testing.assert_close(inputs.grad[1], linear.weight[0])


@pytest.mark.parametrize(
    ("kind", "layers"), [("roberta", 0), ("bert", 2), ("bert", "all"), ("distilbert", 1)]
)
def test_features_stay_near_and_do_not_depend_on_the_batch(kind, layers, tmp_path, news):
    backbone = Backbone.find(save_encoder(tmp_path / kind, news["text"][:20], kind))
    network, lengths = EncoderNetwork(backbone, layers, 0, 0).eval(), torch.tensor([40, 2, 17])
    ids = torch.randint(4, 30, (3, 40)) * (torch.arange(40) < lengths[:, None])
    with torch.no_grad():
        exact = network.features(Tokens(ids, lengths))
        network.quantize()
        together = network.features(Tokens(ids, lengths))
        alone = network.features(Tokens(ids[2:, :17], lengths[2:]))
    assert 1e-4 < (together - exact).norm() / exact.norm() < 0.02
    torch.testing.assert_close(together[2:], alone, atol=3e-6, rtol=0)


def test_the_cache_is_neither_read_nor_written(run, news, frozen_folder):
    rows = news.head(8).assign(title="", label=0)
    exact, rounded = fnd.load(run / "best.ckpt"), fnd.load(run / "best.ckpt", int8=True)
    before = rounded.raw_logits(rows)
    rounded.precompute(rows)
    assert not frozen_folder.exists()
    exact.precompute(rows)
    assert any(frozen_folder.iterdir()) and torch.equal(rounded.raw_logits(rows), before)
    assert 1e-6 < (exact.raw_logits(rows) - before).abs().max() < 0.2


def test_the_commands_leave_the_run_as_it_is(run, tmp_path, capsys, news):
    run, text = shutil.copytree(run, tmp_path / "run"), news["text"][0]
    stored = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    assert main(["test", f"--ckpt_path={run / 'best.ckpt'}", "--int8"]) == 0
    assert json.loads(capsys.readouterr().out)["n"] == 16
    output = tmp_path / "out.jsonl"
    assert (
        main(
            ["predict", f"--ckpt_path={run / 'best.ckpt'}", "--int8", f"--text={text}", f"--output={output}"]
        )
        == 0
    )
    wanted = fnd.load(run / "best.ckpt", int8=True).predict([text])[0]
    assert json.loads(output.read_text())["p_fake"] == pytest.approx(wanted, abs=1e-6)
    assert stored == {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}


def test_it_cannot_be_trained_saved_or_put_on_a_gpu(run, train):
    path = run / "best.ckpt"
    stored, detector = path.read_bytes(), fnd.load(path, int8=True)
    for change in (
        lambda: detector.save(path),
        lambda: train(detector),
        lambda: detector.load_state_dict({}),
    ):
        with pytest.raises(FndError, match="only predicts"):
            change()
    assert path.read_bytes() == stored
    with pytest.raises(FndError, match="runs on a CPU"):
        fnd.load(path, "cuda", int8=True)


def test_an_ensembles_encoders_are_converted_and_other_detectors_refused(bert, train, news, tmp_path):
    ensemble, texts = Ensemble([BERT(backbone=bert), TfidfLinear()], refit=False), news["text"][:8]
    train(ensemble, max_epochs=1)
    ensemble.save(tmp_path / "both.ckpt")
    rounded = fnd.load(tmp_path / "both.ckpt", int8=True)
    assert any(isinstance(each, Int8Linear) for each in rounded.network.modules())
    np.testing.assert_allclose(rounded.predict(texts), ensemble.predict(texts), atol=0.02)
    with pytest.raises(FndError, match="only predicts"):
        rounded.save(tmp_path / "both.ckpt")
    ensemble.members[1].save(tmp_path / "linear.ckpt")
    with pytest.raises(FndError, match="TfidfLinear would gain nothing"):
        fnd.load(tmp_path / "linear.ckpt", int8=True)
