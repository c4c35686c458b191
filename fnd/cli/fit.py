"""`fnd fit`: train a detector into a run folder."""

from fnd.evaluation.report import reporter
from fnd.runs import fit
from fnd.storage import as_json


def main(argv: list[str]) -> None:
    folder = fit(argv, reporter())
    print(as_json({"run_dir": str(folder.path)} | folder.metrics("val")))
