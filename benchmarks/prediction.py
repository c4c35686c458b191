"""Prediction from raw text, beside what users run today. Times are CPU seconds on one thread.

    python -m benchmarks.prediction                           # CNNBiLSTM beside the plain baseline
    python -m benchmarks.prediction --speed RUN/best.ckpt     # an encoder beside transformers.pipeline
    python -m benchmarks.prediction --int8 RUN/best.ckpt ...  # what int8 does to each run's test scores

Each form is warmed up on one short text, and then sees the timed texts for the first time. No encoder that is
timed reads the cache of frozen layers.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn import functional as F

import fnd
from benchmarks.baselines import PADDED_TO, Plain
from benchmarks.common import corpus, publish
from fnd.models import CNNBiLSTM
from fnd.runs import RunFolder
from fnd.runs.parsing import corpus_from

WARM_UP = pd.DataFrame({"title": [""], "text": ["a word, a word 新闻"]})


def compare(forms, rows, **labels):
    """Time functions of a table. The last is the baseline."""
    rates = {}
    for form, predict in forms.items():
        predict(WARM_UP)
        started = time.process_time()
        assert len(predict(rows)) == len(rows)
        rates[form] = len(rows) / (time.process_time() - started)
    *_, baseline = rates.values()
    table = [
        labels
        | {"form": form, "texts": len(rows)}
        | {"texts_per_second": round(rate, 2), "times_baseline": round(rate / baseline, 2)}
        for form, rate in rates.items()
    ]
    publish("prediction", table, keys=("detector", "corpus", "form"))


def cnn_bilstm(name):
    """Both are untrained, which changes no time. The baseline borrows fnd's cleaning and segmenting."""
    data, detector = corpus(name), CNNBiLSTM(word2vec_epochs=1)
    data.setup()
    detector.featurizer = featurizer = detector.build_featurizer()
    featurizer.fit(data.rows("train"), seed=0)
    detector.configure_model()
    settings = {key: detector.hparams[key] for key in detector.search_space}
    network = Plain({"vectors": featurizer.vectors}, **settings).eval()

    @torch.inference_mode()
    def plain(rows):
        ids, lengths = featurizer.transform(rows).take(np.arange(len(rows)))
        ids = F.pad(ids, (0, PADDED_TO - ids.shape[1]))
        return torch.cat([network(batch, lengths).sigmoid() for batch in ids.split(network.batch_size)])

    rows = pd.concat([data.rows("val"), data.rows("test")])[["title", "text"]]
    compare({"fnd": detector.eval().predict, "plain": plain}, rows, detector="CNNBiLSTM", corpus=name)


def corpus_of(checkpoint):
    data = corpus_from(RunFolder(checkpoint.parent).data_flags())
    data.setup()
    return data


def encoder_speed(checkpoint, count):
    """The pipeline has the same backbone under an untrained head, and the same batch size and token limit."""
    from transformers import pipeline

    fp32, int8 = (fnd.load(checkpoint, int8=int8, cache_gb=0) for int8 in (False, True))
    classify = pipeline("text-classification", fp32.backbone.name, revision=fp32.backbone.revision, device=-1)

    def library(rows, by_length=False):
        texts = (rows["title"] + " " + rows["text"]).str.strip().tolist()
        texts = sorted(texts, key=len) if by_length else texts
        return classify(texts, batch_size=fp32.batch_size, truncation=True, max_length=fp32.max_tokens)

    forms = {"fnd int8": int8.predict, "fnd fp32": fp32.predict}
    forms |= {"pipeline, texts sorted by length": partial(library, by_length=True), "pipeline": library}
    data = corpus_of(checkpoint)
    rows = data.rows("test").sample(count, random_state=0)[["title", "text"]]
    compare(forms, rows, detector=type(fp32).__name__, corpus=type(data).__name__.lower())


def int8_scores(checkpoint):
    data = corpus_of(checkpoint)
    rows = data.rows("test")
    fp32, int8 = (fnd.load(checkpoint, int8=int8).judge(rows) for int8 in (False, True))
    truth, moved = np.where(rows["label"], "fake", "real"), (fp32["p_fake"] - int8["p_fake"]).abs()
    return {
        "corpus": type(data).__name__.lower(),
        "split_seed": data.split_seed,
        "texts": len(rows),
        "fp32_accuracy": round((fp32["prediction"] == truth).mean(), 4),
        "int8_accuracy": round((int8["prediction"] == truth).mean(), 4),
        "verdicts_changed": (fp32["prediction"] != int8["prediction"]).sum(),
        "mean_p_fake_moved": round(moved.mean(), 4),
        "most_p_fake_moved": round(moved.max(), 4),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--speed", type=Path, help="The best.ckpt of a BERT or RoBERTa run.")
    parser.add_argument("--texts", type=int, default=48, help="How many of its test rows are timed.")
    parser.add_argument("--int8", type=Path, nargs="+", default=[], help="The best.ckpt of such runs.")
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.speed:
        encoder_speed(options.speed, options.texts)
    for path in options.int8:
        publish("int8", [int8_scores(path)], keys=("corpus", "split_seed"))
    if not (options.speed or options.int8):
        for name in ("weibo21", "politifact"):
            cnn_bilstm(name)
