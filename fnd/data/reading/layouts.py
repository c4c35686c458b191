"""What the names of files and folders say: the class, and the part of the split."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from os.path import commonprefix

from fnd.data.reading import labels
from fnd.data.reading.sources import File

PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev", "development"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_FILLERS = {"news", "content", "articles", "posts", "texts", "data", "dataset", "set", *PARTS}


@dataclass
class Place:
    """A file with the class word and the part that its path shows."""

    file: File
    word: str | None = None
    part: str | None = None
    document: bool = False  # the whole file is one text


@lru_cache(maxsize=1024)
def _tokens(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=\d)(?=[A-Za-z])", " ", name)
    return re.sub(r"(?<=\bnon) |(?<=\bnot) ", "_", re.sub(r"[\W_]+", " ", spaced).lower()).split()


def _exact(name: str, words: Collection[str]) -> str | None:
    """The class word in a name that says nothing else, such as `fake` or `RealNewsContent`."""
    rest = " ".join(token for token in _tokens(name) if token not in _FILLERS)
    return next((word for word in map(labels.spelling, (name, rest)) if word in words), None)


def _among(name: str, words: Collection[str]) -> str | None:
    """The only class word in a longer name, such as `gossipcop_real`."""
    found = {word for token in _tokens(name) if (word := token.replace("_", " ")) in words}
    return found.pop() if len(found) == 1 else None


def place(files: Sequence[File], given: Collection[str] = ()) -> list[Place]:
    """Read classes and parts from the paths. `given` are the label values that the user listed."""
    words = {
        word for word in (*labels.WORDS, *labels.TRUE, *labels.FALSE, *given) if word and not word.isdigit()
    }
    # Numbers count only as the folders of text files, and only if the user's labels are numbers.
    numbers = {"0", "1", *given} - words if any(word.isdigit() for word in given) else set()
    paths = [(*file.path.absolute().parts[:-1], file.bare.stem) for file in files]
    shared = len(commonprefix(paths)) if len(files) > 1 else len(paths[0]) - 1  # noqa: RUF071
    places = []
    for file, path in zip(files, paths, strict=True):
        *folders, stem = path[min(shared, len(path) - 1) :]
        # A text file is often named after its headline, so there a folder counts for more.
        text = file.suffix == ".txt"
        order = [*reversed(folders), stem] if text else [stem, *reversed(folders)]
        groups = [order[:-1], order[-1:]] if text else [order]
        found = (find(name, words) for group in groups for find in (_exact, _among) for name in group)
        numbered = (name for name in folders if text and name in numbers)
        word = next(filter(None, chain(found, numbered)), None)
        parts = [
            PARTS[token]
            for name in order[: -1 if text else None]
            for token in _tokens(name)
            if token in PARTS
        ]
        lines = not folders and (_exact(stem, words) is not None or stem.lower() in PARTS)
        if text and lines:
            parts = [PARTS[token] for token in _tokens(stem) if token in PARTS]
        places.append(Place(file, word, parts[0] if parts else None, text and not file.named and not lines))

    # `fake_news.csv` is the name of a topic. A class needs another beside it, or a name to itself.
    if len({place.word for place in places} - {None}) < 2:
        parent = labels.spelling(paths[0][shared - 1])
        for entry, path in zip(places, paths, strict=True):
            own = [labels.spelling(name) for name in (path[shared:-1] if entry.document else path[shared:])]
            alone = [parent] if entry.document else []
            entry.word = next((word for word in own + alone if word in words and " " not in word), None)
    parts_found = {place.part for place in places} - {None}
    if "train" not in parts_found or len(parts_found) < 2:
        for entry in places:
            entry.part = None
    return places
