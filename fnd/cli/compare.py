"""`fnd compare`: train and test detectors x searches x corpora x seeds."""

from argparse import ArgumentParser

from fnd.data import write_table
from fnd.errors import FndError
from fnd.evaluation.compare import Design, Hardware, Scale
from fnd.evaluation.compare.design import ANALYSIS, REPORTS
from fnd.evaluation.compare.formats import FORMATS
from fnd.evaluation.compare.runner import conduct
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
    add(
        "--only",
        action="append",
        default=[],
        metavar="NAME",
        help="Train only the runs of this detector, search or corpus, or of seed=N. Repeat it for several.",
    )
    add(
        "--scale_down",
        nargs="?",
        const="",
        metavar="CAPS",
        help=f"A trial run, by default with at most {Scale()}. Give the caps to change, as in rows=100.",
    )
    add("--shuffled", action="store_const", const=True, help="Add each corpus again, with shuffled labels.")
    add("--reference", help="The DETECTOR, SEARCH or DETECTOR/SEARCH that the others are tested against.")
    add("--metric", help="The metric of the tests, such as macro_f1.")
    add("--format", choices=[*FORMATS, "csv"], default="text", help="Of standard output. The folder has all.")
    add(
        "--reports",
        choices=REPORTS,
        help="Which runs get a report of their own. By default each row's first.",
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
    scale = None if options.scale_down is None else Scale.parse(options.scale_down)
    sections = {name: value for name in ANALYSIS if (value := getattr(options, name, None))}
    design = Design.read(options.config[0], options.path, options.only, scale, **sections)
    results = conduct(design, options.run_dir, hardware)
    if options.format == "csv":
        write_table(results.summary)
    else:
        print(results.render(options.format))
    runs = list(filter(design.selects, results.runs.itertuples()))
    if errors := [run.error for run in runs if run.state == "failed"]:
        raise FndError(
            f"{len(errors)} of {len(runs)} runs failed and are in no mean. runs.csv has the causes, and "
            f"the same command with the same --run_dir retries them. The first: {plain(errors[0])}"
        )
