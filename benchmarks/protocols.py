"""Runs each paper's protocol through at a tiny scale. It shows that they work, and nothing about accuracy.

python -m benchmarks.protocols [NAME ...]
"""

import os
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from benchmarks.common import publish
from fnd.data import DGM4, Fakeddit
from fnd.evaluation.compare import Design, Hardware, Scale, compare, results
from tests.models.pretrained import tiny

DATA = Path(os.environ.get("FND_DATA", "data"))
SMALL, TINY = (Scale(rows=rows, seeds=1, epochs=1, budget=2) for rows in (60, 24))
ENCODER = {"backbone": "FacebookAI/xlm-roberta-base", "trained_layers": 1}  # one download for both languages
PARTS = {  # a config, its scale, and the rows to run
    "ihoa": ("ihoa", SMALL, ["CNNBiLSTM"]),
    "ihoa_transformers": ("ihoa", TINY, ["BERT", "RoBERTa"]),
    **{name: (name, SMALL, []) for name in ("hnn", "hnn_ablations", "dbn")},
    **{
        name: (name, SMALL._replace(rows=100), [])
        for name in ("ihoa_ablations", "hnn_folds", "hnn_transfer", "qclstm")
    },
    **{name: (name, TINY, []) for name in ("mt5", "mt5_transfer", "mt5_ablations")},
}


def at_hand(entry, name):
    """Point a corpus at its folder under FND_DATA, or at a sample in it that is quicker to read."""
    arguments, samples = entry["init_args"], {"fakeddit": "with_images.tsv"}
    samples |= {} if name == "mt5_transfer" else {"dgm4": "metadata_split/bbc/val.json"}
    for inner in arguments.get("corpora", []):
        at_hand(inner, name)
    if "path" in arguments:
        folder = Path(arguments["path"]).relative_to("data")
        arguments["path"] = str(DATA / folder / samples.get(folder.name, ""))


@cache
def captions():
    """The texts that the tiny T5 takes its words from."""
    samples = DGM4(DATA / "dgm4/metadata_split/bbc/val.json"), Fakeddit(DATA / "fakeddit/with_images.tsv")
    return [text for sample in samples for text in sample.published()["text"]]


def shrink(entry, name, scratch):
    """Short texts and cheap backbones. MT5's are tiny and untrained, and DGM4's images are not at hand."""
    kind, arguments = entry["class_path"], entry["init_args"]
    if kind in ("CNNBiLSTM", "HNN", "BERT", "RoBERTa", "MT5"):
        arguments["max_tokens"] = 32
    if kind in ("BERT", "RoBERTa"):
        arguments |= ENCODER
    if kind == "MT5":
        arguments |= {"backbone": tiny.save_t5(scratch / "t5", captions()), "summary_tokens": 4}
        arguments |= {"vision_backbone": tiny.save_vision(scratch / "vision")}
        arguments |= {} if name == "mt5_ablations" else {"images": False}


def run(part):
    name, scale, only = PARTS[part]
    design = Design.read(f"configs/compare/{name}.yaml", only=only, scale=scale, reports="none")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "out")
        for entry in design.corpora.values():
            at_hand(entry, name)
        for entry in design.detectors.values():
            shrink(entry, name, Path(scratch))
        started = time.process_time()
        runs = compare(design, folder, Hardware(workers=0))
        seconds, found = time.process_time() - started, results(folder)
    print(found.render())
    states = [run.state for run in runs.itertuples() if design.selects(run)]
    row = {"part": part, "config": name, "scaled_down": str(scale), "runs": len(states)}
    row |= {"done": states.count("done"), "transfers": len(found.transfers), "cpu_seconds": round(seconds)}
    publish("protocols", [row], keys=["part"])


if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        run(part)
