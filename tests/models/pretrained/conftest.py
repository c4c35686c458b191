import pytest

from fnd.evaluation.conformance import tiny_rows
from tests.models.pretrained.tiny import save_encoder, save_t5, save_vision


@pytest.fixture(scope="session")
def bert(tmp_path_factory, news):
    return save_encoder(tmp_path_factory.mktemp("bert"), [*news["text"], *tiny_rows()["text"]])


@pytest.fixture(scope="session")
def mt5(tmp_path_factory):
    return save_t5(tmp_path_factory.mktemp("mt5"), tiny_rows()["text"])


@pytest.fixture(scope="session")
def dino(tmp_path_factory):
    return save_vision(tmp_path_factory.mktemp("dino"))


@pytest.fixture(autouse=True)
def frozen_folder(tmp_path, monkeypatch):
    """Each test starts with an empty cache."""
    monkeypatch.setenv("FND_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "frozen"
