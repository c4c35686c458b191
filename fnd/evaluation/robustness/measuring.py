"""Scores against strength."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from rich.console import Console
from rich.progress import Progress
from scipy.stats import binomtest
from torch import Tensor

from fnd.data.extra import with_columns
from fnd.errors import FndError, unknown
from fnd.evaluation.explain.probe import has_gradient
from fnd.evaluation.robustness import edits
from fnd.evaluation.robustness.igsm import igsm_logits
from fnd.evaluation.robustness.rewiring import degrees, rewired_logits
from fnd.features.graph import TextGraph
from fnd.models import Detector
from fnd.models.metrics import scores
from fnd.text import strings

SCORES = ("accuracy", "macro_f1", "recall", "specificity")
SAMPLE, LEAST_REACH = 200, 0.2  # an edit applies if it can change this share of the words of so many rows


class Attack(NamedTuple):
    """`logits` yields (strengths, some rows) in the rows' order. `unit` says what a strength is."""

    logits: Callable[[Detector, pd.DataFrame, Sequence[float], int], Iterator[Tensor]]
    strengths: Sequence[float]
    title: str
    unit: str


EDITS = {"typos": edits.typos, "case": edits.case, "lookalikes": edits.lookalikes}
_SHARES, _EDITED = (0.1, 0.25, 0.5, 1.0), "Share of the words edited"
ATTACKS = {
    "igsm": Attack(igsm_logits, (0.01, 0.03, 0.06, 0.12, 0.18), "IGSM", "Bound, in standard deviations"),
    "rewiring": Attack(rewired_logits, (0.06, 0.12, 0.18, 0.5, 1.0), "Edge rewiring", "Share of the edges"),
    "typos": Attack(partial(edits.edited_logits, edits.typos), _SHARES, "Typos", _EDITED),
    "case": Attack(partial(edits.edited_logits, edits.case), _SHARES, "Letter case", _EDITED),
    "lookalikes": Attack(
        partial(edits.edited_logits, edits.lookalikes), _SHARES, "Look-alike characters", _EDITED
    ),
    "truncation": Attack(
        partial(edits.edited_logits, edits.truncation),
        (0.25, 0.5, 0.75, 0.9),
        "Truncation",
        "Share of the words cut",
    ),
}


@dataclass(frozen=True)
class Robustness:
    """`table` has a row for each attack and strength. `majority` is the accuracy of always naming the larger
    class, `skipped` has why an attack does not apply, and `degrees` the graph's at each strength."""

    table: pd.DataFrame
    majority: float
    skipped: dict[str, str]
    degrees: dict[float, np.ndarray]


def robustness(
    detector: Detector,
    rows: pd.DataFrame,
    attacks: Sequence[str] | None = None,
    strengths: Sequence[float] | None = None,
    seed: int = 0,
) -> Robustness:
    """Score a detector on labelled rows under each attack, at strength 0 and at rising ones.

    Args:
        detector: A trained detector.
        rows: A table with `text`, `label` (1 = fake) and perhaps `title`, such as `corpus.rows("test")`.
        attacks: By default all that apply to this detector and these texts.
        strengths: From 0 to 1, in place of each attack's own.
        seed: Of the edits and the rewiring.
    """
    check_settings(attacks, strengths, seed)
    if not len(rows) or not {"text", "label"} <= set(rows) or not rows["label"].isin([0, 1]).all():
        raise FndError("`robustness` needs rows with a `text` and a `label` of 1 (fake) or 0 (real).")
    rows = with_columns(rows, detector.extra_columns)
    rows = rows.assign(title=strings(rows, "title"), text=strings(rows, "text"))
    rows = rows.iloc[
        (rows["title"] + rows["text"]).str.len().to_numpy().argsort(kind="stable")
    ]  # less padding
    skipped = _inapplicable(detector, rows)
    possible = [name for name in ATTACKS if name not in skipped]
    if refused := [name for name in attacks or () if name in skipped]:
        raise FndError(
            f"{refused[0]} does not apply: {skipped[refused[0]]}. Choose from: {', '.join(possible)}."
        )

    clean, labels = detector.logits(rows), torch.tensor(rows["label"].to_numpy(int))
    table, sent = [], {}
    for name in dict.fromkeys(attacks or possible):
        rising = sorted(set(map(float, strengths or ATTACKS[name].strengths)) - {0.0})
        parts = ATTACKS[name].logits(detector, rows, rising, seed)
        attacked = torch.cat(list(_shown(parts, name, len(rows))), dim=1) if rising else ()
        for strength, logits in zip([0.0, *rising], [clean, *attacked], strict=True):
            table.append(
                {"attack": name, "strength": strength} | _scored(logits, clean, labels, detector.threshold)
            )
            if name == "rewiring":
                sent[strength] = each = degrees(detector, strength, seed)
                table[-1] |= {"degree_sd": each.std().round(6), "degree_max": each.max()}
    share = rows["label"].mean()
    return Robustness(pd.DataFrame(table), max(share, 1 - share), {} if attacks else skipped, sent)


def check_settings(attacks: Sequence[str] | None, strengths: Sequence[float] | None, seed: int) -> None:
    if isinstance(attacks, str):
        raise FndError(f"`attacks` must be a list of names. Write [{attacks!r}].")
    for name in attacks or ():
        if name not in ATTACKS:
            raise unknown("attack", name, ATTACKS)
    for strength in strengths or ():
        if not 0 <= strength <= 1:
            raise FndError(f"A strength lies from 0 to 1, such as 0.06 for 6%; got {strength:g}.")
    if seed < 0:
        raise FndError(f"`seed` cannot be negative, as {seed} is.")


def _inapplicable(detector: Detector, rows: pd.DataFrame) -> dict[str, str]:
    kind, reasons = type(detector).__name__, {}
    if not has_gradient(detector, rows):
        reasons["igsm"] = f"{kind} has no token vectors of its own"
    if not isinstance(detector.featurizer, TextGraph):
        reasons["rewiring"] = f"{kind} is no graph model"
    sample = edits.passages(rows.iloc[:: -(-len(rows) // SAMPLE)])
    for name, edit in EDITS.items():
        if (reach := edit.reach(sample)) < LEAST_REACH:
            reasons[name] = f"it can change only {reach:.0%} of these texts' words"
    return reasons


def _shown(parts: Iterator[Tensor], name: str, total: int) -> Iterator[Tensor]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(name, total=total)
        for part in parts:
            progress.advance(task, part.shape[1])
            yield part


def _scored(logits: Tensor, clean: Tensor, labels: Tensor, threshold: float) -> dict[str, float]:
    found = scores(logits, labels, threshold)
    low, high = binomtest(int(found["tp"] + found["tn"]), len(labels)).proportion_ci(method="wilson")
    flipped = ((logits.sigmoid() >= threshold) != (clean.sigmoid() >= threshold)).double().mean().item()
    extra = {"accuracy_low": low, "accuracy_high": high, "flipped": flipped}
    return {name: found[name] for name in ("n", *SCORES)} | {
        name: round(value, 6) for name, value in extra.items()
    }
