"""What the training benchmarks share."""

import logging
import os
import warnings
from pathlib import Path

import pandas as pd
from lightning.pytorch import Trainer

from fnd.data import ISOT, LIAR, PolitiFact, Weibo21

RESULTS = Path(__file__).parent / "results"
CORPORA = {
    "weibo21": Weibo21,
    "politifact": PolitiFact,
    "politifact_titles": PolitiFact,
    "liar": LIAR,
    "isot": ISOT,
}


def corpus(name, split="random", **settings):
    path = Path(os.environ.get("FND_DATA", "data"), name)
    if not path.exists():
        raise SystemExit(f"{path} is missing. Set FND_DATA to the folder that holds {name}/.")
    return CORPORA[name](path, split=split, **settings)


def bare_trainer(**settings):
    """A trainer on the CPU that writes and shows nothing."""
    warnings.simplefilter("ignore")
    for name in ("lightning.pytorch", "lightning.fabric", "fnd"):
        logging.getLogger(name).setLevel(logging.ERROR)
    off = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    return Trainer(accelerator="cpu", num_sanity_val_steps=0, **off | settings)


def publish(name, rows, keys=()):
    """Print the rows, and store them in place of earlier ones that agree in `keys`."""
    table, path = pd.DataFrame(rows), RESULTS / f"{name}.csv"
    print(table.to_string(index=False), flush=True)
    if keys and path.exists():
        table = pd.concat([pd.read_csv(path), table]).drop_duplicates(list(keys), keep="last")
    table.to_csv(path, index=False)
