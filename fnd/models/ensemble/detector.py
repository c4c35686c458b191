"""A detector over other detectors."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from lightning.pytorch.trainer.states import TrainerFn
from torch.utils.data import DataLoader

from fnd.data import Corpus
from fnd.errors import FndError
from fnd.features import DEFAULT_CLEANING
from fnd.models.batches import Batch
from fnd.models.calibration import Calibration
from fnd.models.checkpoint import class_path, find_class, plain
from fnd.models.cnn_bilstm import CNNBiLSTM
from fnd.models.detector import Detector
from fnd.models.ensemble.network import Members, Vote, best_shares
from fnd.models.ensemble.training import held_out_folds, known_rows, train
from fnd.models.estimator import Estimator
from fnd.models.tfidf_linear import TfidfLinear

log = logging.getLogger(__name__)

MOST_MEMBERS, MOST_FOLDS = 100, 20


class Ensemble(Estimator):
    """A weighted sum of other detectors' logits. Each is trained anew from its arguments.

    Args:
        members: The detectors. By default `TfidfLinear` and `CNNBiLSTM`.
        epochs: The most epochs of each member, in their order. By default each one's own. The trainer's
            `max_epochs` limits them all.
        folds: Choose the weights on out-of-fold predictions for the training rows too. Each member is then
            trained this many times more.
        refit: Once the weights, the calibration and the validation scores are known, train the members again
            on the training and validation rows together.
        monitor: The metric for a search. By default `val/accuracy`, unless one class is rare.
        threshold: The P(fake) from which a text is called fake. By default 0.5, unless one class is rare.
        ignore_words: Words or phrases that every member removes from each text.
    """

    network: Vote

    def __init__(
        self,
        members: Sequence[Detector] | None = None,
        epochs: Sequence[int | None] | None = None,
        folds: int | None = None,
        refit: bool = False,
        monitor: str | None = None,
        threshold: float | None = None,
        ignore_words: Sequence[str] = (),
    ) -> None:
        given = [TfidfLinear(), CNNBiLSTM()] if members is None else members
        if not 2 <= len(given) <= MOST_MEMBERS:
            raise FndError(f"An Ensemble has from 2 to {MOST_MEMBERS} `members`, not {len(given)}.")
        members = specs = list(map(_spec, given))  # type: ignore[assignment]  # what is saved
        super().__init__(
            monitor=monitor, threshold=threshold, cleaning=DEFAULT_CLEANING, ignore_words=ignore_words
        )
        self.record_arguments(members=specs)
        if epochs is not None and (len(epochs) != len(specs) or any(n is not None and n < 1 for n in epochs)):
            raise FndError(f"`epochs` takes a number from 1, or null, for each of the {len(specs)} members.")
        if folds is not None and not 2 <= folds <= MOST_FOLDS:
            raise FndError(f"`folds` must be from 2 to {MOST_FOLDS}, not {folds}.")
        self.folds, self.refit, self._ignore_words = folds, refit, list(ignore_words)
        self.members = [self._built(spec) for spec in specs]  # a list, since the network holds their weights
        limits = zip(epochs or [None] * len(specs), self.members, strict=True)
        self._epochs = [count or member.default_epochs for count, member in limits]
        self.default_epochs = max(self._epochs)
        self.extra_columns = list(dict.fromkeys(name for each in self.members for name in each.extra_columns))
        self._weights: list[float] = []

    @property
    def reads_images(self) -> bool:  # type: ignore[override]
        return any(member.reads_images for member in self.members)

    def settle(self, corpus: Corpus) -> dict[str, Any]:
        pairs = [(member.settle(corpus), _spec(member)) for member in self.members]
        if not any(settled for settled, _ in pairs):
            return {}
        return self.record_arguments(members=[spec for _, spec in pairs])

    def build_featurizer(self) -> Members:
        return Members(self.members)

    def build_network(self) -> Vote:
        return Vote(self.members)

    def share_work(self, datamodule: Corpus, once: Any) -> None:
        self.settle(datamodule)
        self.featurizer = self.build_featurizer()

    def precompute(self, rows: pd.DataFrame) -> None:
        for member in self.members:
            member.precompute(rows)

    def loader(self, rows: pd.DataFrame, train: bool = False) -> DataLoader:
        return super().loader(rows.head(1) if train else rows, train)  # the members are trained by then

    def rows_per_batch(self, rows: pd.DataFrame, train: bool) -> int:
        return min(member.rows_per_batch(rows, train) for member in self.members)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == TrainerFn.VALIDATING and self.data_record.get("refit"):
            raise FndError("With `refit` the members have learned the validation rows. Score the test split.")
        if stage != TrainerFn.FITTING:
            return
        table, limit = known_rows(self.corpus), self.trainer.max_epochs or -1
        val = table[table["part"] == "val"].reset_index(drop=True)
        folds = list(held_out_folds(table, self.folds, self.corpus.split_seed)) if self.folds else []
        held, columns, self._kept_epochs = [val, *(table[fold] for fold in folds)], [], []
        for number, wanted in enumerate(self._epochs):
            epochs = min(wanted, limit) if limit > 0 else wanted
            others = [
                self._trained(number, table[~fold], epochs)[0].raw_logits(table[fold]) for fold in folds
            ]
            self.members[number], kept = self._trained(number, table, epochs)
            columns.append(torch.cat([self.members[number].raw_logits(val), *others]))
            self._kept_epochs.append(kept)
        self._weigh(columns, pd.concat(held)["label"].to_numpy())
        self.network = self.build_network()

    def fit_network(self, batch: Batch) -> None:
        self.network.head.weight[0] = torch.tensor(self._weights)

    def on_fit_end(self) -> None:
        if self.refit and self.validates:
            log.info("Training the members again, on the training and validation rows.")
            table = known_rows(self.corpus).assign(part="train")
            for number, epochs in enumerate(self._kept_epochs):
                member = self._trained(number, table, epochs)[0].to(self.device)
                self.network.members[number] = self.members[number] = member
            self.data_record["refit"] = True

    def _weigh(self, columns: list[torch.Tensor], labels: np.ndarray) -> None:
        """Each member's logits are first brought to one scale, by the slope that would calibrate them."""
        lines = [Calibration.fit(each, torch.tensor(labels)) for each in columns]
        scaled = torch.stack([line(each) for line, each in zip(lines, columns, strict=True)], dim=1)
        shares = best_shares(scaled.numpy(), labels)
        self._weights = [share * line.slope for share, line in zip(shares, lines, strict=True)]
        named = zip(self.members, shares, strict=True)
        log.info("Weights: %s.", ", ".join(f"{type(each).__name__} {share:.2f}" for each, share in named))

    def _trained(self, number: int, table: pd.DataFrame, epochs: int) -> tuple[Detector, int]:
        """A member has the run's seed, as it would alone. Only its repeats get others."""
        specs = self.hparams["members"]
        member = self._built(specs[number])
        member._fixed_threshold |= "val" not in set(table["part"])  # it is never used, so none is needed
        log.info("Training member %d of %d: %s.", number + 1, len(specs), type(member).__name__)
        seed = (torch.initial_seed() + specs[:number].count(specs[number])) % 2**32
        return member, train(member, table, epochs, seed, self.trainer)

    def _built(self, spec: dict[str, Any]) -> Detector:
        arguments = dict(spec["init_args"])
        if self._ignore_words:
            words = [*arguments.get("ignore_words", ()), *self._ignore_words]
            arguments["ignore_words"] = list(dict.fromkeys(words))
        return find_class(spec["class_path"], Detector)(**arguments)


def _spec(member: Detector | dict[str, Any]) -> dict[str, Any]:
    """A member in plain values, as checkpoints and configs hold it."""
    if isinstance(member, Detector):
        return {"class_path": class_path(type(member)), "init_args": plain(member.hparams)}
    if not isinstance(member, dict) or member.keys() != {"class_path", "init_args"}:
        raise FndError(f"A member is a detector, such as TfidfLinear(), not {member!r}.")
    return member
