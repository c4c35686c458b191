"""Which algorithm, and what does pruning cost? Searches replayed against tables of trained configurations.

    python -m benchmarks.replay

A trial is answered by the nearest entry of a `sobol_*.csv` table, under early stopping. Regret is the
table's best validation accuracy less the best found, in points. Finished searches are kept in fnd's cache,
so the command goes on where it was stopped.
"""

import argparse
import hashlib
import inspect
import json
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import fnd
from fnd.models import CNNBiLSTM
from fnd.optim.algorithms import BUILT_IN, IHOA, resolve
from fnd.optim.pruning import Halving
from fnd.optim.rounds import Candidate, Outcome, Rounds
from fnd.optim.space import Choice, LogUniform, Space
from fnd.storage import cache_dir

ROOT = Path(__file__).parent.parent
SPACE = Space(CNNBiLSTM.search_space)
DEFAULTS = {name: value for name, value in CNNBiLSTM().hparams.items() if name in SPACE.dimensions}
PATIENCE = 2
BUDGETS = (30, 100, 300)
ABLATIONS = {"IHOA w/o LT": IHOA(chaotic_init=False), "IHOA w/o TAM": IHOA(trend_aware=False)}
GP = "BayesianOptimization"
RULES = {
    "default": Halving(),
    "keep=0.6": Halving(keep=0.6),
    "keep=0.2": Halving(keep=0.2),
}


def position(params: dict[str, Any]) -> list[float]:
    """Where a configuration lies in the unit cube, with each choice at the middle of its cell."""
    place = []
    for dimension, code in zip(SPACE.dimensions.values(), SPACE.key_of(params), strict=True):
        if isinstance(dimension, Choice):
            place.append((code + 0.5) / dimension.size)
        elif isinstance(dimension, LogUniform):
            place.append(np.log(code / dimension.low) / np.log(dimension.high / dimension.low))
        else:
            place.append((code - dimension.low) / (dimension.high - dimension.low))
    return place


def early_stopped(costs: list[float]) -> list[float]:
    """The part of a curve that a training with early stopping would have run."""
    for epochs in range(1, len(costs)):
        if epochs - 1 - np.argmin(costs[:epochs]) >= PATIENCE:
            return costs[:epochs]
    return costs


class Table:
    """Trained configurations, with the validation accuracy and CPU seconds of each epoch."""

    def __init__(self, path: Path) -> None:
        frame = pd.read_csv(path)
        self.name, self.digest = path.stem.removeprefix("sobol_"), digest(path.read_text())
        cube = frame[[f"u{index}" for index in range(len(SPACE))]].to_numpy()
        self.positions = np.array([position(SPACE.decode(u)) for u in cube])
        accuracy = frame.filter(regex=r"^accuracy_\d+$").fillna(0).to_numpy()
        self.epochs = accuracy.shape[1]
        self.curves = [early_stopped(costs) for costs in (1 - accuracy).tolist()]
        self.seconds = frame.filter(regex=r"^seconds_\d+$").fillna(0).to_numpy().cumsum(axis=1)
        self.best = min(map(min, self.curves))

    def train(self, candidate: Candidate) -> tuple[Outcome, float]:
        """What the nearest entry did, and the seconds that it took."""
        entry = ((self.positions - position(candidate.params)) ** 2).sum(axis=1).argmin()
        whole, stop = self.curves[entry], candidate.should_stop
        epochs = next((n for n in range(1, len(whole)) if stop and stop(whole[:n])), len(whole))
        return Outcome(min(whole[:epochs]), whole[:epochs], epochs < len(whole)), self.seconds[
            entry, epochs - 1
        ]


def search(table: Table, algorithm: Any, budget: int, seed: int, prune: Halving | bool) -> dict[str, Any]:
    """The regret after each trial of one search, and its training time."""
    rounds = Rounds(algorithm, SPACE, budget, seed, DEFAULTS, prune, table.epochs)
    costs, seconds = [], 0.0
    while batch := rounds.ask():
        outcomes, times = zip(*map(table.train, batch), strict=True)
        rounds.tell(outcomes)
        costs += [outcome.cost for outcome in outcomes]
        seconds += sum(times)
    return {
        "curve": (100 * (np.minimum.accumulate(costs) - table.best)).round(4).tolist(),
        "seconds": seconds,
    }


@dataclass(frozen=True)
class Cell:
    """Searches that differ only in their seed."""

    algorithm: str
    budget: int
    seeds: int
    rule: str = "none"


def plan(seeds: int, gp_seeds: list[int]) -> Iterator[Cell]:
    """Everything to replay on a table. Optuna's samplers are slow, so they come last and try few rules."""
    quick = [name for name in BUILT_IN if name not in (GP, "TPE", "Hyperband")]
    for budget in BUDGETS:
        yield from (Cell(name, budget, seeds) for name in [*quick, "Hyperband"])
        for rule in RULES:
            everyone = budget == BUDGETS[0] or (rule == "default" and budget == BUDGETS[1])
            yield from (
                Cell(name, budget, seeds, rule) for name in (quick if everyone else ["IHOA", "RandomSearch"])
            )
    yield from (Cell(name, BUDGETS[-1], seeds) for name in ABLATIONS)
    yield from (Cell("TPE", budget, seeds) for budget in BUDGETS)
    yield Cell("TPE", BUDGETS[0], seeds, "default")
    yield from (Cell(GP, budget, count) for budget, count in zip(BUDGETS, gp_seeds, strict=True))


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def replay(tables: list[Table], cells: list[Cell]) -> pd.DataFrame:
    """A row per search. One is run again only if its table, its settings or the code under it changed."""
    optim = Path(fnd.__file__).parent / "optim"
    files = [optim / "rounds.py", optim / "space.py", *sorted(optim.glob("algorithms/*.py"))]
    own = [inspect.getsource(part) for part in (position, early_stopped, Table, search)]
    code = digest([file.read_text() for file in files], own, SPACE.to_dict(), DEFAULTS, PATIENCE)
    rows = []
    with closing(sqlite3.connect(cache_dir("replay") / "searches.db", isolation_level=None)) as store:
        store.execute("PRAGMA synchronous = OFF")
        store.execute("CREATE TABLE IF NOT EXISTS searches (key TEXT PRIMARY KEY, result TEXT)")
        for cell in cells:
            logging.info("%s", cell)
            algorithm, prune = (
                resolve(ABLATIONS.get(cell.algorithm, cell.algorithm)),
                RULES.get(cell.rule, False),
            )
            rule = prune and digest(prune.settings(), (optim / "pruning.py").read_text())
            for table in tables:
                for seed in range(cell.seeds):
                    key = digest(code, table.digest, algorithm.settings(), rule, cell.budget, seed)
                    found = store.execute("SELECT result FROM searches WHERE key = ?", [key]).fetchone()
                    result = (
                        json.loads(found[0]) if found else search(table, algorithm, cell.budget, seed, prune)
                    )
                    store.execute("INSERT OR IGNORE INTO searches VALUES (?, ?)", [key, json.dumps(result)])
                    rows.append({"table": table.name, "seed": seed, **vars(cell), **result})
    return pd.DataFrame(rows).assign(regret=lambda runs: [curve[-1] for curve in runs.curve])


def interval(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """The mean over seeds (the first axis) and the half-width of its 95% t interval; NaN for one seed."""
    values = np.asarray(values, dtype=float)
    if len(values) < 2:
        return values[0], values[0] * np.nan
    return values.mean(axis=0), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)


def estimate(name: str, values: Any) -> dict[str, float]:
    mean, margin = interval(values)
    return {name: mean, f"{name}_low": mean - margin, f"{name}_high": mean + margin}


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Regret without pruning, ranked by its mean within each table and budget.

    Ablations get no rank, and neither does a mean over fewer seeds, which could come first by luck.
    """
    keys = ["table", "budget", "algorithm"]
    summary = pd.DataFrame(
        dict(zip(keys, key, strict=True))
        | {"seeds": len(cell), **estimate("regret", cell.regret), "training_seconds": cell.seconds.mean()}
        for key, cell in runs[runs.rule == "none"].groupby(keys)
    )
    ranked = summary[~summary.algorithm.isin(ABLATIONS) & (summary.seeds == summary.seeds.max())]
    summary["rank"] = ranked.regret.round(6).groupby([ranked.table, ranked.budget]).rank()
    summary["mean_rank"] = summary.groupby("algorithm")["rank"].transform("mean")
    return summary.sort_values(["table", "budget", "regret"])


def pruning_effect(runs: pd.DataFrame) -> pd.DataFrame:
    """Each search against the same one unpruned. The algorithm "all" pools the others."""
    whole = runs[runs.rule == "none"]
    pairs = runs[runs.rule != "none"].merge(
        whole, on=["table", "budget", "algorithm", "seed"], suffixes=("", "_whole")
    )
    pairs["lost"] = pairs.regret - pairs.regret_whole
    keys = ["table", "budget", "rule", "algorithm"]
    return pd.DataFrame(
        dict(zip(keys, key, strict=True))
        | {"searches": len(cell), **estimate("points_lost", cell.groupby("seed").lost.mean())}
        | {"seconds_without": cell.seconds_whole.mean(), "seconds_with": cell.seconds.mean()}
        | {"speedup": cell.seconds_whole.sum() / cell.seconds.sum()}
        for key, cell in pd.concat([pairs, pairs.assign(algorithm="all")]).groupby(keys)
    )


def draw(runs: pd.DataFrame, path: Path) -> None:
    """Regret curves: a row per table, a column per budget, and one for IHOA's ablations."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    panels = [(f"budget {budget}", budget, BUILT_IN) for budget in BUDGETS]
    panels.append((f"ablations, budget {BUDGETS[-1]}", BUDGETS[-1], ["HOA", "IHOA", *ABLATIONS]))
    palette = [*colormaps["tab20"].colors[::2], *colormaps["tab20"].colors[1::2]]
    colours = dict(zip([*ABLATIONS, *BUILT_IN], palette, strict=False)) | {"RandomSearch": "black"}
    tables = runs[runs.rule == "none"].groupby("table")
    figure = Figure(figsize=(16, 4 * len(tables) + 0.8), layout="constrained")
    lines = {}
    for (table, mine), row in zip(
        tables, figure.subplots(len(tables), len(panels), squeeze=False), strict=True
    ):
        for (title, budget, names), axes in zip(panels, row, strict=True):
            for name, cell in mine[(mine.budget == budget) & mine.algorithm.isin(names)].groupby("algorithm"):
                # The first trials are chance, and their large regret would flatten the rest.
                trials = np.arange(1, budget + 1)[budget // 6 :]
                mean, margin = interval([curve[budget // 6 :] for curve in cell.curve])
                few = len(cell) < mine.seeds.max()
                # Fifteen bands would hide each other, so intervals are bars, staggered by algorithm.
                period = len(trials) // 2
                stagger = (names.index(name) * period // len(names), period)
                style = {"color": colours[name], "linestyle": "--" if few else "-", "elinewidth": 0.8}
                lines[name] = axes.errorbar(
                    trials, mean, None if few else margin, errorevery=stagger, **style
                )
            axes.set(title=f"{table}, {title}", xlabel="trials", ylim=(0, None))
        row[0].set_ylabel("regret (points of validation accuracy)")
    note = "Means with 95% intervals. Dashed: few seeds, interval in the CSV only."
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=9, frameon=False, title=note)
    figure.savefig(path, dpi=90)


def main() -> None:
    results = ROOT / "benchmarks" / "results"
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", nargs="*", type=Path, default=sorted(results.glob("sobol_*.csv")))
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--gp_seeds", type=int, nargs=3, default=[4, 1, 1], help="at each budget; 0 skips it")
    parser.add_argument("--results", type=Path, default=results, help="the folder for the CSV files")
    parser.add_argument("--figure", type=Path, default=ROOT / "docs" / "regret.png")
    args = parser.parse_args()
    if not args.tables:
        parser.error(f"there is no sobol_*.csv in {results}")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    logging.getLogger("fnd").setLevel(logging.WARNING)

    runs = replay([Table(path) for path in args.tables], list(plan(args.seeds, args.gp_seeds)))
    summary, pruning = summarise(runs), pruning_effect(runs)
    summary.to_csv(args.results / "replay.csv", index=False, float_format="%.3f")
    pruning.to_csv(args.results / "replay_pruning.csv", index=False, float_format="%.3f")
    draw(runs, args.figure)
    overview = summary.pivot(index=["mean_rank", "algorithm"], columns=["table", "budget"], values="regret")
    print(overview.to_string(float_format="%.2f"), end="\n\n")
    print(pruning[pruning.algorithm == "all"].to_string(index=False, float_format="%.2f"))


if __name__ == "__main__":
    main()
