"""`fnd compare`: train and test detectors x searches x corpora x seeds."""

from argparse import ArgumentParser

from fnd.errors import FndError
from fnd.evaluation.compare import Design, Hardware, compare, render, summarise
from fnd.optim.progress import plain


def main(argv: list[str]) -> None:
    parser = ArgumentParser(
        prog="fnd compare",
        description="Train and test every detector with every search on every corpus, over shared splits.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-c", "--config", required=True, action="append", help="Such as configs/compare/baselines.yaml.")
    add("--run_dir", help="The comparison's folder, a new one by default. A comparison there resumes.")
    add(
        "--path",
        action="append",
        default=[],
        metavar="CORPUS=PATH",
        help="Where a corpus is, by name or class.",
    )
    add("--workers", type=int, help="Trainings at once; 0 trains in this process. By default, all that fit.")
    add("--threads", type=int, default=1, help="CPU threads per training.")
    add(
        "--gpus", type=float, help="GPUs per training; 0.5 lets two share one. By default 1, if there is any."
    )
    add("--ray", help='Train on Ray: "local" for this machine, "auto" for a running cluster, or its address.')
    options = parser.parse_args(argv)
    if len(options.config) > 1:
        raise FndError("A comparison takes one --config. Its entries may name other files.")

    hardware = Hardware(options.workers, options.threads, options.gpus, options.ray)
    runs = compare(Design.read(options.config[0], options.path), options.run_dir, hardware)
    print(render(summarise(runs)))
    if len(errors := runs["error"][runs["state"] == "failed"]):
        raise FndError(
            f"{len(errors)} of {len(runs)} runs failed and are in no mean. runs.csv has the causes, and "
            f"the same command with the same --run_dir retries them. The first: {plain(errors.iloc[0])}"
        )
