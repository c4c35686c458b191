import pytest

from tests.models.pretrained.tiny import save_encoder


@pytest.fixture(scope="session")
def bert(tmp_path_factory, news):
    return save_encoder(tmp_path_factory.mktemp("bert"), news["text"])


@pytest.fixture(autouse=True)
def frozen_folder(tmp_path, monkeypatch):
    """Each test starts with an empty cache."""
    monkeypatch.setenv("FND_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "frozen"
