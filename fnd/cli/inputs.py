"""The texts that a command is given, as `--text` or as `--input`."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

import pandas as pd

from fnd.data.reading.columns import Preferred
from fnd.data.reading.texts import open_texts
from fnd.errors import FndError
from fnd.models import Detector

log = logging.getLogger(__name__)

Chunks = Iterable[tuple[pd.DataFrame, pd.DataFrame]]  # the user's own cells, and what the detector reads
Opened = tuple[list[str], Chunks, int]  # the header, the rows and their number


def add_input_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--text", action="append", help="A text to judge. Repeat it for several.")
    add("--title", action="append", help="The headline of each --text.")
    add("--image", action="append", help="The image file of each --text, for MT5.")
    add("--input", help="A file of texts, in any format that `Files` reads, or - for standard input.")
    add("--input_format", help="The format of standard input, such as csv, txt, jsonl or parquet.")
    add("--text_column", "--data.text_column", help="The input's column with the text.")
    add("--title_column", "--data.title_column", help="The input's column with the headline.")
    add("--image_column", "--data.image_column", help="The input's column with image paths.")
    add("--encoding", "--data.encoding", help="The input's encoding, if it is not UTF-8.")
    add("--sheet", "--data.sheet", help="The sheet of a workbook that has several.")


def open_input(options: Namespace, detector: Detector) -> AbstractContextManager[Opened]:
    return (_typed if options.input is None else _read)(options, detector)


def check_input(options: Namespace) -> None:
    if (options.text is None) == (options.input is None):
        raise FndError('Give either --text "..." or --input FILE.')
    for name in ("title", "image"):
        if (cells := getattr(options, name)) and len(cells) != len(options.text or ()):
            raise FndError(f"Give one --{name} for each --text, or none.")
    for name in ("text", "title"):
        try:
            "".join(getattr(options, name) or ()).encode()
        except UnicodeEncodeError:
            raise FndError(
                f"--{name} is not UTF-8. Give it in a file, with --input and --encoding."
            ) from None
    if options.input_format and options.input != "-":
        raise FndError("--input_format goes with `--input -`. A file's suffix tells its format.")


@contextmanager
def _typed(options: Namespace, detector: Detector) -> Iterator[Opened]:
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
def _read(options: Namespace, detector: Detector) -> Iterator[Opened]:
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
