"""What a comparison's folder knows of its runs, and the tables written from that."""

import json
import logging
from typing import Any
from uuid import uuid4

from fnd.errors import FndError, differences
from fnd.evaluation.compare.cell import Cell, ComparisonFolder, folder_name
from fnd.evaluation.compare.grid import Grid
from fnd.evaluation.compare.outcome import FINAL_FILES, Results
from fnd.optim.workers import Result
from fnd.runs import RunFolder
from fnd.runs.config import INCIDENTAL, without
from fnd.storage import as_json

log = logging.getLogger(__name__)


class Ledger:
    """`comparison.json` has a row for every run, also those that the YAML no longer lists, and the settings
    that each name stands for. A name is bound to its settings as long as one of its runs has work on disk."""

    def __init__(self, folder: ComparisonFolder, grid: Grid) -> None:
        self.folder, self.grid, self.visit = folder, grid, uuid4().hex
        record = folder.record()
        stored = {Cell(*(row[name] for name in Cell._fields)): row for row in record.get("runs", [])}
        self.rows = {cell: row for cell, row in stored.items() if self._has_work(cell, row)}
        design, read = grid.design, {cell.corpus for cell in grid.selected}
        self.settings: dict[str, Any] = {
            "scaled_down": design.scale and str(design.scale),
            "trainer": _essential(grid.trainer),
            "max_epochs": design.trainer.get("max_epochs"),  # `trainer` holds a default in place of none
        }
        if self.rows:
            self._refuse_other_settings(record)
        self.settings["entries"] = {kind: self._entries(kind, record) for kind in grid.entries}
        for cell, row in self.rows.items():
            if cell.corpus in read and row["data_fingerprint"] != grid.fingerprint(cell):
                raise FndError(
                    f"The data of the corpus {cell.corpus!r} has changed since its runs in {folder.path}. "
                    "Restore it, give the corpus a new name, or use another --run_dir."
                )
        if unlisted := self.rows.keys() - set(grid.cells):
            log.info(
                "%d earlier runs are no longer listed. Their folders stay, outside the tables.", len(unlisted)
            )
        self.pending = [cell for cell in grid.selected if not self._is_complete(cell)]
        for cell in [cell for cell in grid.cells if cell not in self.rows]:
            failed = stored.get(cell, {}).get("state") == "failed"  # and so it stays, until it is tried again
            self.rows[cell] = stored[cell] if failed else self._row(cell, "pending")
        self.rows |= {cell: self._row(cell, "pending") for cell in self.pending}
        earlier = {name: sets for name, sets in record.get("targets", {}).items() if name in design.test_on}
        self.settings |= {
            "listed": [cell.run_dir for cell in grid.cells],
            "targets": earlier | grid.targets,
            "analysis": {"metric": design.metric, "reference": design.reference, "show": design.show},
        }
        for name in (*FINAL_FILES, "transfer.csv"):
            (folder.path / name).unlink(missing_ok=True)
        self._write()

    def end(self, result: Result) -> None:
        cell, state = result.key, "done" if result.value else "failed"
        self.rows[cell] = self._row(cell, state, result.error) | (result.value or {})
        if result.details:
            with (self.folder.path / "errors.log").open("a", encoding="utf-8") as file:
                print(cell.run_dir, result.details, sep="\n", file=file)
        self._write()

    def _row(self, cell: Cell, state: str, error: str | None = None) -> dict[str, Any]:
        status = {"state": state, "error": error, "run_dir": cell.run_dir}
        status |= dict.fromkeys(("winner", "trials", "failed_trials", "seconds"))
        fingerprint = self.grid.fingerprint(cell) if self.grid.design.selects(cell) else None
        return cell._asdict() | status | {"data_fingerprint": fingerprint}

    def _is_complete(self, cell: Cell) -> bool:
        row = self.rows.get(cell, {})
        scored = {name: each["data_fingerprint"] for name, each in row.get("transfers", {}).items()}
        return row.get("state") == "done" and self.grid.targets[cell.corpus].items() <= scored.items()

    def _refuse_other_settings(self, record: dict[str, Any]) -> None:
        then, now = record.get("scaled_down"), self.settings["scaled_down"]
        if then != now:
            held = f"runs with --scale_down {then}" if then else "runs at full scale"
            raise FndError(
                f"{self.folder.path} holds {held}, and no others may join them. Use another --run_dir."
            )
        self._refuse_changes("`trainer`", record["trainer"], self.settings["trainer"], "Restore it")
        if "max_epochs" in record:
            old, new = ({"max_epochs": each["max_epochs"]} for each in (record, self.settings))
            self._refuse_changes("`trainer`", old, new, "Restore it")

    def _has_work(self, cell: Cell, row: dict[str, Any]) -> bool:
        run = RunFolder(self.folder.path / cell.run_dir)
        if row["state"] == "done":  # It stays so if its checkpoints are deleted to save room.
            return (run.path / "run.json").exists()
        return any(path.exists() for path in (run.last, run.best, run.path / "search.db"))

    def _entries(self, kind: str, record: dict[str, Any]) -> dict[str, Any]:
        """The bound names of one kind and those listed now, which must agree."""
        entries = {
            name: record["entries"][kind][name] for name in (getattr(cell, kind) for cell in self.rows)
        }
        for name, entry in self.grid.entries[kind].items():
            if kind == "detector" and (own := self.grid.design.trainers.get(name)):
                entry = entry | {"trainer": own}
            fix = "Restore it, give it a new name"
            self._refuse_changes(
                f"The {kind} {name!r}", entries.setdefault(name, _essential(entry)), entry, fix
            )
        folders: dict[str, str] = {}
        for name in entries:
            if (other := folders.setdefault(folder_name(name).casefold(), name)) != name:
                raise FndError(f"{other!r} and {name!r} would share a folder on many disks. Rename one.")
        return entries

    def _refuse_changes(self, subject: str, old: Any, new: Any, fix: str) -> None:
        if changes := differences(old, _essential(new)):
            raise FndError(
                f"{subject} has changed since its runs in {self.folder.path}: "
                f"{'; '.join(change.strip() for change in changes[:5])}. {fix}, or use another --run_dir."
            )

    def _write(self) -> None:
        record = json.loads(as_json(self.settings | {"runs": list(self.rows.values())}))
        self.folder.update_record(visit=self.visit, **record)
        self.results = Results(record)
        self.results.write_runs(self.folder.path)


def _essential(settings: Any) -> Any:
    """What decides a result, as the record would give it back."""
    return json.loads(as_json(without(settings, INCIDENTAL)))
