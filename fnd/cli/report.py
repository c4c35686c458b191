"""`fnd report`: write the report of a run or a comparison again."""

from argparse import ArgumentParser

from fnd.cli.test import parse_with_data
from fnd.evaluation.report import build_report
from fnd.runs import RunFolder
from fnd.runs.parsing import CheckpointParser

FLAGS = ("--pdf", "--config", "--model", "--backbone", "--data.path")


def main(argv: list[str]) -> None:
    parser = ArgumentParser(
        prog="fnd report",
        description="Write a run's or a comparison's report.html again. Where a run has no stored "
        "predictions, --data.path, --config, --model and --backbone work as in `fnd test`.",
        allow_abbrev=False,
    )
    parser.add_argument("folder", help="The --run_dir of `fnd fit` or `fnd compare`.")
    parser.add_argument("--pdf", action="store_true", help="Also save each figure in FOLDER/figures.")
    options, rest = parser.parse_known_args(argv)
    folder, loader = RunFolder(options.folder), CheckpointParser("report", "")
    found, data_flags = parse_with_data(loader, [*rest, f"--ckpt_path={folder.best}"], FLAGS)
    print(
        build_report(
            folder.path,
            pdf=options.pdf,
            opener=lambda: (loader.detector(found), folder.corpus(found.config, data_flags)),
        )
    )
