"""A comparison's results as data, from its folder's record alone."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fnd.data import write_table
from fnd.errors import FndError
from fnd.evaluation.compare.cell import Cell, ComparisonFolder
from fnd.evaluation.compare.formats import FORMATS
from fnd.evaluation.compare.notes import control_notes, state_notes, statistics_notes
from fnd.evaluation.compare.paired import paired_tests
from fnd.evaluation.compare.summary import COSTS, GROUP, SHOWN, summarise
from fnd.evaluation.compare.tables import costs_table, scores_table, tests_table
from fnd.optim.trial import quiet
from fnd.storage import write_text

STATUS = [*Cell._fields, "state", "error", "run_dir"]
COUNTED = ["seed", "fold", "folds", "trials", "failed_trials", "seconds", *COSTS]
TABLE_FILES = {"table.md": "markdown", "table.tex": "latex"}
# Written when a command ends. While it runs they are absent, so that none is out of date.
FINAL_FILES = ("tests.csv", *TABLE_FILES, "report.html")


class Results:
    """`runs`, `transfers`, `summary` and `tests` hold the rows of the CSV files, `failed` the failed runs and
    `notes` what a reader must know. `tables()` is what people are shown. `scale` is None for a full run."""

    def __init__(self, record: dict[str, Any]) -> None:
        analysis, stored = record.get("analysis", {}), {row["run_dir"]: row for row in record["runs"]}
        self.metric: str = analysis.get("metric", SHOWN[0])
        self.show: list[str] = list(dict.fromkeys([self.metric, *analysis.get("show", SHOWN)]))
        self.reference: dict[str, str] = analysis.get("reference", {})
        self.scale: str | None = record.get("scaled_down")
        self._record, self._rows = record, [stored[name] for name in record["listed"]]

    @cached_property
    def runs(self) -> pd.DataFrame:
        return self._labelled(_frame(self._rows).drop(columns="transfers", errors="ignore"))

    @cached_property
    def transfers(self) -> pd.DataFrame:
        """A row for each run and each other test set. Scores on data that has changed since do not count."""
        rows = []
        for row in self._rows:
            for name, mark in self._record.get("targets", {}).get(row["corpus"], {}).items():
                scored = row.get("transfers", {}).get(name, {})
                if scored.get("data_fingerprint") != mark:
                    scored = {"state": "failed" if row["state"] == "failed" else "pending"}
                rows.append({"tested_on": name} | {key: row[key] for key in STATUS} | scored)
        return self._labelled(_frame(rows))

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The runs, and after them the transfers, each as a corpus named `TRAINED → TESTED`."""
        if self.transfers.empty:
            return self.runs
        names = self.transfers["corpus"] + " → " + self.transfers["tested_on"]
        ordered = self.transfers.assign(corpus=names).iloc[names.factorize()[0].argsort(kind="stable")]
        return pd.concat([self.runs, ordered.drop(columns="tested_on")], ignore_index=True)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self._labelled(summarise(self.scored))

    @cached_property
    def tests(self) -> pd.DataFrame:
        return self._labelled(paired_tests(self.scored, self.metric, self.reference))

    @property
    def failed(self) -> pd.DataFrame:
        return self.runs.loc[self.runs["state"] == "failed", STATUS]

    @cached_property
    def notes(self) -> list[str]:
        corpora = self._record["entries"]["corpus"]
        shuffled = [name for name, entry in corpora.items() if entry["init_args"].get("shuffle_labels")]
        scaled = f"SCALED DOWN to at most {self.scale}. These are not the results of the full comparison."
        return [
            *[scaled] * bool(self.scale),
            *state_notes(self.runs, self.transfers),
            *control_notes(self.runs, shuffled),
            *statistics_notes(self.tests, self.summary),
        ]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Tables of plain text by title: the scores, the tests if there are rivals, and the costs."""
        searched, metric = bool((self.runs["search"] != "none").any()), self.metric.removeprefix("test/")
        trained = self.summary.merge(self.runs[GROUP].drop_duplicates())
        tables = {
            "Test scores, mean ± deviation": scores_table(self.summary, self.show),
            f"Wilcoxon signed-rank tests of {metric}": tests_table(self.tests, self.summary, searched),
            "Mean cost of a run": costs_table(trained),
        }
        return {
            title + " (SCALED DOWN)" * bool(self.scale): table.drop(columns=[] if searched else "search")
            for title, table in tables.items()
            if len(table)
        }

    def render(self, style: str = "text") -> str:
        """The tables and the notes as `text`, `markdown` or `latex`."""
        return FORMATS[style](self.tables(), self.notes)

    def write_runs(self, folder: Path) -> None:
        with quiet():
            write_table(self.runs, folder / "runs.csv")
            write_table(self.summary, folder / "summary.csv")
            if len(self.transfers):
                write_table(self.transfers, folder / "transfer.csv")

    def write_tables(self, folder: Path) -> None:
        with quiet():
            write_table(self.tests, folder / "tests.csv")
        for name, style in TABLE_FILES.items():
            write_text(folder / name, self.render(style))

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(scaled_down=self.scale) if self.scale else table


def results(folder: str | Path) -> Results:
    """The results of the comparison in a folder, finished or not. It reads no corpus and no checkpoint."""
    record = (comparison := ComparisonFolder(folder)).record()
    if "runs" not in record:
        raise FndError(f"{folder} holds no comparison. Give the --run_dir of `fnd compare`.")
    if "listed" not in record:  # the first folders said only in runs.csv which runs their YAML listed
        table, stored = comparison.path / "runs.csv", [row["run_dir"] for row in record["runs"]]
        record["listed"] = pd.read_csv(table)["run_dir"].tolist() if table.exists() else stored
    return Results(record)


def _frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Counts stay whole numbers beside a failed run's empty cells."""
    table = pd.DataFrame(rows, dtype=object)
    numbers = [name for name in table if name in COUNTED or "/" in name]
    whole = {name: pd.api.types.infer_dtype(table[name]) == "integer" for name in numbers}
    return table.astype({name: "Int64" if whole[name] else float for name in numbers})
