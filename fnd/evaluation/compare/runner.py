"""Runs the cells that a comparison's folder lacks."""

import logging
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fnd.evaluation.compare.cell import Cell, ComparisonFolder
from fnd.evaluation.compare.design import Design
from fnd.evaluation.compare.grid import Grid
from fnd.evaluation.compare.job import run_cell
from fnd.evaluation.compare.ledger import Ledger
from fnd.evaluation.compare.outcome import Results
from fnd.evaluation.report import write_report
from fnd.optim.progress import plain
from fnd.optim.workers import Job, Result, open_workers

log = logging.getLogger(__name__)


class Hardware(NamedTuple):
    """Where trainings run, in the terms of `MetaheuristicSearch`. It has no bearing on the results."""

    workers: int | None = None
    threads: int = 1
    gpus: float | None = None
    ray: str | None = None


def compare(
    design: Design, run_dir: str | Path | None = None, hardware: Hardware | None = None
) -> pd.DataFrame:
    """Train and test each cell that `run_dir` lacks, and return runs.csv's rows, failed ones too."""
    return conduct(design, run_dir, hardware or Hardware()).runs


def conduct(design: Design, run_dir: str | Path | None, hardware: Hardware) -> Results:
    grid = Grid(design)
    for cell in grid.selected:
        grid.fingerprint(cell)
    folder = ComparisonFolder(run_dir) if run_dir else ComparisonFolder.new("runs", "compare")
    with folder.claimed():
        ledger = Ledger(folder, grid)
        total, left = len(grid.selected), len(ledger.pending)
        scaled = f", SCALED DOWN to {design.scale}" if design.scale else ""
        log.info("Comparison in %s%s: %d of %d runs to do.", folder.path, scaled, left, total)
        results = _run(ledger, hardware)
        try:
            for number, result in enumerate(results, total - left + 1):
                ledger.end(result)
                log.info("[%d/%d] %s: %s", number, total, plain(result.key), _outcome(result))
        except (KeyboardInterrupt, SystemExit):
            log.info("Stopped. The same command with --run_dir %s resumes.", folder.path)
            raise
        finally:
            results.close()
            ledger.results.write_tables(folder.path)
        write_report(folder.path)
        return ledger.results


def _run(ledger: Ledger, hardware: Hardware) -> Generator[Result, None, None]:
    grid, root = ledger.grid, ledger.folder.path.absolute()
    gpus = float(grid.on_gpu) if hardware.gpus is None else hardware.gpus

    def jobs(cells: list[Cell], search_on: dict[str, Any]) -> Iterator[Job]:
        for cell in cells:
            yield Job(cell, run_cell, (root, ledger.visit, grid.task(cell, root, search_on)))

    if not ledger.pending:
        return
    searches = [cell for cell in ledger.pending if grid.entries["search"][cell.search]]
    with open_workers(hardware.workers, hardware.threads, gpus, hardware.ray) as workers:
        # Searches too few to fill the workers run here, one at a time, and send their trials out instead.
        later = searches if len(searches) < workers.count else []
        now = [cell for cell in ledger.pending if cell not in later]
        yield from workers.run(jobs(now, {"workers": 0, "threads": hardware.threads}))
    if later:
        log.info("Too few searches are left to fill the workers, so each in turn gets them all.")
    with open_workers(0, hardware.threads) as here:
        yield from here.run(jobs(later, hardware._asdict()))


def _outcome(result: Result) -> str:
    if result.value is None:
        return f"FAILED. {plain(result.error)}"
    row = result.value
    lost = f", {row['failed_trials']} of {row['trials']} trials failed" if row.get("failed_trials") else ""
    return f"test/accuracy {row['test/accuracy']:.4f}, {row['seconds']} s{lost}"
