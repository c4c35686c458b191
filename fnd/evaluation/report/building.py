"""When a report is written, and where its figures go."""

import logging
import os
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
from lightning.pytorch.loggers import Logger, WandbLogger
from torch import Tensor

from fnd.data import Corpus
from fnd.errors import FndError
from fnd.evaluation.pages import Chart, write_page
from fnd.evaluation.report.outputs import Outputs, ValidationRecorder
from fnd.evaluation.report.predictions import Opener
from fnd.evaluation.report.run import describe_run
from fnd.models import Detector
from fnd.runs import RunFolder
from fnd.runs.keeper import RunHook

log = logging.getLogger(__name__)


def build_report(
    folder: str | Path,
    pdf: bool = False,
    opener: Opener | None = None,
    outputs: Outputs | None = None,
    loggers: Sequence[Logger] = (),
) -> Path:
    """Write the report of a run's or a comparison's folder, and return its path.

    Args:
        folder: The run's or the comparison's folder.
        pdf: Also save each figure in its `figures` folder.
        opener: Gives the run's detector and corpus, if its predictions are not stored.
        outputs: The detector's outputs on the rows that were just scored.
        loggers: Those of W&B get the figures.
    """
    run = RunFolder(folder)
    if run.record():
        kind, values = "run", describe_run(run, opener, outputs)
    elif (run.path / "comparison.json").is_file():
        from fnd.evaluation.report.comparison import describe_comparison  # comparisons import this module

        kind, values = "comparison", describe_comparison(run.path)
    else:
        raise FndError(f"{run.path} is no folder of `fnd fit` or `fnd compare`. Give their --run_dir.")
    write_page(run.report, f"evaluation/report/{kind}.html", **values)
    charts = [chart for group in values["charts"].values() for chart in group]
    for chart in charts if pdf else ():
        chart.save(run.path / "figures")
    for logger in loggers:
        if isinstance(logger, WandbLogger):
            logger.experiment.log({f"report/{chart.name}": _for_wandb(chart) for chart in charts})
    return run.report


def write_report(folder: str | Path, **options: Any) -> None:
    """`build_report` at the end of a command: FND_REPORT=0 turns it off, and a failure is only a warning."""
    if not wanted():
        return
    try:
        log.info("Report: %s", build_report(folder, **options))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        log.warning("The results in %s are safe, but `fnd report` failed on them (%s).", folder, cause)


def wanted() -> bool:
    return os.environ.get("FND_REPORT", "").lower() not in ("0", "false", "no", "off")


def reporter() -> RunHook:
    """The hook with which `fnd.runs.fit` ends in a report."""
    return _Reporter() if wanted() else RunHook()


class _Reporter(ValidationRecorder):
    def finished(
        self, folder: RunFolder, corpus: Corpus, detector: Detector | None, loggers: Sequence[Logger]
    ) -> None:
        if detector is not None:
            outputs = self.outputs_of(detector)
            write_report(folder.path, opener=lambda: (detector, corpus), outputs=outputs, loggers=loggers)
        elif not folder.report.exists():
            write_report(folder.path, opener=lambda: (Detector.load_from_checkpoint(folder.best), corpus))


class ScoringReporter:
    """Stands in for `detector.logits` in `score_test_split`, so that the report needs no second pass."""

    def __init__(self, detector: Detector, corpus: Corpus) -> None:
        self.detector, self.corpus = detector, corpus

    def __call__(self, rows: pd.DataFrame) -> Tensor:
        self.outputs = Outputs.of(self.detector, rows)
        return self.outputs.logits

    def finished(self, folder: RunFolder) -> None:
        write_report(folder.path, opener=lambda: (self.detector, self.corpus), outputs=self.outputs)


def _for_wandb(chart: Chart) -> Any:
    import wandb
    from PIL import Image

    if png := chart.drawn("png"):
        return wandb.Image(Image.open(BytesIO(png)), caption=chart.title)
    return wandb.Html(f'<img src="{chart.uri}">')
