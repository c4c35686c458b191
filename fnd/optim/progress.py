"""Shows a search as it runs, and reports it to the trainer's loggers."""

import logging
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any, Self

import pandas as pd
from lightning.pytorch.loggers import Logger, WandbLogger
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from fnd.optim.objective import Objective
from fnd.optim.trial import Trial

ROWS = 10


def ranked(trials: Iterable[Trial], objective: Objective) -> list[Trial]:
    """Best first. A pruned trial's score is from an unfinished training, so it never beats a complete one."""

    def rank(trial: Trial) -> tuple[int, float, int]:
        state = ("complete", "pruned", "failed").index(trial.state)
        return state, objective.cost(trial.score or 0), trial.number

    return sorted(trials, key=rank)


def plain(value: Any) -> str:
    """One line with no control characters."""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    return "".join(character if character.isprintable() else " " for character in text)


def describe(params: dict[str, Any]) -> str:
    return " ".join(f"{name}={plain(value)}" for name, value in params.items())


class Progress:
    """On stderr: a live table of the best trials in a terminal, and a line per trial anywhere else."""

    def __init__(self, trials: dict[int, Trial], budget: int, objective: Objective, enabled: bool) -> None:
        self.trials, self.budget, self.objective = trials, budget, objective
        self.stream, self._cleanup = sys.stderr, ExitStack()
        self.console = Console(file=self.stream, quiet=not enabled)
        self.live = Live(console=self.console, auto_refresh=False, redirect_stdout=False)
        self.is_live = enabled and self.console.is_interactive

    def __enter__(self) -> Self:
        if self.is_live:
            self.live.update(self.table())
            self._cleanup.enter_context(self.live)
            # Notices must go through Rich's stand-in for stderr, or the next redraw would wipe them.
            for handler in (*logging.getLogger("fnd").handlers, *logging.root.handlers):
                if isinstance(handler, logging.StreamHandler) and handler.stream is self.stream:
                    self._cleanup.callback(handler.setStream, self.stream)
                    handler.setStream(sys.stderr)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def show(self, trial: Trial) -> None:
        if self.is_live:
            self.live.update(self.table(), refresh=True)
        elif trial.score is not None:
            best = ranked(self.trials.values(), self.objective)[0]
            self.console.out(
                f"[{len(self.trials)}/{self.budget}] trial {trial.number} {trial.state}: "
                f"{plain(self.objective.monitor)} {trial.score:.4f} (best {best.score:.4f}), "
                f"{trial.epochs} epochs, {trial.seconds:.1f} s, {describe(trial.params)}",
                highlight=False,
            )

    def table(self) -> Table:
        trials = ranked(self.trials.values(), self.objective)
        states = [trial.state for trial in trials]
        title = f"{len(trials)} of {self.budget} trials, "
        title += f"{states.count('pruned')} pruned, {states.count('failed')} failed"
        if trials:
            title += f", {max(trial.elapsed for trial in trials):.0f} s"
        table = Table(title=title, title_justify="left", box=None, min_width=len(title))
        for header in ("trial", "state", self.objective.monitor, "epochs", "arguments"):
            table.add_column(Text(plain(header)))
        # Rich cannot redraw what has scrolled away, and the arguments may wrap over several lines.
        for trial in trials[: min(ROWS, self.console.height // 4)]:
            score = "" if trial.score is None else f"{trial.score:.4f}"
            cells = (trial.number, trial.state, score, trial.epochs, describe(trial.params))
            table.add_row(*(Text(str(cell)) for cell in cells), style="bold" if trial is trials[0] else None)
        return table


def log_trials(
    loggers: Sequence[Logger], batch: Sequence[Trial], earlier: Sequence[Trial], objective: Objective
) -> None:
    """Log each trial under `search/`, against the trial's number."""
    scores = [trial.score for trial in earlier if trial.state == "complete" and trial.score is not None]
    for trial in batch:
        if trial.score is None:
            continue
        if trial.state == "complete":
            scores.append(trial.score)
        values = {
            "trial": trial.number,
            "score": trial.score,
            "epochs": trial.epochs,
            "seconds": trial.seconds,
        }
        if scores:
            values["best_score"] = min(scores, key=objective.cost)
        metrics = {f"search/{name}": value for name, value in values.items()}
        for logger in loggers:
            if isinstance(logger, WandbLogger):  # A step would go to trainer/global_step, the winner's axis.
                for name in metrics.keys() - {"search/trial"}:
                    logger.experiment.define_metric(name, step_metric="search/trial")
                logger.log_metrics(metrics)
            else:
                logger.log_metrics(metrics, step=trial.number)


def log_table(loggers: Sequence[Logger], trials: pd.DataFrame) -> None:
    for logger in loggers:
        if isinstance(logger, WandbLogger):
            # W&B wants one type in a column, and a choice may mix None, numbers, text and lists.
            mixed = trials.columns[trials.dtypes == "object"]
            table = trials.assign(**{name: trials[name].map(str, na_action="ignore") for name in mixed})
            rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
            logger.log_table("search/trials", columns=list(table), data=rows)
        logger.save()
