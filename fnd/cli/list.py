"""`fnd list`: what there is to choose from."""

import inspect
from argparse import ArgumentParser

from fnd.data import Corpus
from fnd.models import Detector
from fnd.optim import Algorithm
from fnd.runs.mistakes import public_classes
from fnd.runs.parsing import CONFIGS


def main(argv: list[str]) -> None:
    ArgumentParser(prog="fnd list", description=__doc__).parse_args(argv)
    kinds: dict[str, type] = {
        "Detectors (--model)": Detector,
        "Corpora (--data)": Corpus,
        "Algorithms (--trainer.callbacks.algorithm)": Algorithm,
    }
    for heading, base in kinds.items():
        print(heading)
        for name, cls in public_classes(base).items():
            summary = " ".join((inspect.getdoc(cls) or "").partition("\n\n")[0].split())
            print(f"  {name:22}{summary.partition('. ')[0].rstrip('.')}")
        print()
    print("Configs (--config)")
    for path in sorted(CONFIGS.rglob("*.yaml")):
        print(f"  {path.relative_to(CONFIGS.parent)}")
