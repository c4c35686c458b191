"""`fnd predict`: judge new text."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track

from fnd.data import check_writable, read_texts, write_table
from fnd.data.reading.columns import Preferred
from fnd.data.reading.formats import read_table
from fnd.data.reading.sources import File
from fnd.data.table import documents
from fnd.errors import FndError
from fnd.models.predicting import PREDICT_ROWS
from fnd.runs.parsing import CheckpointParser

log = logging.getLogger(__name__)


def main(argv: list[str]) -> None:
    parser = CheckpointParser("predict", "Add p_fake and prediction to a text, or to each row of a file.")
    parser.add_argument("--text", action="append", help="A text to judge. Repeat it for several.")
    parser.add_argument("--title", action="append", help="The headline of each --text.")
    parser.add_argument("--image", action="append", help="The image file of each --text, for MT5.")
    parser.add_argument("--summary", action="store_true", help="Also add MT5's summary of each text.")
    parser.add_argument("--input", help="A file of texts, in any format that `Files` reads.")
    parser.add_argument(
        "--output", help="Where to write; the suffix picks the format. By default, CSV is printed."
    )
    parser.add_argument("--text_column", "--data.text_column", help="The input's column with the text.")
    parser.add_argument("--title_column", "--data.title_column", help="The input's column with the headline.")
    parser.add_argument("--image_column", "--data.image_column", help="The input's column with image paths.")
    parser.add_argument("--encoding", "--data.encoding", help="The input's encoding, if it is not UTF-8.")
    parser.add_argument("--sheet", "--data.sheet", help="The sheet of a workbook that has several.")
    options = parser.parse_args(argv)
    if (options.text is None) == (options.input is None):
        raise FndError('Give either --text "..." or --input FILE.')
    typed = {name: cells for name in ("title", "text", "image") if (cells := getattr(options, name))}
    for name, cells in typed.items():
        if len(cells) != len(options.text or ()):
            raise FndError(f"Give one --{name} for each --text, or none.")
    output = options.output and Path(options.output).expanduser()
    check_writable(output)
    if output and output.exists() and output.stat().st_size and not _holds_predictions(output):
        raise FndError(
            f"--output would overwrite {output}, which holds no predictions. Give it another name."
        )

    detector = parser.detector(options)
    if (options.image or options.image_column) and not detector.reads_images:
        raise FndError("This detector reads no images. An MT5 that was trained with them does.")
    if options.summary and not hasattr(detector, "summarize"):
        raise FndError(f"{type(detector).__name__} writes no summary. MT5 does.")
    if options.input is None:
        if extra := [name for name in detector.extra_columns if name not in ("title", "text")]:
            raise FndError(
                f"This detector also reads the column {extra[0]!r}, which --text cannot give. "
                "Use --input with a file that has it."
            )
        table = rows = pd.DataFrame(typed)
    else:
        columns = {role: Preferred(name) for role, name in detector.data_record.get("columns", {}).items()}
        named = {"text": options.text_column, "title": options.title_column, "image": options.image_column}
        columns |= {role: name for role, name in named.items() if name is not None}
        table, rows = read_texts(
            options.input,
            columns.get("text"),
            columns.get("title"),
            options.encoding,
            options.sheet,
            detector.extra_columns,
            columns.get("image") if detector.reads_images else None,
        )
        if detector.reads_images and "image" not in rows and options.image_column != "":
            log.warning(
                "The input has no image column, so the text alone is judged. --image_column names one."
            )
    summary = "written_summary" if "summary" in table else "summary"
    if taken := [name for name in ["p_fake", "prediction"] + [summary] * options.summary if name in table]:
        raise FndError(
            f"{options.input} already has a column {taken[0]!r}. Rename it, so that it is not lost."
        )
    starts = range(0, len(rows), PREDICT_ROWS)
    shown = track(starts, "Predicting", console=Console(stderr=True), disable=len(starts) < 2)
    p_fake: list[float] = []
    summaries: list[str] = []
    for part in (rows.iloc[at : at + PREDICT_ROWS] for at in shown):
        p_fake += detector.predict(part).tolist()
        summaries += detector.summarize(part) if options.summary else []  # type: ignore[operator]
    fake = np.array(p_fake) >= detector.threshold
    added = {"p_fake": p_fake, "prediction": np.where(fake, "fake", "real")}
    write_table(table.assign(**added | ({summary: summaries} if options.summary else {})), output)
    if output:
        log.info("Wrote %s: %d fake, %d real.", output, fake.sum(), (~fake).sum())
    if empty := (documents(rows) == "").sum():
        log.warning("%d rows have no text, so their verdicts mean nothing.", empty)


def _holds_predictions(path: Path) -> bool:
    try:
        return "p_fake" in read_table(File(path), None, ["p_fake"], None)
    except FndError:
        return False
