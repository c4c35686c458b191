import json
import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import fnd
from fnd import models
from fnd.cli import main
from fnd.deploy import Exported
from fnd.deploy.export import writing
from fnd.deploy.export.writing import EXPORTABLE, export
from fnd.errors import FndError
from tests.models.pretrained.tiny import save_encoder

onnx = pytest.importorskip("onnx")

SMALL = {"embedding_size": 8, "word2vec_epochs": 1, "max_tokens": 40}
SEQUENCES = {name: {"units": 6} for name in ("CNN", "RNN", "LSTM", "BiLSTM", "CNNLSTM")} | {
    "CNNBiLSTM": {"filters": 4, "lstm_units": 4, "ignore_words": ["the council"]},
    "HNN": {"units": 6, "rnn_layers": 2, "bag_words": 60},
    "QCLSTM": {"filters": 4, "lstm_units": 4, "max_chars": 130},
}


@pytest.fixture(scope="module")
def texts(news):
    """More than a batch, and none of those that the export checks itself with."""
    return [*news["text"][:36], " ".join(news["text"]), "the the the", "今晚有强降雨", "<s> </s>", " ", None]


@pytest.fixture(scope="module")
def exported(checkpoint, tmp_path_factory):
    export(fnd.load(checkpoint), path := tmp_path_factory.mktemp("export") / "detector.onnx")
    return path


def assert_agree(path, detector, texts):
    titles = texts[::-1]
    expected, judged = detector.judge(texts, titles), Exported(path).judge(texts, titles)
    assert expected["p_fake"].std() > 1e-3
    pd.testing.assert_frame_equal(judged, expected, atol=1e-5, rtol=0)


def test_the_names_in_the_refusal_are_those_tested():
    assert set(EXPORTABLE) == {*SEQUENCES, "BERT", "RoBERTa", "EncoderKernel"}


@pytest.mark.parametrize("name", SEQUENCES)
def test_sequence_detectors(name, untrained, texts, tmp_path):
    detector = untrained(getattr(models, name)(**SMALL, **SEQUENCES[name]))
    export(detector, tmp_path / "a.onnx")
    assert_agree(tmp_path / "a.onnx", detector, texts)
    assert not any("forward" in vars(layer) for layer in detector.modules())


@pytest.mark.parametrize(("kind", "trained_layers"), [("bert", 1), ("roberta", 0), ("roberta", "all")])
def test_encoders_run_without_their_backbone(kind, trained_layers, untrained, news, texts, tmp_path):
    backbone = save_encoder(tmp_path / kind, news["text"], kind)
    detector = untrained(models.BERT(backbone=backbone, trained_layers=trained_layers))
    detector.network.centre.normal_(std=0.1)
    detector.network.spread.uniform_(1, 3)
    export(detector, tmp_path / "a.onnx")
    shutil.rmtree(backbone)
    assert_agree(tmp_path / "a.onnx", detector, texts)

    from tokenizers import Tokenizer

    stored = json.dumps(Exported(tmp_path / "a.onnx").metadata["featurizer"]["tokenizer"])
    long = " ".join(["The council"] * 50)
    assert Tokenizer.from_str(stored).encode(long).ids == detector.featurizer.numbered([long]).ids.tolist()


def test_the_kernel_machine(train, news, texts, tmp_path):
    train(detector := models.EncoderKernel(backbone=save_encoder(tmp_path / "b", news["text"])), max_epochs=1)
    export(detector, tmp_path / "a.onnx")
    np.testing.assert_allclose(
        Exported(tmp_path / "a.onnx").predict(texts), detector.predict(texts), atol=1e-4
    )


def test_any_texts_agree(checkpoint, exported):
    detector, runner = fnd.load(checkpoint), Exported(exported)
    words = st.sampled_from(detector.featurizer.words) | st.text(max_size=4)

    @given(st.lists(st.lists(words, max_size=60).map(" ".join), max_size=4))
    def agree(texts):
        np.testing.assert_allclose(runner.predict(texts), detector.predict(texts), atol=1e-5)

    agree()


def test_the_manual(checkpoint, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "export.md").read_text()
    monkeypatch.chdir(tmp_path)
    shutil.copytree(checkpoint.parent, "runs/mine")
    for _ in ("new", "over an earlier export"):
        assert main(shlex.split(re.search("```sh\nfnd (.*)", page)[1])) == 0
        assert json.loads(capsys.readouterr().out)["largest_difference"] < 1e-5
    names = {}
    for block in re.findall("```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    assert names["p_fake"] == pytest.approx(fnd.load(checkpoint).predict([names["text"]]), abs=1e-5)
    assert names["detector"].metadata["calibration"] == {"slope": 1.7, "offset": -0.3, "rows": 20}


def test_onnxruntime_is_told_to_send_nothing(exported, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    Exported(exported)
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_other_files_are_neither_replaced_nor_run(checkpoint, exported, tmp_path, capsys):
    foreign = onnx.load(exported)
    del foreign.metadata_props[:]
    for name, content in {
        "notes.onnx": b"mine",
        "other.onnx": foreign.SerializeToString(),
        "a.csv": b"x",
    }.items():
        (path := tmp_path / name).write_bytes(content)
        assert main(["export", f"--ckpt_path={checkpoint}", f"--output={path}"]) == 2
        assert name in capsys.readouterr().err and path.read_bytes() == content
        with pytest.raises(FndError, match=name):
            Exported(path)
    onnx.helper.set_model_props(foreign, {"fnd": '{"format": 2}'})
    onnx.save(foreign, tmp_path / "newer.onnx")
    with pytest.raises(FndError, match="format 2"):
        Exported(tmp_path / "newer.onnx")


def test_a_large_model_has_its_weights_beside_it(checkpoint, texts, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "ONE_FILE", 0)
    export(detector := fnd.load(checkpoint), tmp_path / "a.onnx")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.onnx", "a.onnx.data"]
    assert_agree(tmp_path / "a.onnx", detector, texts)
    with pytest.raises(FndError, match="in the way"):
        export(detector, tmp_path / "a.onnx")


@pytest.mark.parametrize(
    "change",
    [
        lambda _, inputs, logits: logits + 0.001 * torch.jit.is_tracing(),
        lambda _, inputs, logits: logits + 50 + torch.jit.is_tracing(),  # P(fake) is 1 either way
        lambda _, inputs, logits: torch.special.bessel_j0(logits),  # ONNX has no such operator
    ],
)
def test_a_network_that_does_not_translate_leaves_nothing(change, checkpoint, exported, tmp_path, capfd):
    detector, path = fnd.load(checkpoint), Path(shutil.copy(exported, tmp_path))
    detector.network.register_forward_hook(change)
    with pytest.raises(FndError, match="nothing was written"):
        export(detector, path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == exported.read_bytes()
    assert not capfd.readouterr().out


def test_other_detectors_are_told_which_can_be_exported(tmp_path, capsys):
    old = Path(__file__).parents[1] / "models" / "format_1"
    for name, status in {"tfidf_linear": 2, "cnn_bilstm": 0}.items():
        assert main(["export", "--ckpt_path", shutil.copy(old / f"{name}.ckpt", tmp_path)]) == status
    assert "TfidfLinear cannot be exported. These can: CNNBiLSTM" in capsys.readouterr().err
    assert [path.name for path in tmp_path.glob("*.onnx")] == ["cnn_bilstm.onnx"]


@pytest.mark.parametrize("command", ["export", "serve"])
def test_a_missing_extra_names_its_install_command(command, monkeypatch, capsys):
    monkeypatch.setattr("fnd.deploy.extras.find_spec", lambda name: None)
    assert main([command, "--ckpt_path=best.ckpt"]) == 2
    assert f"pip install '.[{command}]'" in capsys.readouterr().err
