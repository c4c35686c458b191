"""`fnd predict`: judge new text."""

import logging
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from fnd.data.reading.columns import Preferred
from fnd.data.reading.predictions import Layout, check_replaceable, label_values
from fnd.data.reading.texts import open_texts
from fnd.data.reading.writing import check_room, check_writable, write_chunks
from fnd.errors import FndError
from fnd.models import Detector
from fnd.runs.parsing import CheckpointParser

log = logging.getLogger(__name__)

Chunks = Iterable[tuple[pd.DataFrame, pd.DataFrame]]  # the user's own cells, and what the detector reads
NOTICES = {
    "empty": "%s rows have no text, so their verdicts mean nothing.",
    "unknown_words": "%s rows are almost all unknown to the detector, as in another language.",
    "truncated": "%s rows are longer than the detector reads, and were judged by their beginning.",
}


def main(argv: list[str]) -> None:
    parser = _parser()
    options = parser.parse_args(argv)
    _check_flags(options)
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
    with (_typed if options.input is None else _read)(options, detector) as (header, chunks, length):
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
    add = parser.add_argument
    add("--text", action="append", help="A text to judge. Repeat it for several.")
    add("--title", action="append", help="The headline of each --text.")
    add("--image", action="append", help="The image file of each --text, for MT5.")
    add("--summary", action="store_true", help="Also add MT5's summary of each text.")
    add("--input", help="A file of texts, in any format that `Files` reads, or - for standard input.")
    add("--input_format", help="The format of standard input, such as csv, txt, jsonl or parquet.")
    add("--output", help="Where to write; the suffix picks the format. By default, CSV is printed.")
    add("--columns", nargs="+", help="Write only these columns, as in id,label=prediction.")
    add("--corpus_labels", action="store_true", help="Write the training corpus's values for fake and real.")
    add("--fake_label", help="The value to write for fake, such as 1.")
    add("--real_label", help="The value to write for real, such as 0.")
    add("--text_column", "--data.text_column", help="The input's column with the text.")
    add("--title_column", "--data.title_column", help="The input's column with the headline.")
    add("--image_column", "--data.image_column", help="The input's column with image paths.")
    add("--encoding", "--data.encoding", help="The input's encoding, if it is not UTF-8.")
    add("--sheet", "--data.sheet", help="The sheet of a workbook that has several.")
    return parser


def _check_flags(options: Namespace) -> None:
    if (options.text is None) == (options.input is None):
        raise FndError('Give either --text "..." or --input FILE.')
    for name in ("title", "image"):
        if (cells := getattr(options, name)) and len(cells) != len(options.text or ()):
            raise FndError(f"Give one --{name} for each --text, or none.")
    if options.input_format and options.input != "-":
        raise FndError("--input_format goes with `--input -`. A file's suffix tells its format.")


@contextmanager
def _typed(options: Namespace, detector: Detector) -> Iterator[tuple[list[str], Chunks, int]]:
    if extra := [name for name in detector.extra_columns if name not in ("title", "text")]:
        raise FndError(
            f"This detector also reads the column {extra[0]!r}, which --text cannot give. "
            "Use --input with a file that has it."
        )
    table = pd.DataFrame(
        {name: cells for name in ("title", "text", "image") if (cells := getattr(options, name))}
    )
    yield list(table), [(table, table)], len(table)


@contextmanager
def _read(options: Namespace, detector: Detector) -> Iterator[tuple[list[str], Chunks, int]]:
    trained = {role: Preferred(name) for role, name in detector.data_record.get("columns", {}).items()}
    roles = ["text", "title", "image"] if detector.reads_images else ["text", "title"]
    named = {role: getattr(options, f"{role}_column") for role in roles}
    given = {role: trained.get(role) if name is None else name for role, name in named.items()}
    settings = options.encoding, options.sheet, detector.extra_columns, options.input_format
    with open_texts(options.input, given, *settings) as texts:
        if detector.reads_images and "image" not in texts.roles and options.image_column != "":
            log.warning(
                "The input has no image column, so the text alone is judged. --image_column names one."
            )
        yield texts.header, texts, len(texts)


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
