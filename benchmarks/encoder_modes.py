"""The cached default beside full fine-tuning, on 1,500 Weibo21 posts.

    OMP_NUM_THREADS=1 python -m benchmarks.encoder_modes 1 | all

The posts are split 7:1:2, and BERT trains for its default three epochs from an empty cache. The clock covers
all of `Trainer.fit`: loading, the caching pass and every validation. Against noise, 700 further posts are
scored with the 300 of the test split. The time of Hugging Face's Trainer is extrapolated from the rate in
`encoder_steps`, for the training steps alone.
"""

import os
import resource
import sys
import tempfile
import time

import pandas as pd
from lightning.pytorch import seed_everything

from benchmarks.common import RESULTS, bare_trainer, corpus, publish
from fnd.data import Files
from fnd.models import BERT

POSTS, FURTHER = 1500, 700


def posts():
    drawn = corpus("weibo21").table.sample(POSTS + FURTHER, random_state=0)[["text", "label"]]
    return Files(drawn[:POSTS], fake_label=1, split="random"), drawn[POSTS:]


if __name__ == "__main__":
    layers = sys.argv[1]
    data, further = posts()
    seed_everything(0, verbose=False)
    detector = BERT(trained_layers=layers if layers == "all" else int(layers))
    trainer = bare_trainer(max_epochs=detector.default_epochs)
    usual = dict(os.environ)
    with tempfile.TemporaryDirectory() as os.environ["FND_CACHE"]:
        started = time.process_time()
        trainer.fit(detector, datamodule=data)
        seconds = time.process_time() - started
    os.environ.pop("FND_CACHE")
    os.environ.update(usual)
    test = pd.concat([data.rows("test"), further])
    right = (detector.predict(test) >= 0.5) == test["label"]
    rate = pd.read_csv(RESULTS / "encoder_steps.csv", index_col="form").loc["best", "samples_per_second"]
    row = {
        "trained_layers": f"top {layers}" if layers != "all" else layers,
        "cpu_seconds": round(seconds),
        "trainer_seconds": round(detector.default_epochs * len(data.rows("train")) / rate),
        "val_accuracy": round(detector.scores["val"]["accuracy"], 4),
        "test_accuracy_300": round(right[:-FURTHER].mean(), 4),
        "test_accuracy_1000": round(right.mean(), 4),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 2),
    }
    publish("encoder_modes", [row], keys=["trained_layers"])
