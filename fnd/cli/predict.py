"""`fnd predict`: judge new text."""

import logging
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from fnd.cli.inputs import add_input_options, check_input, open_input
from fnd.data.reading.predictions import Layout, check_replaceable, label_values
from fnd.data.reading.writing import check_room, check_writable, write_chunks
from fnd.errors import FndError
from fnd.models import Detector
from fnd.runs.parsing import CheckpointParser

log = logging.getLogger(__name__)

NOTICES = {
    "empty": "%s rows have no text, so their verdicts mean nothing.",
    "unknown_words": "%s rows are almost all unknown to the detector, as in another language.",
    "truncated": "%s rows are longer than the detector reads, and were judged by their beginning.",
}


def main(argv: list[str]) -> None:
    parser = _parser()
    options = parser.parse_args(argv)
    check_input(options)
    output = options.output = Path(options.output).expanduser() if options.output else None
    check_writable(output)
    check_replaceable(output, options.input)

    detector = parser.detector(options)
    if (options.image or options.image_column) and not detector.reads_images:
        raise FndError("This detector reads no images. An MT5 that was trained with them does.")
    if options.summary and not hasattr(detector, "summarize"):
        raise FndError(f"{type(detector).__name__} writes no summary. MT5 does.")
    labels = None
    if options.corpus_labels or options.fake_label is not None or options.real_label is not None:
        labels = label_values(detector.data_record.get("labels", {}), options.fake_label, options.real_label)

    counts: Counter[str] = Counter()
    with open_input(options, detector) as (header, chunks, length):
        layout = Layout(header, options.summary, options.columns, labels)
        check_room(output, (table.filter(layout.sources) for table, _ in chunks))

        def judged() -> Iterator[pd.DataFrame]:
            for table, rows in chunks:
                verdicts = _verdicts(detector, rows, options.summary)
                for name in ("prediction", "warning"):
                    counts.update(verdicts[name].value_counts().to_dict())
                yield layout(table, verdicts)

        with _progress(detector, length, hidden=output is None and sys.stdout.isatty()):
            write_chunks(judged(), output)
    if output:
        log.info("Wrote %s: %d fake, %d real.", output, counts["fake"], counts["real"])
    for warning, notice in NOTICES.items():
        if counts[warning]:
            log.warning(notice, f"{counts[warning]:,}")


def _parser() -> CheckpointParser:
    parser = CheckpointParser(
        "predict", "Add p_fake, prediction and warning to a text, or to each row of a file."
    )
    add_input_options(parser)
    add = parser.add_argument
    add("--summary", action="store_true", help="Also add MT5's summary of each text.")
    add("--output", help="Where to write; the suffix picks the format. By default, CSV is printed.")
    add("--columns", nargs="+", help="Write only these columns, as in id,label=prediction.")
    add("--corpus_labels", action="store_true", help="Write the training corpus's values for fake and real.")
    add("--fake_label", help="The value to write for fake, such as 1.")
    add("--real_label", help="The value to write for real, such as 0.")
    return parser


def _verdicts(detector: Any, rows: pd.DataFrame, summary: bool) -> pd.DataFrame:
    if not summary:
        return detector.judge(rows)
    if hasattr(detector, "judge_and_summarize"):  # which reads each text once
        return detector.judge_and_summarize(rows)
    return detector.judge(rows).assign(summary=detector.summarize(rows))


@contextmanager
def _progress(detector: Detector, rows: int, hidden: bool) -> Iterator[None]:
    """A bar on a terminal, moved by each batch, since a transformer takes long over a chunk."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    hidden |= not sys.stderr.isatty()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, disable=hidden
    ) as bar:
        task = bar.add_task("Predicting", total=rows)
        detector.on_judged = lambda count: bar.advance(task, count)
        yield
