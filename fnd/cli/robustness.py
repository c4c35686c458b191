"""`fnd robustness`: measure accuracy under attacks and everyday edits."""

import logging
from pathlib import Path

from rich.console import Console

from fnd.cli.outputs import checked_outputs
from fnd.cli.test import FLAGS, labelled_input, parse_with_data
from fnd.data import write_table
from fnd.data.table import beyond
from fnd.errors import FndError
from fnd.evaluation.robustness import ATTACKS, robustness
from fnd.evaluation.robustness.measuring import check_settings
from fnd.evaluation.robustness.showing import for_terminal, write_robustness_page
from fnd.runs import RunFolder
from fnd.runs.parsing import CheckpointParser
from fnd.runs.scoring import held_out_rows, unseen_rows

log = logging.getLogger(__name__)

OUTPUTS = {".html": "<title>Accuracy under attacks and edits: ", ".csv": "^attack,strength,n,accuracy,"}


def main(argv: list[str]) -> None:
    parser = CheckpointParser(
        "robustness",
        "Measure accuracy against the strength of attacks and everyday edits, on the test split of the "
        "checkpoint's run. --data and --data.NAME are as for `fnd test`.",
    )
    add = parser.add_argument
    add("--input", help="Use this labelled file instead, less the rows seen in training.")
    add("--attacks", nargs="+", help=f"Of {', '.join(ATTACKS)}. By default all that apply.")
    add("--strengths", type=float, nargs="+", help="From 0 to 1, in place of each attack's own.")
    add("--max_rows", type=int, help="Use a sample of this many rows, with the classes in proportion.")
    add("--seed", type=int, default=0, help="Of the edits and the rewiring.")
    add("--output", action="append", default=[], help="Write a .html page or a .csv table. May be repeated.")
    known = (*FLAGS, "--attacks", "--strengths", "--max_rows", "--seed")
    options, data_flags = parse_with_data(parser, argv, known)
    attacks = options.attacks and ",".join(options.attacks).replace(",", " ").split()
    check_settings(attacks, options.strengths, options.seed)
    if options.max_rows is not None and options.max_rows < 1:
        raise FndError(f"--max_rows must be at least 1, not {options.max_rows}.")
    outputs = checked_outputs(options.output, OUTPUTS)

    detector = parser.detector(options)
    if options.input:
        rows, _ = unseen_rows(detector, labelled_input(options, data_flags))
        source = f"{Path(options.input).name}, less the rows seen in training"
    else:
        corpus = RunFolder(Path(options.ckpt_path).expanduser().parent).corpus(options.config, data_flags)
        rows, source = held_out_rows(detector, corpus, "test"), f"The test split of {type(corpus).__name__}"
    rows = rows[~beyond(rows, options.max_rows or len(rows))]
    result = robustness(detector, rows, attacks, options.strengths, options.seed)
    Console(highlight=False).print(for_terminal(result))
    log.info("On %s texts, of which the larger class has %.3f.", f"{len(rows):,}", result.majority)
    for name, reason in result.skipped.items():
        log.info("%s does not apply: %s.", name, reason)
    for path in outputs:
        if path.suffix.lower() == ".csv":
            write_table(result.table, path)
        else:
            write_robustness_page(path, result, type(detector).__name__, source)
        log.info("Wrote %s.", path)
