"""Which rows are for training, validation and test."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fnd.data.table import PARTS, by_class, tally
from fnd.errors import FndError, unknown

log = logging.getLogger(__name__)

SPLITS = ("grouped", "random", "official", "chronological", "source", "domain")
NEEDS = {"official": "part", "chronological": "date", "source": "source", "domain": "domain"}
RATIOS = (0.7, 0.1, 0.2)
TRAIN, VAL, TEST = range(3)


@dataclass(frozen=True)
class Splitter:
    """One way to split a table whose rows are in the order that `normalise` gives."""

    kind: str
    seed: int = 0
    ratios: tuple[float, ...] = RATIOS
    folds: int | None = None
    fold: int = 0
    hold_out: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.kind not in SPLITS:
            raise unknown("split", self.kind, SPLITS)
        if (
            len(self.ratios) != 3
            or not all(0 <= ratio < np.inf for ratio in self.ratios)
            or not self.ratios[0]
        ):
            raise FndError(
                "`ratios` takes three sizes, for train (above 0), validation and test, such as [8, 1, 1]; "
                f"got {list(self.ratios)}."
            )
        if self.folds is None and self.fold:
            raise FndError(f"`fold` is {self.fold}, but `folds` is not set. Set it to the number of folds.")
        if self.folds is not None and not (self.folds >= 2 and 0 <= self.fold < self.folds):
            raise FndError(
                f"`folds` must be 2 or more and `fold` from 0 to folds - 1; got {self.folds} and {self.fold}."
            )
        if self.folds and (self.kind == "official" or self.hold_out):
            raise FndError("An `official` split or `hold_out` fixes the test rows. Remove it, or `folds`.")
        if self.hold_out and self.kind not in ("source", "domain"):
            raise FndError("`hold_out` names sources or domains. Set `split` to `source` or `domain`.")

    @property
    def shares(self) -> np.ndarray:
        # Rounded, so that [7, 1, 2] and [0.7, 0.1, 0.2] break ties alike.
        return np.round(np.array(self.ratios) / sum(self.ratios), 9)

    def settings(self, table: pd.DataFrame) -> dict[str, Any]:
        """The split as a run records it."""
        settings = {"split": self.kind, "split_seed": self.seed, "ratios": self.shares.tolist()}
        if self.folds:
            settings |= {"folds": self.folds, "fold": self.fold}
        if self.kind in ("source", "domain"):
            settings["held_out"] = sorted(self._names(table)[table["part"] == "test"].unique())
        return settings

    def unplaceable(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        """Mask of the rows that lack what this split goes by."""
        column = NEEDS.get(self.kind)
        if column is None or table.empty:
            return {}
        if column not in table or table[column].isna().all():
            need, fix = f"a {column} per row", f"set `{column}_column`"
            if column == "part":
                need, fix = "published parts", "give train and test files"
            raise FndError(
                f"The {self.kind} split needs {need}, which this data lacks. Use `split: grouped`, or with "
                f"`Files` {fix}."
            )
        return {f"no {column}": table[column].isna()}

    def parts(self, table: pd.DataFrame) -> np.ndarray:
        """The part of each row; "" for rows later than a forward-in-time fold."""
        if self.kind == "official":
            codes = self._official(table)
        elif self.kind == "chronological":
            codes = self._chronological(table)
        elif self.kind in ("source", "domain"):
            codes = self._by_name(table)
        else:
            codes = self._stratified(table)
        return np.array([*PARTS, ""], dtype=object)[codes]

    def _stratified(self, table: pd.DataFrame) -> np.ndarray:
        if not self.folds:
            return self._deal(table, self.shares)
        test = self._deal(table, np.full(self.folds, 1 / self.folds)) == self.fold
        return self._with_validation(table, np.where(test, TEST, TRAIN))

    def _official(self, table: pd.DataFrame) -> np.ndarray:
        codes = pd.Index(PARTS).get_indexer(table["part"])
        if (labels := table["label"][codes == TRAIN]).nunique() < 2:
            raise FndError(
                f"The official training part has {tally(labels)}, and a detector needs both. Add the "
                "training file, or use `split: grouped` to split the rows at hand."
            )
        return codes if VAL in codes else self._with_validation(table, codes)

    def _chronological(self, table: pd.DataFrame) -> np.ndarray:
        train, val, test = self.shares
        ends = np.cumsum(self.shares)
        if self.folds:  # folds + 1 periods; each fold tests on one and learns from all before it
            past = (self.fold + 1) / (self.folds + 1)
            ends = np.array([past * train / (train + val), past, (self.fold + 2) / (self.folds + 1)])
        # Rows of one date stay together, on the side where the middle of them falls.
        codes = np.searchsorted(ends, (table["date"].rank().to_numpy() - 0.5) / len(table))
        one_sided = bool(val) and table["label"][codes == VAL].nunique() < 2
        if one_sided:
            codes[codes == VAL] = TRAIN
        for code in (TRAIN, TEST) if test or self.folds else (TRAIN,):
            if (labels := table["label"][codes == code]).nunique() < 2:
                spans = table.groupby("label")["date"].agg(lambda d: f"{d.min().date()} to {d.max().date()}")
                raise FndError(
                    f"By date, the {PARTS[code]} part gets {tally(labels)}, and it needs both. Fake rows run "
                    f"from {spans[1]}, real ones from {spans[0]}. Change `ratios` or `folds`, or use "
                    "`split: grouped`."
                )
        if one_sided:
            log.warning("The validation period lacks a class, so validation is drawn from all earlier rows.")
        return self._with_validation(table, codes) if one_sided else codes

    def _names(self, table: pd.DataFrame) -> pd.Series:
        return table[self.kind].str.lower()

    def _by_name(self, table: pd.DataFrame) -> np.ndarray:
        from fnd.data.dealing import deal

        groups, names = pd.factorize(self._names(table), sort=True)
        labels = table["label"].to_numpy()
        if self.hold_out:
            chosen = names.get_indexer([name.strip().lower() for name in self.hold_out])
            if (chosen < 0).any():
                raise unknown(self.kind, self.hold_out[chosen.argmin()], names)
            test = np.isin(groups, chosen)
        else:
            held = self.shares[TEST]
            shares = np.full(self.folds, 1 / self.folds) if self.folds else np.array([held, 1 - held])
            dealt = deal(groups, labels, shares, self.seed, few=True)
            if dealt is None:
                real, fake = (len(np.unique(groups[labels == label])) for label in (0, 1))
                raise FndError(
                    f"Too few {self.kind}s to make {len(shares)} parts that each have both classes: fake "
                    f"rows come from {fake} and real rows from {real}. Use "
                    f"{'fewer `folds` or ' * bool(self.folds)}`split: grouped`."
                )
            test = dealt == self.fold
        if len(np.unique(labels[~test])) < 2:
            raise FndError(
                f"`hold_out` leaves training without one of the classes. Hold out fewer {self.kind}s."
            )

        # Validation on unseen names resembles the test, but only where there are names enough to spare some.
        codes, shares = np.where(test, TEST, TRAIN), self.shares[:2] / self.shares[:2].sum()
        dealt = deal(groups[~test], labels[~test], shares, self.seed, few=True)
        if dealt is None or not shares[VAL] / 2 <= (dealt == VAL).mean() <= shares[VAL] * 2:
            return self._with_validation(table, codes)
        codes[~test] = dealt
        return codes

    def _with_validation(self, table: pd.DataFrame, codes: np.ndarray) -> np.ndarray:
        """Cut validation from the training rows."""
        train = codes == TRAIN
        codes[train] = self._deal(table, self.shares[:2] / self.shares[:2].sum(), train)
        return codes

    def _deal(self, table: pd.DataFrame, shares: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """Deal the rows marked `among` into parts, keeping groups whole unless the split is `random`."""
        from fnd.data.dealing import deal
        from fnd.data.grouping import Links

        labels = table["label"].to_numpy()[slice(None) if among is None else among]
        wanted = shares[shares > 0]
        if len(wanted) == 1:
            return np.full(len(labels), shares.argmax())
        if min(by_class(labels).values()) < len(wanted):
            raise FndError(
                f"Too few rows: {tally(labels)} cannot fill {len(wanted)} parts with both classes. "
                f"Add rows{', or use fewer `folds`' * bool(self.folds)}."
            )
        links = None if self.kind == "random" else Links(table)
        # A group stays whole if it fits the largest part. Smaller ones are cut only if nothing else works.
        for limit in (max(shares.max(), 0.3), 0.15, 0):
            groups, cut = (
                links.groups(among, limit, wanted.min() / 2) if links else (np.arange(len(labels)), 0)
            )
            if (dealt := deal(groups, labels, shares, self.seed)) is not None:
                break
        else:
            raise FndError(
                f"Too few groups: rows that share a text or a `group` stay together, and these cannot fill "
                f"{len(wanted)} parts with both classes. Use a finer `group_column`, or `split: random`."
            )
        if cut:
            log.warning(
                "Near-duplicates chain into a group too large to keep on one side, so %s of its weakest "
                "links were cut. `test` also reports the score without the rows that leak.",
                f"{cut:,}",
            )
        if (np.bincount(dealt, minlength=len(shares)) < shares * len(dealt) / 2 - 1).any():
            log.warning(
                "The parts are far from `ratios`, because the largest group holds %.0f%% of the rows.",
                100 * np.bincount(groups).max() / len(groups),
            )
        return dealt
