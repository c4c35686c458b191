"""What every detector must do, as a check that users can run on their own."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast
from unittest.mock import patch

import numpy as np
import pandas as pd
from lightning.pytorch import Trainer, seed_everything
from lightning.pytorch.utilities.seed import isolate_rng

from fnd.data import Files
from fnd.errors import FndError
from fnd.models import Detector
from fnd.models.arguments import argument_names
from fnd.models.checkpoint import class_path, plain
from fnd.optim.plan import Once
from fnd.optim.space import Choice, Space
from fnd.optim.trial import quiet
from fnd.runs import RunFolder, fit
from fnd.runs.config import RunConfig

_WORDS = (
    "council budget minister report quarter committee survey court",
    "miracle secret shocking hoax aliens exposed banned cure",
)
_NEUTRAL = "city water people school"
ODD_TEXTS = {
    "an empty text": "",
    "a text of one character": "x",
    "a text of emoji only": "😀🎉😀",
    "a text of unknown words": "zzyzx qwfp жщъ",
    "a very long text": "secret budget of the city. " * 4000,
}
LEARNED = 0.9  # accuracy on the training rows
TOLERANCE = 1e-4  # in P(fake); float32 sums differ a little with the shape of a batch
MAX_CORNERS = 256
TRAINING_ONLY = ("lr", "weight_decay", "batch_size", "patience")


def tiny_rows(extra_columns: Sequence[str] = ()) -> pd.DataFrame:
    """The check's 48 made-up rows: `text`, `label` (1 = fake), and a number in each extra column."""
    random, labels = np.random.default_rng(0), np.arange(48) % 2
    texts = [
        " ".join([*random.choice(_WORDS[label].split(), random.integers(4, 12)), neutral])
        for label, neutral in zip(labels, cycle(_NEUTRAL.split()), strict=False)
    ]
    extra = {name: random.integers(1, 10, len(labels)) for name in extra_columns}
    return pd.DataFrame(extra | {"text": texts, "label": labels})


def check_detector(
    cls: type[Detector], /, *, rows: pd.DataFrame | None = None, max_epochs: int = 10, **arguments: Any
) -> None:
    """Raise AssertionError, naming each broken promise, unless the detector is fit for every command.

    Args:
        cls: A subclass of `Detector`, defined at the top level of its file.
        rows: A few dozen rows to train on, with `text`, `label` (1 = fake) and any `extra_columns`.
            By default `tiny_rows`.
        max_epochs: Epochs in which it must learn them.
        arguments: For its constructor, such as small sizes. `batch_size` is 8 unless given.
    """
    if not (isinstance(cls, type) and issubclass(cls, Detector)):
        raise FndError("`check_detector` takes a subclass of Detector, as in check_detector(Mine, width=8).")
    if "batch_size" in argument_names(cast(type, cls)):
        arguments.setdefault("batch_size", 8)
    with TemporaryDirectory() as folder, quiet(), isolate_rng(), patch.dict(os.environ):
        check = _Check(cls, arguments, max_epochs, Path(folder))
        with check.promise("build and train"):
            check.train(rows)
        if not check.broken:
            check.everything_else()
    if check.broken:
        lines = "".join(f"\n- It must {promise}: {_told(error)}" for promise, error in check.broken)
        raise AssertionError(f"{cls.__name__} fails the check.{lines}") from check.broken[0][1]


class _Check:
    def __init__(self, cls: type[Detector], arguments: dict[str, Any], max_epochs: int, folder: Path) -> None:
        self.cls, self.arguments, self.folder = cls, arguments, folder
        self.trainer: dict[str, Any] = {"max_epochs": max_epochs, "accelerator": "cpu"}
        self.trainer |= {"logger": False, "enable_progress_bar": False}
        self.data: dict[str, Any] = {"path": str(folder / "rows.csv"), "split": "official"}
        self.data |= {"label_column": "label", "fake_label": 1}
        self.broken: list[tuple[str, Exception]] = []

    @contextmanager
    def promise(self, promise: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.broken.append((promise, error))

    def train(self, rows: pd.DataFrame | None) -> None:
        seed_everything(0, verbose=False)
        self.detector = self.cls(**self.arguments)
        rows = tiny_rows(self.detector.extra_columns) if rows is None else rows
        parts = [rows.assign(split="train"), rows.iloc[::3].assign(split="val")]
        pd.concat(parts).to_csv(self.data["path"], index=False)
        self.corpus = Files(**self.data)
        Trainer(
            **self.trainer, enable_checkpointing=False, enable_model_summary=False, num_sanity_val_steps=0
        ).fit(self.detector, datamodule=self.corpus)
        self.rows = self.corpus.rows("train", self.detector.extra_columns)

    def everything_else(self) -> None:
        detector, unlabelled = self.detector, self.rows.drop(columns="label")
        with self.promise("learn a tiny set"):
            accuracy = np.mean((detector.predict(unlabelled) >= detector.threshold) == self.rows["label"])
            _require(accuracy >= LEARNED, f"it gets {accuracy:.0%} right. Is `lr` or `max_epochs` too low?")
        samples = [unlabelled.iloc[[row]] for row in range(0, len(unlabelled), -(-len(unlabelled) // 4))]
        for kind, text in ODD_TEXTS.items():
            with self.promise(f"give a finite score to {kind}"):
                odd = samples[0].assign(title="", text=text)
                _require(detector.logits(odd).isfinite().all(), "the logit is NaN or infinite.")
                samples.append(odd)
        together = pd.concat(samples, ignore_index=True)
        with self.promise("give the same score alone and in a padded batch"):
            alone = np.concatenate([detector.predict(sample) for sample in samples])
            _require_same(alone, detector.predict(together), "Mask the padding, and use no batch statistic.")
        with self.promise("give the same score after saving and loading"):
            detector.save(self.folder / "saved.ckpt")
            loaded = self.cls.load_from_checkpoint(self.folder / "saved.ckpt")
            hint = "Keep all that it learns in parameters, buffers or the featurizer's `state_dict`."
            _require_same(loaded.predict(together), detector.predict(together), hint)
        with self.promise("run again from its saved config"):
            again = self.cls.load_from_checkpoint(self.run_saved_config().best)
            hint = "Draw random numbers only from generators that the seed sets."
            _require_same(again.predict(together), detector.predict(together), hint)
        with self.promise("build at every corner of its search space"):
            self.build_corners(together.iloc[:2])

    def run_saved_config(self) -> RunFolder:
        _require("<locals>" not in self.cls.__qualname__, "define the class at the top level of its file.")
        config = RunConfig(
            {
                "model": {"class_path": class_path(self.cls), "init_args": plain(self.arguments)},
                "data": {"class_path": "fnd.data.Files", "init_args": self.data},
                "trainer": self.trainer,
            }
        )
        saved = RunFolder(self.folder)
        saved.write_config(config.settings)
        return fit([f"--config={saved.config}", f"--run_dir={self.folder / 'again'}"])

    def build_corners(self, rows: pd.DataFrame) -> None:
        space, once = self.detector.search_space, Once(seed=0)
        for corner in _corners(Space(space)) if space else ():
            try:
                detector = self.cls(**self.arguments | corner)
                detector.share_work(self.corpus, once)
                detector.configure_model()
                _require(detector.logits(rows).isfinite().all(), "a logit is NaN or infinite.")
            except Exception as error:
                raise AssertionError(f"with {corner}, {_told(error)}") from error


def _corners(space: Space) -> Iterator[dict[str, Any]]:
    """Every combination of the arguments' ends, or a sample of them, and each choice between the ends.

    What only steers training cannot clash with a size, so it takes its ends in turn and doubles no work.
    """
    ends = [space.decode([end] * len(space)) for end in (0, 1)]
    names = [name for name in space.dimensions if name not in TRAINING_ONLY]
    sides: Any = product((0, 1), repeat=len(names))
    if 2 ** len(names) > MAX_CORNERS:
        sides = np.random.default_rng(0).integers(2, size=(MAX_CORNERS, len(names)))
    yield from ends
    for base, side in zip(cycle(ends), sides):
        if (
            corner := base | {name: ends[end][name] for name, end in zip(names, side, strict=True)}
        ) not in ends:
            yield corner
    for name in names:
        if isinstance(dimension := space.dimensions[name], Choice):
            yield from (ends[0] | {name: option} for option in dimension.options[1:-1])


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)  # a plain assert would vanish under python -O


def _require_same(these: np.ndarray, those: np.ndarray, hint: str) -> None:
    gap = np.abs(these - those).max()
    _require(gap <= TOLERANCE, f"P(fake) differs by up to {gap:.2g}. {hint}")


def _told(error: Exception) -> str:
    return str(error) if isinstance(error, AssertionError | FndError) else f"{type(error).__name__}: {error}"
