"""The DataModule that every corpus extends."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightning.pytorch import LightningDataModule

from fnd.data import table as tables
from fnd.data.extra import with_columns
from fnd.data.splits import RATIOS, Splitter
from fnd.data.table import COLUMNS, PARTS, by_class, tally
from fnd.errors import FndError, unknown

log = logging.getLogger(__name__)


class Corpus(LightningDataModule):
    """Labelled texts, rid of unusable rows and split. A subclass implements `read`.

    Args:
        path: Where the corpus is.
        split: `grouped` (the default: near-duplicates stay on one side), `random`, `official`,
            `chronological`, `source` or `domain`.
        split_seed: Picks the split. It is independent of the training seed.
        ratios: Relative sizes of train, validation and test.
        folds: Number of cross-validation folds. With `chronological` they move forward in time.
        fold: The fold to test on, counted from 0.
        hold_out: With a `source` or `domain` split, the names to test on. By default the seed picks them.
        drop_containing: Drop the rows that hold any of these phrases, such as a site's error page.
        match_lengths: Drop rows until fake and real texts are equally many at every length.
        fit_on_validation: Train on the validation rows too, and validate on nothing.
        max_rows: Keep only this many rows, with the classes in proportion, for a quick run.
        only_sources: Keep only the rows of these sources.
        only_domains: Keep only the rows of these domains.
        shuffle_labels: Shuffle the labels within each part, as a control: any detector must score at chance.
    """

    def __init__(
        self,
        path: str | Path | None = None,
        split: str | None = None,
        split_seed: int = 0,
        ratios: Sequence[float] = RATIOS,
        folds: int | None = None,
        fold: int = 0,
        hold_out: str | list[str] | None = None,
        drop_containing: str | list[str] | None = None,
        match_lengths: bool = False,
        fit_on_validation: bool = False,
        max_rows: int | None = None,
        only_sources: str | list[str] | None = None,
        only_domains: str | list[str] | None = None,
        shuffle_labels: bool | None = None,
    ) -> None:
        super().__init__()
        self.path = None if path is None else Path(path).expanduser()
        self.split = split
        self.split_seed = split_seed
        self.ratios = ratios
        self.folds = folds
        self.fold = fold
        self.hold_out = _listed(hold_out)
        self.drop_containing = _listed(drop_containing)
        self.match_lengths = match_lengths
        self.fit_on_validation = fit_on_validation
        if max_rows is not None and max_rows < 2:
            raise FndError(f"`max_rows` must be 2 or more, not {max_rows}. Leave it out to keep all rows.")
        self.max_rows = max_rows
        self.only_sources, self.only_domains = _listed(only_sources), _listed(only_domains)
        self.shuffle_labels = bool(shuffle_labels)
        self.dropped: dict[str, dict[str, int]] = {}
        self._table: pd.DataFrame | None = None
        self._record: dict[str, Any] = {}

    def read(self) -> pd.DataFrame:
        """All published rows: `text`, `label` (1 = fake), and any optional or `raw:` columns."""
        raise FndError(
            f"{type(self).__name__} reads nothing. Name a corpus, as in --data Files, or implement `read`."
        )

    def default_split(self) -> str:
        return "grouped"

    def note_dropped(self, reason: str, fake: int = 0, real: int = 0, unlabelled: int = 0) -> None:
        """Count rows that are left out."""
        if fake or real or unlabelled:
            counts = self.dropped.setdefault(reason, {"fake": 0, "real": 0})
            counts["fake"] += int(fake)
            counts["real"] += int(real)
            if unlabelled:
                counts["unlabelled"] = counts.get("unlabelled", 0) + int(unlabelled)

    def published(self) -> pd.DataFrame:
        """Read the corpus into the common table, with nothing dropped yet."""
        self.dropped = {}
        return tables.normalise(self.read())

    def setup(self, stage: str | None = None) -> None:
        if self._table is None:
            self.divide(self.published())

    def divide(self, table: pd.DataFrame) -> None:
        """Drop the unusable rows of the published table and split the others."""
        kind = self.split or self.default_split()
        splitter = Splitter(kind, self.split_seed, tuple(self.ratios), self.folds, self.fold, self.hold_out)
        published = by_class(table["label"])
        flaws = tables.flaws(table)
        kept = {}
        if kind == "official":  # so that scores compare with published ones
            kept = {reason: by_class(table["label"][mask]) for reason, mask in flaws.items() if mask.any()}
        else:
            table = self._drop(table, flaws)
        table = self._wanted(table)
        table = self._thinned(self._drop(table, splitter.unplaceable(table)))
        self._require_both_classes(table)

        table = table.assign(part=splitter.parts(table))
        if self.shuffle_labels:
            table["label"] = tables.shuffled_labels(table, [self.split_seed, self.fold])
            log.warning("The labels are shuffled. This is a control, and no detector for real use.")
        self._table = table = self._drop(table, {"after this fold": table["part"] == ""})
        self._record = {
            "published": published,
            "dropped": deepcopy(self.dropped),
            "kept": kept,
            "rows": {part: by_class(table["label"][table["part"] == part]) for part in PARTS},
            **splitter.settings(table),
            "fingerprint": tables.fingerprint(table),
        }
        log.info("%s, %s split: %s.", type(self).__name__, kind, _describe(self._record["rows"]))
        if self.dropped:
            log.info("Dropped: %s.", _describe(self.dropped))
        if kept:
            log.info("Kept as published: %s.", _describe(kept))

    def usable(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows of the published table that the settings keep, with no split: a test set as a whole."""
        return self._thinned(self._wanted(self._drop(table, tables.flaws(table))))

    def _wanted(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.drop_containing:
            table = self._drop(table, {"drop_containing": tables.containing(table, self.drop_containing)})
        for column, names in (("source", self.only_sources), ("domain", self.only_domains)):
            if names:
                table = self._drop(table, {f"only_{column}s": ~tables.named(table, column, names)})
        return table

    def _thinned(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.match_lengths:
            table = self._drop(table, {"match_lengths": tables.unmatched_lengths(table)})
        if self.max_rows:
            table = self._drop(table, {"max_rows": tables.beyond(table, self.max_rows)})
        return table

    def _drop(self, table: pd.DataFrame, masks: dict[str, pd.Series]) -> pd.DataFrame:
        unwanted = np.zeros(len(table), bool)
        for reason, mask in masks.items():
            self.note_dropped(reason, **by_class(table["label"][mask]))
            unwanted |= mask.to_numpy()
        return table[~unwanted].reset_index(drop=True) if unwanted.any() else table

    def _require_both_classes(self, table: pd.DataFrame) -> None:
        if table["label"].nunique() < 2:
            lost = f" Dropped: {_describe(self.dropped)}." if self.dropped else ""
            raise FndError(
                f"{'Only one class' if len(table) else 'No usable rows'}: the data has "
                f"{tally(table['label'])}, and a detector needs both.{lost} Check the label and text "
                "columns, or add the missing class from another corpus with `Joined`."
            )

    @property
    def table(self) -> pd.DataFrame:
        """The usable rows with their `part`."""
        self.setup()
        assert self._table is not None
        return self._table

    def rows(self, part: str, extra: Sequence[str] = ()) -> pd.DataFrame:
        """The rows of "train", "val" or "test": the common columns, and those named in `extra`."""
        if part not in PARTS:
            raise unknown("part", part, PARTS)
        if "label" in extra:
            raise FndError("The label is what a detector predicts. Take it out of `extra_columns`.")
        table = self.table
        parts = table["part"].replace("val", "train") if self.fit_on_validation else table["part"]
        columns = dict.fromkeys([*(name for name in COLUMNS if name in table), *extra])
        return with_columns(table[parts == part], extra)[list(columns)].reset_index(drop=True)

    def record(self) -> dict[str, Any]:
        """What was read, dropped and split, and a fingerprint of the result, as plain JSON."""
        self.setup()
        return deepcopy(self._record)

    def leaked(self) -> np.ndarray:
        """For each test row, whether it has a repeat or near-duplicate in train or validation."""
        from fnd.data.grouping import Links

        test = (self.table["part"] == "test").to_numpy()
        return Links(self.table).reach(~test)[test]

    def without_test(self) -> "Corpus":
        """A picklable copy that holds the train and validation rows alone, for the trials of a search."""
        copy = _WithoutTest(fit_on_validation=self.fit_on_validation)
        copy._table = self.table[self.table["part"] != "test"].reset_index(drop=True)
        copy._record = self.record()
        return copy

    def _loader(self, part: str) -> Any:
        if self.trainer is None:
            raise FndError(
                f"Batches are made by a detector. Use a Trainer, or `rows({part!r})` for the table."
            )
        detector: Any = self.trainer.lightning_module
        rows = self.rows(part, extra=detector.extra_columns if part == "test" else detector.training_columns)
        if rows.empty and part == "test":
            raise FndError(
                "This split has no test rows. Give a labelled test file, or a test share in `ratios`."
            )
        return detector.loader(rows, train=part == "train") if len(rows) else []

    def train_dataloader(self) -> Any:
        return self._loader("train")

    def val_dataloader(self) -> Any:
        return self._loader("val")

    def test_dataloader(self) -> Any:
        return self._loader("test")

    def predict_dataloader(self) -> Any:
        return self._loader("test")


class _WithoutTest(Corpus):
    def rows(self, part: str, extra: Sequence[str] = ()) -> pd.DataFrame:
        if part == "test":
            raise FndError("The trials of a search cannot read the test split.")
        return super().rows(part, extra)

    def leaked(self) -> np.ndarray:
        raise FndError("The trials of a search cannot read the test split.")


def _listed(names: str | Sequence[str] | None) -> list[str]:
    """One name or several as a list. A blank one is left out, since it would match every row."""
    return [str(name) for name in ([names] if isinstance(names, str) else names or ()) if str(name).strip()]


def _describe(counts: dict[str, dict[str, int]]) -> str:
    return "; ".join(
        f"{name} " + ", ".join(f"{count:,} {label}" for label, count in classes.items())
        for name, classes in counts.items()
    )
