"""Starting vectors for a vocabulary: Word2Vec on the training texts, a file, or an encoder's table."""

import gzip
import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from fnd.errors import FndError
from fnd.features.hub import Backbone

log = logging.getLogger(__name__)

# Root mean squares of the starting values. Small ones let a few updates outweigh a weak start, and a file's
# vectors are the better start. All three were chosen on validation rows of Weibo21 and PolitiFact.
TRAINED_SCALE, FILE_SCALE = 0.02, 0.1
DIRECTIONS = 50
HUB = "hub:"  # before the name or folder of an encoder, in place of a file


def train_word2vec(
    texts: Sequence[list[str]], words: list[str], size: int, epochs: int, seed: int, directions: int
) -> np.ndarray:
    """One vector per word."""
    from gensim.models import Word2Vec

    known = set(words)
    texts = [[word for word in text if word in known] for text in texts]
    # With more than one worker the result depends on thread timing.
    model = Word2Vec(texts, vector_size=size, epochs=epochs, min_count=1, workers=1, seed=seed % 2**32)
    return _whitened(model.wv[words], directions) * np.float32(TRAINED_SCALE)


def find_vectors(path: str) -> Path | Backbone:
    if str(path).startswith(HUB):
        return Backbone.find(path.removeprefix(HUB))
    file = Path(path).expanduser()
    if not file.is_file():
        raise FndError(
            f"The vector file {file} does not exist. Leave `vectors` out to train Word2Vec instead."
        )
    return file


def read_vectors(
    path: str, words: list[str], seed: int, forms: Sequence[Collection[str]] | None = None
) -> np.ndarray:
    """The file's vector for each word, or the mean over its `forms`, centred and scaled. A word that the
    file lacks starts at random."""
    file, forms = find_vectors(path), forms or [[word] for word in words]
    wanted = set().union(*forms)
    found = _read_encoder(file, sorted(wanted)) if isinstance(file, Backbone) else _read_file(file, wanted)
    # Cleaning lowers the case. Files list frequent words first, so the first spelling stands for the others.
    spellings = {word.lower(): vector for word, vector in reversed(found.items())} | found
    listed = [[spellings[form] for form in sorted(each) if form in spellings] for each in forms]
    hits = [row for row, each in enumerate(listed) if each]
    if len(hits) < max(2, len(words) // 100):
        raise FndError(
            f"{path} has only {len(hits)} of the corpus's {len(words):,} words. Give vectors in the corpus's "
            "language, or leave `vectors` out to train Word2Vec."
        )
    log.info("%s has %d of the %d words.", file.name, len(hits), len(words))
    known = np.stack([np.mean(listed[row], axis=0) for row in hits])
    if not np.isfinite(known).all():
        raise FndError(f"{path} holds values that are not finite numbers. Fetch it again.")
    vectors = np.random.default_rng(seed).standard_normal((len(words), known.shape[1]), dtype=np.float32) / 2
    known -= known.mean(axis=0)
    vectors[hits] = known / (known.std() or 1)
    return vectors * np.float32(FILE_SCALE)


def _read_encoder(backbone: Backbone, words: list[str]) -> dict[str, np.ndarray]:
    """The mean of each word's pieces in the embedding table. The space marks the start of a word."""
    tokenizer, table = backbone.tokenizer(), backbone.model().get_input_embeddings().weight.detach().numpy()
    pieces = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    return {
        word: table[ids].mean(axis=0)
        for word, ids in zip(words, pieces, strict=True)
        if ids and tokenizer.unk_token_id not in ids
    }


def _read_file(file: Path, wanted: set[str]) -> dict[str, np.ndarray]:
    try:
        return _read_binary(file) if ".bin" in file.suffixes else _read_text(file, wanted)
    except (ValueError, EOFError, OSError, MemoryError) as error:
        raise FndError(
            f"{file} is not a whole GloVe or word2vec file ({error}). A text file has a word and its "
            "numbers on each line, in UTF-8; a binary word2vec file must be named .bin."
        ) from error


def _read_binary(file: Path) -> dict[str, np.ndarray]:
    from gensim.models import KeyedVectors

    table = KeyedVectors.load_word2vec_format(str(file.resolve()), binary=True, unicode_errors="replace")
    return dict(zip(table.index_to_key, table.vectors, strict=True))


def _read_text(file: Path, wanted: set[str]) -> dict[str, np.ndarray]:
    """Parses the wanted words only. gensim parses all, and stops at GloVe's words with spaces in them."""
    found: dict[str, np.ndarray] = {}
    size = promised = count = 0
    with (gzip.open if file.suffix == ".gz" else open)(
        file, "rt", encoding="utf-8-sig", newline="\n"
    ) as lines:
        for number, line in enumerate(map(str.rstrip, lines), start=1):
            if not line:
                continue
            if not size:
                first = line.split(" ")
                if len(first) == 2 and all(map(str.isdigit, first)):  # word2vec's header; GloVe has none
                    promised, size = map(int, first)
                    continue
                size = len(first) - 1
            if not 0 < size <= line.count(" "):
                raise ValueError(f"line {number} has too few numbers")
            count += 1
            start = line[: line.index(" ")]
            if start in wanted or start.lower() in wanted:
                word, *numbers = line.rsplit(" ", size)
                found.setdefault(word, np.array(numbers, dtype=np.float32))
    if count < promised:
        raise ValueError(f"it ends after {count:,} of the {promised:,} words that its first line announces")
    return found


def _whitened(vectors: np.ndarray, count: int) -> np.ndarray:
    """Give the leading directions equal weight, and each word a root mean square of 1.

    On a small corpus nearly all of Word2Vec's variance lies along one direction, word frequency, and a
    network that starts from there hardly learns.
    """
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    variances, directions = np.linalg.eigh(centred.T @ centred)
    kept = np.flatnonzero(variances > 1e-12 * variances[-1])[-count:]
    white = (centred @ directions[:, kept] / np.sqrt(variances[kept])) @ directions[:, kept].T
    return (white / np.sqrt(np.mean(white**2, axis=1, keepdims=True) + 1e-30)).astype(np.float32)
