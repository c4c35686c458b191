"""Keeps the near-duplicate pairs of recent corpora, so that a second run need not search again."""

import logging
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from fnd import text
from fnd.data import ngrams, similar
from fnd.storage import atomic, cache_dir

log = logging.getLogger(__name__)

MAX_FILES = 100
MAX_BYTES = 500_000_000


def cached_pairs(texts: pd.Series, keys: np.ndarray, known: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """`similar_pairs` of texts whose hashes are `keys`."""
    # The name covers the code as well as the texts, so a change to either never meets an old answer.
    digest = blake2b(np.append(keys, known).tobytes(), digest_size=16)
    for module in (text, ngrams, similar):
        digest.update(Path(str(module.__file__)).read_bytes())
    name = f"{digest.hexdigest()}.npz"

    with suppress(
        OSError, ValueError, EOFError, KeyError, BadZipFile
    ):  # absent, or damaged: zip has checksums
        path = cache_dir("pairs") / name
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            path.touch()
            return stored["pairs"], stored["cosines"]

    if len(texts) > 20_000:
        log.info("Looking for near-duplicates among %s texts.", f"{len(texts):,}")
    pairs, cosines = similar.similar_pairs(texts, known)
    with suppress(OSError):  # a full or read-only cache costs only time
        path = cache_dir("pairs") / name
        with atomic(path) as scratch:
            np.savez(scratch, pairs=pairs, cosines=cosines)
        _trim(path.parent)
    return pairs, cosines


def _trim(folder: Path) -> None:
    """Delete the files used longest ago."""
    total = 0
    for rank, path in enumerate(sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime_ns)):
        total += path.stat().st_size
        if rank and (rank >= MAX_FILES or total > MAX_BYTES):
            path.unlink()
