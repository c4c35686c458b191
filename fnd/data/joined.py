"""Several corpora as one."""

from typing import Any

import pandas as pd

from fnd.data.corpus import Corpus
from fnd.errors import FndError
from fnd.text import strings

SHARED_SETTINGS = (
    "split",
    "split_seed",
    "ratios",
    "folds",
    "fold",
    "hold_out",
    "drop_containing",
    "match_lengths",
    "max_rows",
    "only_sources",
    "only_domains",
    "shuffle_labels",
)


class Joined(Corpus):
    """Several corpora for one training. Repeats and near-duplicates are found across them.

    Args:
        corpora: The corpora to read. They are split as a whole, so the split's settings belong here.
    """

    def __init__(self, corpora: list[Corpus], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.corpora = list(corpora)
        if not self.corpora or self.path:
            raise FndError(
                "`Joined` takes a list of `corpora`, each with its own `path`, and no `path` itself."
            )
        plain = Corpus()
        for corpus in self.corpora:
            for name in SHARED_SETTINGS:
                if _setting(corpus, name) not in (_setting(plain, name), _setting(self, name)):
                    raise FndError(
                        f"Joined corpora are split as a whole, so `{name}` of {type(corpus).__name__} would "
                        "have no effect. Set it on `Joined` instead."
                    )

    def default_split(self) -> str:
        """`official` as soon as a user gave test files, which must never be trained on."""
        given = any(corpus.default_split() == "official" for corpus in self.corpora)
        return "official" if given else "grouped"

    def read(self) -> pd.DataFrame:
        tables = []
        for number, corpus in enumerate(self.corpora, 1):
            table, name = corpus.published(), f"{type(corpus).__name__} {number}"
            for reason, counts in corpus.dropped.items():
                self.note_dropped(reason, **counts)
            if "group" in table:  # thread 7 of one corpus is not thread 7 of another
                table["group"] = f"{name}: " + table["group"]
            tables.append(table.assign(**{"raw:corpus": name}))
        joined = pd.concat(tables, ignore_index=True)
        sources = strings(joined, "source")
        joined["source"] = sources.where(sources != "", joined["raw:corpus"])
        if "part" not in joined:
            return joined
        # A corpus with no published parts only adds to training, and must not bring the test rows with it.
        held_out = joined["key"].isin(joined["key"][joined["part"].isin(["val", "test"])])
        if (self.split or self.default_split()) == "official":
            joined = self._drop(joined, {"repeat of a held-out row": joined["part"].isna() & held_out})
        return joined.fillna({"part": "train"})


def _setting(corpus: Corpus, name: str) -> Any:
    value = getattr(corpus, name)
    return tuple(value) if isinstance(value, list) else value
