"""A search's record: an Optuna study on SQLite, which only the driver writes, and `trials.csv` beside it."""

import csv
import json
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from filelock import FileLock, Timeout

from fnd.errors import FndError, differences
from fnd.optim.fingerprint import fingerprint
from fnd.optim.objective import Objective
from fnd.optim.trial import Trial, quiet
from fnd.storage import atomic

if TYPE_CHECKING:
    from optuna import Study

FORMAT = 1
STUDY = "search"


def plain_json(values: dict[str, Any]) -> dict[str, Any]:
    """As the record would give them back. What JSON cannot hold is known by its fingerprint."""
    return json.loads(json.dumps(values, default=lambda value: f"sha1:{fingerprint(value)}"))


class Record:
    """The trials in a folder, held under a lock for the length of a `with` block.

    Args:
        folder: Where `search.db`, `search.lock` and `trials.csv` are.
        identity: All that decides the trials' results, as JSON. A record made with another is refused.
        budget: The number of trials asked for now. `budgets` lists it after those that it extends.
        objective: What the scores measure.
    """

    def __init__(self, folder: Path, identity: dict[str, Any], budget: int, objective: Objective) -> None:
        self.folder, self.path = folder, folder / "search.db"
        self.identity = plain_json(identity)
        self.budgets = [budget]
        self.objective = objective
        self.trials: dict[int, Trial] = {}
        self._columns: list[str] = []

    def __enter__(self) -> Self:
        self._cleanup = ExitStack()
        with self._cleanup:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                self._cleanup.enter_context(FileLock(self.folder / "search.lock", blocking=False))
            except Timeout:
                raise FndError(
                    f"Another process is searching in {self.folder}. Wait for it, or use another folder."
                ) from None
            except OSError as error:
                raise FndError(
                    f"Cannot keep a search in {self.folder}: {error}. Use another folder."
                ) from error
            if not (self.path.exists() and self._resume()):
                self._create()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            if self.trials:
                self._write_csv()  # in order, now that no more rows are appended

    def add(self, trial: Trial) -> None:
        """Store a finished trial in one transaction, so that no trial is ever half there."""
        from optuna.trial import TrialState, create_trial

        states = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
        params, distributions = self._for_dashboard(trial.params)
        frozen = create_trial(
            state=states[trial.state],
            value=trial.score,
            params=params,
            distributions=distributions,
            intermediate_values=dict(enumerate(trial.curve, start=1)),
            user_attrs=asdict(trial),
        )
        frozen.datetime_start -= pd.Timedelta(seconds=trial.seconds).floor("us").to_pytimedelta()
        self._study.add_trial(frozen)
        self.trials[trial.number] = trial
        if _row(trial).keys() <= set(self._columns):
            self._append(self.folder / "trials.csv", [_row(trial)])
        else:
            self._write_csv()

    def table(self) -> pd.DataFrame:
        """A row per trial, in the order in which the algorithm proposed them."""
        rows = [_row(trial) for _, trial in sorted(self.trials.items())]
        return pd.DataFrame(rows).astype({"score": float, "best_epochs": "Int64"})

    def _write_csv(self) -> None:
        rows = [_row(trial) for _, trial in sorted(self.trials.items())]
        self._columns = list(dict.fromkeys(name for row in rows for name in row))
        with atomic(self.folder / "trials.csv") as scratch:
            self._append(scratch, [dict(zip(self._columns, self._columns, strict=True)), *rows])

    def _append(self, path: Path, rows: list[dict[str, Any]]) -> None:
        def inert(cell: Any) -> Any:  # A spreadsheet would take these for formulas.
            return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

        with path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([inert(row.get(name)) for name in self._columns] for row in rows)

    def _open(self, path: Path, cleanup: ExitStack, new: bool = False) -> "Study":
        import optuna
        from sqlalchemy import URL

        with quiet():
            url = URL.create("sqlite", database=str(path.absolute())).render_as_string()
            storage = optuna.storages.RDBStorage(
                url, engine_kwargs={"connect_args": {"timeout": 60}}, skip_table_creation=not new
            )
            cleanup.callback(storage.engine.dispose)
            cleanup.callback(storage.remove_session)
            if new:
                direction: Any = f"{self.objective.mode}imize"
                return optuna.create_study(storage=storage, study_name=STUDY, direction=direction)
            return optuna.load_study(storage=storage, study_name=STUDY)

    def _create(self) -> None:
        # Making the tables takes many transactions, so a crash among them must not leave the real file.
        with atomic(self.path) as scratch, ExitStack() as cleanup:
            study = self._open(scratch, cleanup, new=True)
            for key, value in {"format": FORMAT, "identity": self.identity, "budgets": self.budgets}.items():
                study.set_user_attr(key, value)
        self._study = self._open(self.path, self._cleanup)

    def _resume(self) -> bool:
        """Load the stored trials. False if none ever worked, so that a mended fault gets a fresh start."""
        from optuna.exceptions import StorageInternalError
        from sqlalchemy.exc import DatabaseError

        with ExitStack() as cleanup:
            try:
                self._study = self._open(self.path, cleanup)
                stored = self._study.user_attrs
                if stored["format"] > FORMAT:
                    raise FndError(
                        f"{self.path} has format {stored['format']}, and this version of fnd reads "
                        f"up to {FORMAT}. Upgrade fnd, or use another folder."
                    )
                trials = [Trial(**each.user_attrs) for each in self._study.get_trials(deepcopy=False)]
            except (DatabaseError, StorageInternalError, KeyError, TypeError, RuntimeError) as error:
                cause = str(error.__cause__ or error).partition("\n")[0]
                raise FndError(
                    f"{self.path} is damaged or is no search record ({cause}). Use another folder."
                ) from error
            if all(trial.state == "failed" for trial in trials):
                return False
            self._check(stored["identity"], stored["budgets"][-1])
            self.budgets = sorted({*stored["budgets"], *self.budgets})
            if self.budgets != stored["budgets"]:
                self._study.set_user_attr("budgets", self.budgets)
            self.trials = {trial.number: trial for trial in trials}
            self._write_csv()
            self._cleanup.push(cleanup.pop_all())
        return True

    def _check(self, stored: dict[str, Any], budget: int) -> None:
        if changes := differences(stored, self.identity):
            raise FndError(
                f"The search in {self.folder} was made with other settings: {'; '.join(changes)}. "
                "Restore them to resume it, or use another folder."
            )
        if self.budgets[0] < budget:
            raise FndError(
                f"The search in {self.folder} has a budget of {budget}, which cannot shrink to "
                f"{self.budgets[0]}. Ask for {budget} or more, or use another folder."
            )

    def _for_dashboard(self, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Parameters in Optuna's terms, which only its plots read. Trial 0 may lie outside the space."""
        from optuna.distributions import CategoricalDistribution, FloatDistribution

        def label(option: Any) -> Any:
            return option if isinstance(option, str) else json.dumps(option)

        shown, distributions = {}, dict[str, Any]()
        for name, dimension in self.identity["space"].items():
            value = params[name]
            if isinstance(dimension, list):  # Optuna wants the same choices in every trial.
                options = dict.fromkeys(map(label, [*dimension, self.identity["first trial"][name]]))
                shown[name], distributions[name] = label(value), CategoricalDistribution(list(options))
                continue
            ((kind, (low, high)),) = dimension.items()
            if isinstance(value, int | float) and (value > 0 or kind != "log_uniform"):
                distributions[name] = FloatDistribution(
                    min(low, value), max(high, value), log=kind == "log_uniform"
                )
                shown[name] = value
        return shown, distributions


def _row(trial: Trial) -> dict[str, Any]:
    row: dict[str, Any] = {"trial": trial.number, "batch": trial.batch, "generation": trial.generation}
    row |= {"state": trial.state, "score": trial.score, "best_epochs": trial.best_epochs}
    row |= {"epochs": trial.epochs, "seconds": round(trial.seconds, 2), "error": trial.error}
    row |= {f"param_{name}" if name in row else name: value for name, value in trial.params.items()}
    return row | {name: value for name, value in trial.metrics.items() if name not in row}
