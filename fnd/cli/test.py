"""`fnd test`: score a checkpoint."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from fnd.cli.outputs import checked_outputs
from fnd.data import Corpus
from fnd.errors import unknown
from fnd.evaluation.report import ScoringReporter
from fnd.runs import RunFolder, score_file, score_test_split
from fnd.runs.parsing import CheckpointParser, corpus_from
from fnd.storage import as_json, write_text

FLAGS = ("--ckpt_path", "--config", "--model", "--input", "--output", "--data", "--data.NAME")
OUTPUTS = {".json": r'^\{\s*"n":'}


def main(argv: list[str]) -> None:
    parser = CheckpointParser(
        "test",
        "Score a checkpoint on the test split of its run. --data.path finds data that has moved. With "
        "--input, --data.NAME sets an argument of `Files`, such as fake_label, and --data names a corpus.",
    )
    parser.add_argument(
        "--input", help="Score on this labelled file instead, less the rows seen in training."
    )
    parser.add_argument("--output", type=Path, help="Also write the scores to this JSON file.")
    options, data_flags = parse_with_data(parser, argv, FLAGS)
    outputs = checked_outputs([options.output] if options.output else [], OUTPUTS)
    detector = parser.detector(options)
    checkpoint = Path(options.ckpt_path).expanduser()
    folder = RunFolder(checkpoint.parent)
    kept = not (options.input or options.int8) and checkpoint == folder.best and folder.record()

    if options.input:
        scores = score_file(detector, labelled_input(options, data_flags))
    else:
        corpus = folder.corpus(options.config, data_flags)
        reporter = ScoringReporter(detector, corpus)
        scores = score_test_split(detector, corpus, reporter)
        if kept:
            folder.add_metrics("test", scores)
    print(as_json(scores))
    for path in outputs:
        write_text(path, as_json(scores))
    if kept:
        reporter.finished(folder)


def parse_with_data(
    parser: ArgumentParser, argv: list[str], known: Sequence[str]
) -> tuple[Namespace, list[str]]:
    """The parser's own options, and the `--data` arguments beside them."""
    options, data_flags = parser.parse_known_args(argv)
    for word in data_flags[:1] + [word for word in data_flags if word.startswith("--")]:
        if not word.startswith("--data"):
            raise unknown("option", word, known)
    return options, data_flags


def labelled_input(options: Namespace, data_flags: Sequence[str]) -> Corpus:
    """The corpus that `--input` names."""
    configs = [f"--config={path}" for path in options.config]
    path = f"--data.path={Path(options.input).expanduser().absolute()}"
    return corpus_from([*configs, "--data=Files", *data_flags, path])
