"""`fnd predict`: judge new text."""

from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track

from fnd.data import check_writable, read_texts, write_table
from fnd.data.reading.formats import SUFFIXES
from fnd.data.reading.sources import list_files
from fnd.errors import FndError
from fnd.models.detector import PREDICT_ROWS
from fnd.runs.parsing import CheckpointParser


def main(argv: list[str]) -> None:
    parser = CheckpointParser("predict", "Add p_fake and prediction to a text, or to each row of a file.")
    parser.add_argument("--text", action="append", help="A text to judge. Repeat it for several.")
    parser.add_argument("--title", action="append", help="The headline of each --text.")
    parser.add_argument("--input", help="A file of texts, in any format that `Files` reads.")
    parser.add_argument(
        "--output", help="Where to write; the suffix picks the format. By default, CSV is printed."
    )
    parser.add_argument("--text_column", "--data.text_column", help="The input's column with the text.")
    parser.add_argument("--title_column", "--data.title_column", help="The input's column with the headline.")
    parser.add_argument("--encoding", "--data.encoding", help="The input's encoding, if it is not UTF-8.")
    parser.add_argument("--sheet", "--data.sheet", help="The sheet of a workbook that has several.")
    options = parser.parse_args(argv)
    if (options.text is None) == (options.input is None):
        raise FndError('Give either --text "..." or --input FILE.')
    if options.title and len(options.title) != len(options.text or ()):
        raise FndError("Give one --title for each --text, or none.")
    output = options.output and Path(options.output).expanduser()
    check_writable(output)
    if output and options.input and output.exists() and _among(output, options.input):
        raise FndError("--output would overwrite --input. Give it another name.")

    detector = parser.detector(options)
    if options.input is None:
        table = rows = pd.DataFrame(
            ({"title": options.title} if options.title else {}) | {"text": options.text}
        )
    else:
        table, rows = read_texts(
            options.input, options.text_column, options.title_column, options.encoding, options.sheet
        )
    if taken := [name for name in ("p_fake", "prediction") if name in table]:
        raise FndError(
            f"{options.input} already has a column {taken[0]!r}. Rename it, so that it is not lost."
        )
    starts = range(0, len(rows), PREDICT_ROWS)
    shown = track(starts, "Predicting", console=Console(stderr=True), disable=len(starts) < 2)
    p_fake = np.concatenate([[], *(detector.predict(rows.iloc[at : at + PREDICT_ROWS]) for at in shown)])
    write_table(
        table.assign(p_fake=p_fake, prediction=np.where(p_fake >= detector.threshold, "fake", "real")), output
    )


def _among(output: Path, source: str) -> bool:
    return any(not file.archive and output.samefile(file.path) for file in list_files(source, SUFFIXES))
