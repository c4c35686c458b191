"""`fnd calibrate`: write a checkpoint with other probabilities, or another threshold."""

from pathlib import Path

from fnd.cli.test import FLAGS, labelled_input, parse_with_data
from fnd.errors import FndError
from fnd.runs import RunFolder
from fnd.runs.calibrating import calibrate, check_targets
from fnd.runs.parsing import CheckpointParser
from fnd.runs.scoring import held_out_rows, unseen_rows
from fnd.storage import as_json


def main(argv: list[str]) -> None:
    parser = CheckpointParser(
        "calibrate",
        "Fit P(fake) to a labelled file, or choose the threshold for a target, on that file or else on the "
        "run's validation split. --data.NAME works as in `fnd test`.",
    )
    parser.add_argument("--input", help="A labelled file, with fake and real as common as they are in use.")
    parser.add_argument("--precision", type=float, help="The least share of flagged texts that are fake.")
    parser.add_argument("--false_positive_rate", type=float, help="The largest share of real texts flagged.")
    parser.add_argument("--output", type=Path, help="The new checkpoint. By default RUN/calibrated.ckpt.")
    options, data_flags = parse_with_data(parser, argv, (*FLAGS, "--precision", "--false_positive_rate"))
    targets = options.precision, options.false_positive_rate
    check_targets(*targets)
    if not options.input and targets == (None, None):
        raise FndError(
            "`fit` has calibrated on the validation split. Give --input LABELLED_FILE to calibrate on other "
            "rows, or --precision or --false_positive_rate to choose the threshold."
        )
    folder = RunFolder(Path(options.ckpt_path).expanduser().parent)
    output = (options.output or folder.path / "calibrated.ckpt").expanduser()
    if output.exists():
        raise FndError(f"{output} exists. Delete it, or give --output another name.")
    if output.suffix != ".ckpt" or not output.parent.is_dir():
        raise FndError(f"--output takes a name that ends in .ckpt, in a folder that exists; got {output}.")

    detector = parser.detector(options)
    if options.input:
        rows, left_out = unseen_rows(detector, labelled_input(options, data_flags))
    else:
        rows, left_out = held_out_rows(detector, folder.corpus(options.config, data_flags), "val"), {}
    result = calibrate(detector, rows, *targets, refit=bool(options.input))
    detector.save(output)
    print(as_json({"checkpoint": str(output)} | result | left_out))
