"""What a search's record tells about the search."""

import json
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fnd.errors import FndError
from fnd.optim.objective import Objective
from fnd.optim.progress import ranked
from fnd.optim.record import FORMAT, STUDY
from fnd.optim.trial import Trial, quiet

FEWEST_TRIALS = 10  # from which a forest is fitted


class Search:
    """The trials in a `search.db`, in the order in which they were proposed."""

    def __init__(self, path: Path) -> None:
        identity, self.trials = _read(path)
        self.objective = Objective(identity["monitor"], identity["mode"])
        self.space = {name: identity["space"][name] for name in identity["order of the space"]}
        self.ranked = [trial for trial in ranked(self.trials, self.objective) if trial.score is not None]
        self.positions = pd.DataFrame(
            {
                name: [position(values, trial.params[name]) for trial in self.trials]
                for name, values in self.space.items()
            },
            index=[trial.number for trial in self.trials],
        )

    def table(self) -> pd.DataFrame:
        rows = [(trial.number, trial.state, trial.score) for trial in self.trials]
        return pd.DataFrame(rows, columns=["trial", "state", "score"])

    def count(self, state: str) -> int:
        return sum(trial.state == state for trial in self.trials)

    def initial(self) -> list[int]:
        """The trials of the first generation or, for an algorithm that has none, of the first batch."""
        stage = "generation" if len({trial.generation for trial in self.trials}) > 1 else "batch"
        return [
            trial.number for trial in self.trials if getattr(trial, stage) == getattr(self.trials[0], stage)
        ]

    @property
    def window(self) -> int:
        return max(min(len(self.initial()), len(self.trials) // 2), 3)

    def diversity(self) -> pd.Series:
        """After each trial, the mean gap between two of the last `window` trials, as a share of a range."""
        from scipy.spatial.distance import pdist

        points, size = self.positions.fillna(0.5).to_numpy(), self.window
        gaps = [pdist(points[end - size : end], "cityblock").mean() for end in range(size, len(points) + 1)]
        return pd.Series(gaps, self.positions.index[size - 1 :], float) / len(self.space)

    def importance(self) -> tuple[pd.Series, float] | None:
        """Each argument's share of what a random forest loses when it is shuffled, and the forest's R² on
        trials that it has not seen. Scores count by rank, or one collapsed training would decide all."""
        from sklearn.ensemble import RandomForestRegressor

        scores = pd.Series({trial.number: trial.score for trial in self.ranked})
        if len(scores) < FEWEST_TRIALS or scores.nunique() < 2 or len(self.space) < 2:
            return None
        points, ranks = self.positions.loc[scores.index].fillna(-1).to_numpy(), scores.rank().to_numpy()
        forest = RandomForestRegressor(64, min_samples_leaf=2, oob_score=True, random_state=0).fit(
            points, ranks
        )
        rng, losses = np.random.default_rng(0), []
        for column in range(points.shape[1]):  # all repeats in one call, which scikit-learn's own does not do
            shuffled = np.tile(points, (10, 1))
            rng.shuffle(shuffled[:, column])
            losses.append(np.mean((forest.predict(shuffled) - np.tile(ranks, 10)) ** 2))
        lost = (pd.Series(losses, list(self.space)) - np.mean((forest.predict(points) - ranks) ** 2)).clip(
            lower=0
        )
        return (lost / lost.sum(), forest.oob_score_) if lost.sum() > 1e-9 else None


def best_so_far(trials: pd.DataFrame, objective: Objective) -> pd.Series:
    """After each row of trials.csv. A pruned trial is an unfinished training, and does not count."""
    scores = (
        trials["score"]
        .astype(float)
        .where(trials["state"] == "complete")
        .set_axis(trials["trial"])
        .sort_index()
    )
    return (scores.cummax() if objective.mode == "max" else scores.cummin()).ffill()


def position(values: Any, value: Any) -> float:
    """Where a value lies among a list of choices or in a range, from 0 to 1. Trial 0's may lie nowhere."""
    if isinstance(values, list):
        options, chosen = [json.dumps(option) for option in values], json.dumps(value)
        return (options.index(chosen) + 0.5) / len(options) if chosen in options else math.nan
    ((kind, (low, high)),) = values.items()
    if not isinstance(value, int | float) or not low <= value <= high:
        return math.nan
    low, high, value = np.log([low, high, value]) if kind == "log_uniform" else (low, high, value)
    return (value - low) / (high - low) if high > low else 0.5


def _read(path: Path) -> tuple[dict[str, Any], list[Trial]]:
    import optuna
    from sqlalchemy import URL
    from sqlalchemy.exc import DatabaseError

    if not path.is_file():  # SQLite would make one
        raise FndError(f"There is no {path}.")
    try:
        with quiet(), ExitStack() as cleanup:
            url = URL.create("sqlite", database=str(path.absolute())).render_as_string()
            storage = optuna.storages.RDBStorage(url, skip_table_creation=True)
            cleanup.callback(storage.engine.dispose)
            cleanup.callback(storage.remove_session)
            study = optuna.load_study(storage=storage, study_name=STUDY)
            if (version := study.user_attrs["format"]) > FORMAT:
                raise FndError(f"{path} has format {version}; this fnd reads up to {FORMAT}. Upgrade fnd.")
            trials = [Trial(**each.user_attrs) for each in study.get_trials(deepcopy=False)]
            return study.user_attrs["identity"], sorted(trials, key=lambda trial: trial.number)
    except (DatabaseError, optuna.exceptions.OptunaError, KeyError, TypeError, RuntimeError) as error:
        raise FndError(f"{path} is damaged or is no search record.") from error
