import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import fnd
from fnd.errors import FndError
from fnd.models import CNNBiLSTM, TfidfLinear

STORED = Path(__file__).parent / "format_1"


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def edited(tmp_path, change):
    checkpoint = torch.load(STORED / "tfidf_linear.ckpt")
    change(checkpoint)
    torch.save(checkpoint, tmp_path / "edited.ckpt")
    return tmp_path / "edited.ckpt"


@pytest.mark.parametrize(
    ("version", "name"), [(1, "tfidf_linear"), (1, "cnn_bilstm"), (2, "cnn_bilstm"), (2, "ensemble")]
)
def test_a_stored_checkpoint_gives_the_scores_it_gave_when_written(version, name):
    path = STORED.with_name(f"format_{version}") / f"{name}.ckpt"
    stored, detector = torch.load(path), fnd.load(path)
    assert stored["fnd"]["format"] == version
    assert (detector.calibration.rows > 0) == (version > 1)
    expected = stored["expected"]
    np.testing.assert_allclose(detector.predict(list(expected)), list(expected.values()), atol=1e-5)


@pytest.mark.parametrize("load", [fnd.load, TfidfLinear.load_from_checkpoint])
def test_pickled_code_is_not_run(tmp_path, load):
    (tmp_path / "raw.ckpt").write_bytes(pickle.dumps(Touch(tmp_path / "ran")))
    for path in (tmp_path / "raw.ckpt", edited(tmp_path, lambda c: c.update(extra=Touch(tmp_path / "ran")))):
        with pytest.raises(FndError, match="not an fnd checkpoint"):
            load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c["fnd"].update(detector="planted.TfidfLinear"),
        lambda c: c["hyper_parameters"].update(_instantiator="planted.run", _class_path="planted.X"),
        lambda c: c["hyper_parameters"].update(c={"class_path": "planted.X"}),
    ],
)
def test_named_modules_are_not_imported(tmp_path, monkeypatch, change):
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(FndError):
        fnd.load(edited(tmp_path, change))
    assert "planted" not in sys.modules


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.pop("fnd"), "not an fnd checkpoint"),
        (lambda c: c["fnd"].update(format=99), "Upgrade fnd"),
        (lambda c: c["fnd"].pop("featurizer"), "damaged"),
        (lambda c: c["state_dict"].popitem(), "damaged"),
    ],
)
def test_foreign_and_incomplete(tmp_path, change, message):
    with pytest.raises(FndError, match=message):
        fnd.load(edited(tmp_path, change))


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_cut_short(tmp_path, kept):
    whole = (STORED / "cnn_bilstm.ckpt").read_bytes()
    (tmp_path / "cut.ckpt").write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(FndError, match="damaged"):
        fnd.load(tmp_path / "cut.ckpt")


def test_a_flipped_byte_in_the_weights_is_noticed(tmp_path):
    whole = bytearray((STORED / "cnn_bilstm.ckpt").read_bytes())
    weights = torch.load(STORED / "cnn_bilstm.ckpt")["state_dict"]["network.fusion.weight"]
    whole[whole.index(weights.numpy().tobytes()) + 3] ^= 0x40
    (tmp_path / "flipped.ckpt").write_bytes(whole)
    with pytest.raises(FndError, match="damaged"):
        fnd.load(tmp_path / "flipped.ckpt")


def test_only_local_files(tmp_path):
    for path in ("http://127.0.0.1:9/best.ckpt", tmp_path, tmp_path / "absent"):
        with pytest.raises(FndError, match="no checkpoint file"):
            fnd.load(path)


def test_paths_and_numpy_arguments_load_without_the_vector_file(tmp_path, train):
    vectors = tmp_path / "v.txt"
    vectors.write_text("the 1 2\nsaid 0 1\nsecret 3 1\n")
    train(
        detector := CNNBiLSTM(vectors=vectors, lr=np.float64(0.01), filters=np.int64(2), lstm_units=2),
        max_epochs=1,
    )
    detector.save(tmp_path / "a.ckpt")
    vectors.unlink()
    assert fnd.load(tmp_path / "a.ckpt").predict("the secret") == detector.predict("the secret")
