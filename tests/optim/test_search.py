import csv
import io
import json
import logging
import os
import signal
import sys

import pandas as pd
import pytest
import torch
import yaml
from lightning.pytorch import Callback, LightningModule, Trainer, seed_everything
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.cli import LightningCLI
from lightning.pytorch.loggers import CSVLogger, WandbLogger
from torch import nn
from torch.utils.data import DataLoader, random_split

from fnd.errors import FndError
from fnd.optim import IHOA, MetaheuristicSearch
from fnd.optim.objective import Objective
from fnd.optim.progress import Progress, ranked
from fnd.optim.trial import Trial
from tests.optim.toys import QUIET, Net, Points, Scripted, fit, points, results

ACCURACY = Objective("val/accuracy", "max")


@pytest.fixture(autouse=True)
def no_global_seed(monkeypatch):
    for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
        monkeypatch.setenv(name, "0")  # so that what a test sets is undone too
        monkeypatch.delenv(name)


def test_the_winner_is_the_same_everywhere_and_repeats_its_trial(tmp_path):
    module, logger = Net(), CSVLogger(tmp_path)
    settings = {
        "logger": logger,
        "enable_checkpointing": True,
        "callbacks": [ModelCheckpoint(tmp_path, "best", "val/loss")],
    }
    search, trainer = fit(tmp_path, module, trainer=settings, monitor="val/loss")

    trials = pd.read_csv(tmp_path / "trials.csv", float_precision="round_trip")
    assert trials.trial.tolist() == list(range(6))
    assert trials.loc[0, ["width", "lr"]].tolist() == [2, 1e-4]
    best = trials.loc[trials[trials.state == "complete"].score.idxmin()]
    assert best.trial != 0
    assert search.winner == {"width": best.width, "lr": best.lr}

    checkpoint = torch.load(tmp_path / "best.ckpt", weights_only=True)
    logged = yaml.safe_load((tmp_path / "lightning_logs/version_0/hparams.yaml").read_text())
    for saved in (module.hparams, module.hparams_initial, checkpoint["hyper_parameters"], logged):
        assert dict(saved) == search.winner | {"dropout": 0.1}
    assert module.layers[0].out_features == len(checkpoint["state_dict"]["layers.0.weight"]) == best.width
    assert trainer.optimizers[0].param_groups[0]["lr"] == best.lr
    assert (
        trainer.checkpoint_callback.best_model_score == search.best_score == search.best_metrics["val/loss"]
    )
    assert checkpoint["epoch"] + 1 == search.best_epochs
    assert "PL_GLOBAL_SEED" not in os.environ

    curves = pd.read_csv(f"{logger.log_dir}/metrics.csv")
    assert curves["search/score"].dropna().tolist() == pytest.approx(trials.score.tolist())
    assert curves.dropna(subset="val/loss").step.tolist() == [1, 3]

    trainer.fit_loop.max_epochs = 3  # A second fit goes on with the winner's weights.
    weights = module.layers[0].weight
    trainer.fit(module, Points())
    assert module.layers[0].weight is weights


class RandomSplit(Points):
    def setup(self, stage):
        self.train, self.val = random_split(points(264, 0), [64, 200])


class OwnLoaders(Net):
    def train_dataloader(self):
        return DataLoader(points(64, 0), 32, shuffle=True)

    def val_dataloader(self):
        return DataLoader(points(64, 1), 64)


@pytest.mark.parametrize("source", ["loaders", "random split", "module"])
def test_the_winner_repeats_its_trial_wherever_the_data_comes_from(tmp_path, source):
    train = DataLoader(points(64, 0), 32, shuffle=True, generator=torch.Generator().manual_seed(5))
    data = {
        "loaders": {"train_dataloaders": train, "val_dataloaders": DataLoader(points(64, 1), 64)},
        "random split": {"datamodule": RandomSplit()},
        "module": {"datamodule": None},
    }[source]
    module = OwnLoaders() if source == "module" else Net()
    search, trainer = fit(tmp_path, module, data, {"max_epochs": 1}, budget=3, monitor="val/loss")
    assert trainer.callback_metrics["val/loss"] == search.best_score


def test_the_seed_follows_seed_everything(tmp_path):
    default = results(fit(tmp_path / "a", budget=2)[0])
    seed_everything(7, verbose=False)
    assert (
        results(fit(tmp_path / "b", budget=2)[0])
        == results(fit(tmp_path / "c", budget=2, seed=7)[0])
        != default
    )


def test_trials_keep_limits_and_early_stopping_but_no_other_callback_and_are_quiet(tmp_path, capsys, caplog):
    seen, fits = [], []

    class Spy(Scripted):
        def configure_callbacks(self):
            return ModelCheckpoint(tmp_path / f"saved-{self.hparams.script}")

        def on_train_end(self):
            print("chatter")
            seen.append(
                (self.trainer.global_step, self.layers[0].weight.dtype, self.trainer.gradient_clip_val)
            )

    class Counter(Callback):
        def on_fit_start(self, *_):
            fits.append(1)

    stopping = EarlyStopping("val/accuracy", mode="max", patience=1)
    settings = {"max_epochs": 9, "limit_train_batches": 1, "precision": "64-true", "gradient_clip_val": 2.0}
    with caplog.at_level(logging.INFO):
        search, _ = fit(
            tmp_path,
            Spy(),
            trainer=settings | {"callbacks": [stopping, Counter()]},
            space={"script": ["0.6 0.7 0.65 0.9"]},
        )
    assert [steps for steps, *_ in seen] == [2, 3, 3]
    assert {tuple(rest) for _, *rest in seen} == {(torch.float64, 2.0)}
    assert (search.best_score, search.best_epochs, fits) == (pytest.approx(0.7), 2, [1])
    assert len(list(tmp_path.glob("**/*.ckpt"))) == 1
    assert capsys.readouterr().out == "chatter\n"
    assert caplog.text.count("GPU available") <= 1


def test_callbacks_of_the_module_follow_the_winner(tmp_path):
    class Patient(Scripted):
        def __init__(self, patience=1, **kwargs):
            super().__init__(**kwargs)

        def configure_callbacks(self):
            return [search, EarlyStopping("val/accuracy", mode="max", patience=self.hparams.patience)]

    search = MetaheuristicSearch(space={"patience": [2]}, workers=0)
    trainer = Trainer(max_epochs=3, accelerator="cpu", default_root_dir=tmp_path, **QUIET)
    trainer.fit(Patient(script="0.5 0.4 0.9"), Points())
    assert search.winner == {"patience": 2}
    assert trainer.current_epoch == 3


class Secretive(Points):
    def setup(self, stage):
        super().setup(stage)
        self.test = "secret"

    def without_test(self):
        part = Points(self.seed)
        part.setup("fit")
        return part


def test_shared_work_is_done_once_per_key_and_trials_get_no_test_rows(tmp_path):
    computed, had_test = [], []

    class Sharing(Net):
        def share_work(self, datamodule, once):
            had_test.append(hasattr(datamodule, "test"))
            once(f"width {self.hparams.width}", lambda: computed.append(self.hparams.width) or torch.rand(1))

    search, trainer = fit(
        tmp_path, Sharing(), {"datamodule": Secretive()}, {"max_epochs": 1}, monitor="val/loss"
    )
    assert sorted(computed) == sorted(set(search.trials.width))
    assert had_test == [False] * (len(had_test) - 1) + [True]  # The last is the winner.
    assert trainer.callback_metrics["val/loss"] == search.best_score


def test_refit_trains_on_all_rows_for_the_best_epochs(tmp_path):
    class Sharing(Scripted):
        def share_work(self, datamodule, once):
            self.rows = once("rows", lambda: len(datamodule.train_dataloader().dataset))

    module = Sharing()
    callbacks = [EarlyStopping("val/accuracy", mode="max"), ModelCheckpoint(tmp_path, "best", "val/accuracy")]
    settings = {"max_epochs": 4, "callbacks": callbacks, "enable_checkpointing": True}
    _, trainer = fit(tmp_path, module, trainer=settings, space={"script": ["0.6 0.9 0.7"]}, refit=True)
    assert module.rows == 264
    assert trainer.global_step == torch.load(tmp_path / "best.ckpt")["global_step"] == 2 * 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"widht": [1, 2]}}, "Unknown hyperparameter 'widht'. Did you mean 'width'"),
        ({"space": {"lr": {"uniform": [0.5, 0.1]}}}, "lr"),
        ({"space": {"lr": []}}, "lr"),
        ({"monitor": "val/f1"}, "Unknown metric 'val/f1'.*val/accuracy, val/loss"),
        ({"monitor": "val/acuracy"}, "Unknown metric 'val/acuracy'.*mode="),
        ({"algorithm": "IHAO"}, "Did you mean 'IHOA'"),
        ({"budget": 0}, "at least 1"),
        ({"workers": -1}, "workers >= 0"),
        ({"time_limit": "soon"}, "time_limit"),
        ({"time_limit": 0}, "time_limit"),
        ({"ray": "local"}, "cannot use Ray"),
        ({"trainer": {"limit_val_batches": 0}}, "validation data"),
        ({"data": {"train_dataloaders": [0]}}, "validation loader"),
        ({"data": {"train_dataloaders": (row for row in "ab"), "val_dataloaders": [0]}}, "its own copy"),
        ({"refit": True, "data": {"train_dataloaders": [0]}}, "refit needs"),
    ],
)
def test_bad_settings_are_refused_before_any_training(tmp_path, options, message):
    class Untrainable(Net):
        def on_train_start(self):
            pytest.fail("a training began")

    with pytest.raises(FndError, match=message):
        fit(tmp_path, Untrainable(), **options)


def test_several_ranks_are_refused_but_the_search_runs_before_them(tmp_path):
    search, module = MetaheuristicSearch("IHOA", budget=3, workers=0), Net()
    trainer = Trainer(accelerator="cpu", devices=2, max_epochs=2, default_root_dir=tmp_path, **QUIET)
    with pytest.raises(FndError, match="devices=1"):
        search.setup(trainer, module, "fit")
    assert search.run(trainer, module, Points()) == fit(tmp_path / "one", budget=3)[0].winner
    assert module.hparams.width == 2
    assert (search.folder / "search.db").is_relative_to(tmp_path / "searches")


def test_ignored_arguments_are_kept_or_refused(tmp_path):
    class Keeps(Net):
        def __init__(self, extra=None, width=2, lr=0.1):
            super().__init__(width, lr)
            self.save_hyperparameters(ignore="extra")
            self.extra = extra

    class Forgets(LightningModule):
        training_step, configure_optimizers = Net.training_step, Net.configure_optimizers

        def __init__(self, width=2):
            super().__init__()

    extra = nn.Linear(1, 1)
    _, trainer = fit(tmp_path, Keeps(extra), budget=2)
    assert trainer.lightning_module.extra.weight == extra.weight
    with pytest.raises(FndError, match=r"given for width.*save_hyperparameters"):
        fit(tmp_path / "other", Forgets())


def test_failures_are_recorded_with_their_causes_and_never_win(tmp_path, caplog):
    scripts = ["raise", "0.9 nan", "memory", "diverge", "0.6", None]
    search, _ = fit(tmp_path, Scripted(), space={"script": scripts}, budget=20, prune=False)
    assert search.winner == {"script": "0.6"}
    errors = dict(zip(search.trials.script, search.trials.error, strict=True))
    assert len(errors) == 7
    assert errors["raise"].startswith("RuntimeError: [red]bad")
    assert errors["0.9 nan"] == "val/accuracy was nan in epoch 2."
    assert "allocate" in errors["memory"]
    assert "weights became NaN" in errors["diverge"]
    assert "bad [2J luck" in caplog.text


def test_a_search_gives_up_after_a_first_batch_of_failures_and_can_start_again(tmp_path):
    with pytest.raises(FndError, match=r"trials failed.*The first: RuntimeError: \[red\]bad"):
        fit(tmp_path, Scripted("raise"), budget=40)
    assert 3 <= len(pd.read_csv(tmp_path / "trials.csv")) < 20
    assert fit(tmp_path, Scripted("0.7"), budget=2)[0].trials.state.tolist() == ["complete"] * 2


def test_pruning_cuts_hopeless_trials_short(tmp_path):
    class Flat(Net):
        def validation_step(self, *_):
            self.log("val/accuracy", self.hparams.dropout)

    settings = {"max_epochs": 5, "limit_train_batches": 1}
    options = {"space": {"dropout": {"uniform": [0, 1]}}, "algorithm": "RandomSearch", "budget": 24}
    search, _ = fit(tmp_path, Flat(), trainer=settings, **options)
    trials = search.trials
    assert (trials.state == "pruned").any()
    assert ((trials.state == "pruned") == (trials.epochs < 5)).all()
    assert search.winner["dropout"] == trials.dropout.max()


def test_a_pruned_trial_ranks_below_every_complete_one():
    ends = [("failed", None), ("pruned", 0.9), ("complete", 0.6), ("complete", 0.7), ("complete", 0.7)]
    trials = [Trial(number, 0, 0, {}, state, score) for number, (state, score) in enumerate(ends)]
    assert [trial.number for trial in ranked(trials[::-1], ACCURACY)] == [3, 4, 2, 1, 0]


def test_ctrl_c_ends_the_search_and_still_works_afterwards(tmp_path):
    class Interrupted(Net):
        def share_work(self, datamodule, once):
            raise KeyboardInterrupt

    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    with pytest.raises(SystemExit, match="130"):
        fit(tmp_path, Interrupted())
    assert [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)] == handlers


def test_the_time_limit_counts_over_sittings_and_can_be_raised(tmp_path):
    assert len(fit(tmp_path, time_limit=1e-9)[0].trials) == 1
    assert len(fit(tmp_path, time_limit=1e-9)[0].trials) == 1
    assert len(fit(tmp_path, time_limit="2h")[0].trials) == 6
    limits = [
        MetaheuristicSearch(time_limit=each).time_limit for each in (90, "90", "90s", "1.5min", "00:01:30")
    ]
    assert limits == [90] * 5


def test_text_stays_text_in_the_csv_and_on_the_terminal(tmp_path, capsys, monkeypatch):
    class Named(Net):
        def __init__(self, state="=1+1", **kwargs):
            super().__init__(**kwargs)

    fit(tmp_path, Named(), trainer={"enable_progress_bar": True}, space={"state": ["[/b]\x1b[2J"]})
    rows = list(csv.DictReader(io.StringIO((tmp_path / "trials.csv").read_text())))
    assert (rows[0]["state"], rows[0]["param_state"]) == ("complete", "'=1+1")
    lines = [line for line in capsys.readouterr().err.splitlines() if line.startswith("[")]
    assert lines[1].startswith("[2/6] trial 1 complete: val/accuracy 0.")
    assert lines[1].endswith("state=[/b] [2J")

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    trial = Trial(0, 0, 0, {"name": "[/b]"}, "complete", 0.75)
    for enabled in (True, False):
        with Progress({0: trial}, 6, ACCURACY, enabled) as progress:
            progress.show(trial)
        shown = capsys.readouterr().err
        assert (
            all(part in shown for part in ("1 of 6 trials", "0.7500", "name=[/b]")) if enabled else not shown
        )


class Configured(Net):
    def __init__(self, activation: nn.Module, shape: tuple[int, int] = (1, 2), **kwargs):
        super().__init__(**kwargs)
        assert isinstance(shape, tuple)
        self.layers[1] = activation

    def validation_step(self, batch, _):
        self.log("val/loss", self.training_step(batch, _) + 10 / self.hparams.width)

    def configure_optimizers(self):
        raise AssertionError("--optimizer replaces this")


def test_under_lightning_cli(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["fit"])
    options = {
        "algorithm": {"class_path": "IHOA", "init_args": {"population": 4, "chaotic_init": False}},
        "space": {
            "width": {"integer": [3, 9]},
            "shape": [[3, 4], [5, 6]],
            "dropout": {"uniform": ["1e-3", 0.2]},
        },
    }
    config = tmp_path / "search.yaml"
    config.write_text(
        yaml.dump({"trainer": {"callbacks": [{"class_path": "MetaheuristicSearch", "init_args": options}]}})
    )
    common = [
        *(
            "--model=tests.optim.test_search.Configured",
            "--model.activation=torch.nn.Tanh",
            "--optimizer=SGD",
            "--optimizer.lr=0.5",
        ),
        *("--trainer.max_epochs=1", f"--trainer.default_root_dir={tmp_path}", "--trainer.accelerator=cpu"),
    ]
    ours = [
        "--trainer.callbacks.budget=5",
        "--trainer.callbacks.workers=0",
        "--trainer.callbacks.monitor=val/loss",
    ]
    flags = ["--trainer.callbacks+=MetaheuristicSearch", "--trainer.callbacks.algorithm=IHOA"]

    cli = LightningCLI(datamodule_class=Points, args=[*common, *flags, *ours], run=False)
    assert cli.trainer.callbacks[0].budget == 5

    cli = LightningCLI(datamodule_class=Points, args=["fit", *common, f"--config={config}", *ours])
    search = cli.trainer.callbacks[0]
    assert search.algorithm.settings() == IHOA(population=4, chaotic_init=False).settings()
    assert set(search.trials.state) == {"complete"}
    assert cli.trainer.callback_metrics["val/loss"] == search.best_score
    loaded = Configured.load_from_checkpoint(cli.trainer.checkpoint_callback.best_model_path)
    assert loaded.layers[0].out_features == search.winner["width"] != 2
    assert isinstance(loaded.layers[1], nn.Tanh)


def test_wandb_gets_one_run_with_a_table_and_an_untouched_step_axis(tmp_path, monkeypatch):
    import wandb

    for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    logger, rows = WandbLogger(save_dir=tmp_path), []
    run, log = logger.experiment, logger.experiment.log
    monkeypatch.setattr(run, "log", lambda row: rows.append(row) or log(row))
    space = {"script": ["0.75", None, ["a", "list"]]}
    search, _ = fit(tmp_path, Scripted(), trainer={"logger": logger}, space=space)
    assert run.config["script"] == search.winner["script"] == "0.75"
    run.finish()  # or the next test that logs to W&B would be handed this run
    wandb.teardown()

    assert [row["search/best_score"] for row in rows if "search/trial" in row] == [0.5, 0.75]
    assert [row["trainer/global_step"] for row in rows if "trainer/global_step" in row] == [1, 3]
    (file,) = tmp_path.glob("wandb/offline-run-*/files/media/table/search/trials*.json")
    table = json.loads(file.read_text())
    assert (
        sorted(row[table["columns"].index("state")] for row in table["data"])
        == ["complete"] * 2 + ["failed"] * 2
    )
