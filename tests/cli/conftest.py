import json
import sys
from types import SimpleNamespace

import pytest

from fnd.cli import main


@pytest.fixture
def fnd(capsys, tmp_path, monkeypatch, news):
    """Run a command in an empty folder that holds news.csv. Words with spaces go as more arguments."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    news.to_csv("news.csv", index=False)

    def run(command, *more, status=0):
        capsys.readouterr()
        code = main([*command.split(), *more])
        out, err = capsys.readouterr()
        assert code == status, err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out))

    return run
