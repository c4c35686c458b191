"""`fnd explain`: show which words moved a verdict."""

import logging
from argparse import Namespace
from dataclasses import asdict
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import track

from fnd.cli.inputs import add_input_options, check_input, open_input
from fnd.cli.outputs import checked_outputs
from fnd.errors import FndError
from fnd.evaluation.explain import explain
from fnd.evaluation.explain.explanation import MAX_CHARS, check_method
from fnd.evaluation.explain.showing import for_terminal, write_explanations_page
from fnd.models import Detector
from fnd.runs.parsing import CheckpointParser
from fnd.storage import as_json, write_text
from fnd.text import strings

log = logging.getLogger(__name__)

MAX_ROWS = 2000
OUTPUTS = {".html": "<title>Which words moved the verdict: ", ".json": r'^\{\s*"explanations":'}


def main(argv: list[str]) -> None:
    parser = _parser()
    options = parser.parse_args(argv)
    check_input(options)
    outputs = checked_outputs(options.output, OUTPUTS)
    detector = parser.detector(options)
    check_method(detector, options.method)

    rows, explanations = _rows(options, detector), {}
    shown, kind = not (outputs or options.json), "Row" if options.input else "Text"
    errors = Console(stderr=True)
    quiet = shown or not errors.is_terminal
    for number, row in track(rows.items(), "Explaining", console=errors, transient=True, disable=quiet):
        found = explain(detector, row["text"], row["title"], options.method, columns=row, seed=options.seed)
        explanations[number] = found
        if shown:
            Console(highlight=False).print(for_terminal(f"{kind} {number}", found))

    record = as_json({"explanations": [{"row": at} | asdict(each) for at, each in explanations.items()]})
    if options.json:
        print(record)
    for path in outputs:
        if path.suffix.lower() == ".json":
            write_text(path, record)
        else:
            named = {f"{kind} {number}": each for number, each in explanations.items()}
            write_explanations_page(path, named, type(detector).__name__)
        log.info("Wrote %s.", path)


def _parser() -> CheckpointParser:
    parser = CheckpointParser("explain", "Show which words moved the verdict on a text, or on a file's rows.")
    add_input_options(parser)
    add = parser.add_argument
    add("--rows", type=int, nargs="+", help="Explain only these rows. The first below the header is 1.")
    add("--method", help="deletion (the default), shap, gradients or attention.")
    add("--seed", type=int, default=0, help="Of the orders that shap draws.")
    add("--output", action="append", default=[], help="Write a .html page or a .json file. May be repeated.")
    add("--json", action="store_true", help="Print JSON in place of the coloured text.")
    return parser


def _rows(options: Namespace, detector: Detector) -> dict[int, dict[Any, Any]]:
    """The rows to explain, by their numbers from 1."""
    if options.image or options.image_column:
        detector.rows_of([""], None, [""])  # refuses, unless the detector reads images
    with open_input(options, detector) as (_, chunks, length):
        wanted = options.rows or range(1, length + 1)
        if len(wanted) > MAX_ROWS:
            raise FndError(
                f"At most {MAX_ROWS:,} rows are explained at a time, and there are {len(wanted):,}. "
                "Choose some with --rows, as in --rows 1 2 3."
            )
        if wrong := [number for number in wanted if not 1 <= number <= length]:
            raise FndError(f"There is no row {wrong[0]}. The rows are numbered from 1 to {length}.")
        table = pd.concat(rows[(rows.index + 1).isin(wanted)] for _, rows in chunks)
    table = table.assign(title=strings(table, "title"), text=strings(table, "text"))
    if (long := (table["title"] + table["text"]).str.len() > MAX_CHARS).any():
        raise FndError(
            f"Row {long.idxmax() + 1} has over {MAX_CHARS:,} characters, the most that is explained. "
            "Cut it, or choose others with --rows."
        )
    return {number: table.loc[number - 1].to_dict() for number in wanted}
