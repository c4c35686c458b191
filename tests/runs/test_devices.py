"""`fnd fit` on two processes."""

import json
import os
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest
import torch
from lightning.pytorch import Callback, Trainer

import fnd
from fnd.cli import main
from fnd.errors import FndError
from fnd.optim import handover


class Breaks(Callback):
    """Fails on the second rank, in the second epoch, while a file says so."""

    def on_train_batch_start(self, trainer, *_):
        if trainer.global_rank == trainer.current_epoch == 1 and Path("break").exists():
            raise FndError("It broke.")


@pytest.mark.parametrize(
    "accelerator",
    [
        "cpu",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
        ),
    ],
)
def test_a_searched_run_survives_a_ranks_failure_and_equals_one_device(
    accelerator, news, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    news.to_csv("news.csv", index=False)
    search = {"budget": 2, "workers": 0, "seed": 3, "space": {"units": [4, 6]}}
    callbacks = [
        {"class_path": f"{__name__}.Breaks"},
        {"class_path": "MetaheuristicSearch", "init_args": search},
    ]
    trainer = {"accelerator": accelerator, "devices": 2, "max_epochs": 3, "callbacks": callbacks}
    Path("two.yaml").write_text(json.dumps({"trainer": trainer}))
    words = "fit --config two.yaml --data Files --data.path news.csv --model CNN --model.units 4"
    command = [*words.split(), "--model.dropout=0", "--model.embedding_size=8", "--model.batch_size=15"]
    children, variables = psutil.Process().children(), os.environ.keys() & {"LOCAL_RANK", "WORLD_SIZE"}

    Path("break").touch()
    assert main(command) == 2
    assert "error: Rank 1 failed: It broke." in capfd.readouterr().err
    assert psutil.Process().children() == children
    [run] = Path("runs").iterdir()
    assert torch.load(run / "last.ckpt")["epoch"] == 0

    Path("break").unlink()
    assert main([*command, f"--run_dir={run}"]) == 0
    result = json.loads(capfd.readouterr().out)
    assert result["val/n"] == sum(json.loads((run / "run.json").read_text())["data"]["rows"]["val"].values())
    assert len(pd.read_csv(run / "trials.csv")) == 2
    assert list(Path("runs").iterdir()) == [run]
    assert psutil.Process().children() == children
    assert not torch.distributed.is_initialized()
    assert os.environ.keys() & {"LOCAL_RANK", "WORLD_SIZE"} == variables

    assert main(["fit", f"--config={run / 'config.yaml'}", "--trainer.devices=1", "--run_dir=one"]) == 0
    two, one = (fnd.load(folder / "best.ckpt").predict(news["text"]) for folder in (run, Path("one")))
    assert two == pytest.approx(one, abs=1e-4 if accelerator == "cpu" else 1e-2)


def test_a_script_that_runs_again_as_a_later_rank_gets_the_first_ranks_search(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))

    def run(work):
        monkeypatch.setattr(handover, "_calls", iter([0]))
        return handover.before_ranks(
            Trainer(accelerator="cpu", devices=2, strategy="ddp", logger=False), work
        )

    assert run(lambda: {"width": 3}) == {"width": 3}
    os.environ["LOCAL_RANK"] = "0"
    assert run(pytest.fail) == {"width": 3}
    del os.environ["FND_SEARCH_0"]  # as under torchrun, where all ranks start at once
    with pytest.raises(FndError, match="script of its own"):
        run(pytest.fail)
