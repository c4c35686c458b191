"""Recall and cost of grouping near-duplicates: python -m benchmarks.grouping [recall] [articles] [posts]

Needs `weibo21` and `isot` under FND_DATA. Times are CPU seconds, each from a fresh process that has loaded
the compiled code. A part that is run replaces its own rows in results/grouping.csv.
"""

import logging
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from fnd.data import ISOT, Corpus, Files, Weibo21
from fnd.data.grouping import Links
from fnd.data.table import documents

RESULTS = Path(__file__).parent / "results" / "grouping.csv"
Measures = Iterator[tuple[str, str, float]]
logging.disable(logging.INFO)


def exact_pairs(texts: pd.Series, **ngrams: Any) -> np.ndarray:
    """All pairs above cosine 0.5, by scikit-learn."""
    vectors = TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **ngrams).fit_transform(texts)
    transposed, blocks = vectors.T.tocsr(), []
    for start in range(0, len(texts), 1000):
        rows, columns = (vectors[start : start + 1000] @ transposed > 0.5).nonzero()
        blocks.append(np.stack([rows + start, columns], axis=1)[rows + start < columns])
    return np.concatenate(blocks)


def recall(data: Path, scratch: Path) -> Measures:
    for corpus, ngrams in (
        (Weibo21(path=data / "weibo21"), {"analyzer": "char", "ngram_range": (2, 3)}),
        (ISOT(path=data / "isot"), {"ngram_range": (1, 2)}),
    ):
        name, table = type(corpus).__name__, corpus.table
        one, other = exact_pairs(documents(table), **ngrams).T
        groups, parts = Links(table).groups()[0], table["part"].to_numpy()
        yield name, "pairs above 0.5", len(one)
        yield name, "share in one group", (groups[one] == groups[other]).mean()
        yield name, "share in one part", (parts[one] == parts[other]).mean()
        yield name, "largest group", np.bincount(groups).max()


def articles(data: Path, scratch: Path) -> Measures:
    """Articles of ISOT's length, drawn from its sentences. One in twenty rewrites the one before it."""
    sentences, random = _sentences(data), np.random.default_rng(0)
    drawn: list[np.ndarray] = []
    for row, size in enumerate(random.integers(5, 27, 45_000)):
        fresh = random.choice(sentences, size)
        drawn.append(np.append(drawn[-1][1:], fresh[0]) if row % 20 == 19 else fresh)
    texts = [" ".join(article) for article in drawn]
    path = _write(texts, scratch / "articles.csv")
    yield "45,000 articles", "words per article", np.mean([text.count(" ") + 1 for text in texts])
    for run in ("first run", "second run"):
        yield "45,000 articles", f"{run}, seconds", _in_fresh_process(_split, path)[0]
    yield "45,000 articles", "TfidfVectorizer, seconds", _in_fresh_process(_vectorize, path)[0]


def posts(data: Path, scratch: Path) -> Measures:
    """Posts of 10 to 40 words, spliced from runs of five words of ISOT. One in twenty is a repost."""
    words, random = " ".join(_sentences(data)).split(), np.random.default_rng(0)
    runs = np.array([" ".join(words[at : at + 5]) for at in range(0, len(words) - 5, 2)], dtype=object)
    for count in (100_000, 1_000_000):
        drawn = runs[random.integers(len(runs), size=(count, 8))]
        texts = [
            " ".join(post[:size]) for post, size in zip(drawn, random.integers(2, 9, count), strict=True)
        ]
        texts[::20] = [f"RT {text}" for text in texts[1::20]]
        seconds, gigabytes = _in_fresh_process(_split, _write(texts, scratch / "posts.csv"))
        yield f"{count:,} posts", "seconds", seconds
        yield f"{count:,} posts", "peak GB", gigabytes


def _sentences(data: Path) -> np.ndarray:
    sentences = ISOT(path=data / "isot").published()["text"].str.findall(r"\S[^.!?]{20,}[.!?]").explode()
    return np.array(sentences.dropna().unique(), dtype=object)


def _write(texts: list[str], path: Path) -> Path:
    labels = np.random.default_rng(0).choice(["fake", "real"], len(texts))
    pd.DataFrame({"text": texts, "label": labels}).to_csv(path, index=False)
    return path


def _split(path: Path) -> Callable[[], object]:
    few = pd.DataFrame({"text": [f"{time.time_ns()} {row}" for row in range(10, 40)], "label": [0, 1] * 15})
    type("WarmUp", (Corpus,), {"read": lambda _: few})().setup()
    return Files(path=path).setup


def _vectorize(path: Path) -> Callable[[], object]:
    texts = pd.read_csv(path)["text"].tolist()
    return lambda: TfidfVectorizer(ngram_range=(1, 2)).fit_transform(texts)


def _measure(prepare: Callable[[Path], Callable[[], object]], path: Path) -> tuple[float, float]:
    job, start = prepare(path), time.process_time()
    job()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.process_time() - start, peak / 1e9


def _in_fresh_process(prepare: Callable[[Path], Callable[[], object]], path: Path) -> tuple[float, float]:
    # A child that is spawned directly would inherit this process's peak memory on Linux.
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_measure, prepare, path).result()


def main(chosen: list[str]) -> None:
    parts = {part.__name__: part for part in (recall, articles, posts)}
    if not set(chosen) <= set(parts) or "FND_DATA" not in os.environ:
        sys.exit(__doc__)
    scratch = tempfile.TemporaryDirectory()
    os.environ["FND_CACHE"] = scratch.name  # so that a first run is one
    for name in chosen or parts:
        rows = [(name, *row) for row in parts[name](Path(os.environ["FND_DATA"]), Path(scratch.name))]
        results = pd.DataFrame(rows, columns=["part", "data", "measure", "value"]).round(4)
        print(results.to_string(index=False))
        if RESULTS.exists():
            results = pd.concat([pd.read_csv(RESULTS).query("part != @name"), results])
        RESULTS.parent.mkdir(exist_ok=True)
        results.to_csv(RESULTS, index=False)
    scratch.cleanup()


if __name__ == "__main__":
    main(sys.argv[1:])
