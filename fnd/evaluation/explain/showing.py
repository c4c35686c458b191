"""Explanations in the terminal and as a page."""

from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path

import regex
from rich.console import Group
from rich.table import Table
from rich.text import Text

from fnd.evaluation.explain.explanation import Explanation, Pieces
from fnd.evaluation.pages import FAKE, REAL, write_page

STRONGEST, TAIL = 8, 300  # pieces listed, and characters shown of a stretch that weighs nothing
ATTENTION = "#00916e"
DARKEST = 0.62  # of the colour, on which dark text is still easy to read
MEANINGS = {
    "deletion": "how far the log-odds of fake fall when it alone is deleted",
    "shap": "its Shapley value in the log-odds of fake, against deleting it",
    "gradients": "its integrated gradient of the log-odds of fake, from a blank token",
    "attention": "its share of the attention, which says where the network looks and not why",
}
# What would command the terminal or reorder the line. A carriage return before a line feed is just dropped.
_CONTROL = regex.compile(r"(?V1)[[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]--[\n\t]]")


def visible(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def painted(explanation: Explanation, pieces: Pieces) -> list[tuple[str, float, str | None]]:
    """Each piece as it is shown, its weight and its colour, which is deepest for the text's heaviest."""
    heaviest = max((abs(weight) for _, weight in explanation.title_pieces + explanation.pieces), default=0)

    def colour(weight: float) -> str:
        full = ATTENTION if explanation.method == "attention" else FAKE if weight > 0 else REAL
        depth = DARKEST * abs(weight) / heaviest
        return "#" + bytes(round(255 + depth * (part - 255)) for part in bytes.fromhex(full[1:])).hex()

    def short(text: str) -> str:
        return text if len(text) <= TAIL else f"{text[:TAIL]} […] "

    return [
        (visible(text if weight else short(text)), weight, colour(weight) if weight else None)
        for text, weight in pieces
    ]


def rankings(explanation: Explanation) -> dict[str, list[tuple[str, str]]]:
    """The heaviest pieces under their headings, each on one line with its weight."""
    sides, spec = {"Towards fake": 1, "Towards real": -1}, "+.2f"
    if explanation.method == "attention":
        sides, spec = {"Most attended": 1}, ".1%"
    return {
        heading: [
            (" ".join(visible(text).split()), f"{weight:{spec}}")
            for text, weight in explanation.strongest(STRONGEST, sign)
        ]
        for heading, sign in sides.items()
    }


def summary(explanation: Explanation) -> str:
    said = f"p_fake {explanation.p_fake:.3f}, by {explanation.method}"
    if explanation.read < explanation.words:
        said += f"; {explanation.read:,} of {explanation.words:,} words and signs were read"
    return said + (f"; warning: {explanation.warning}" if explanation.warning else "")


def for_terminal(name: str, explanation: Explanation) -> Group:
    lines = [Text.assemble(f"{name}: ", (explanation.prediction, "bold"), f", {summary(explanation)}\n")]
    for pieces in filter(None, (explanation.title_pieces, explanation.pieces)):
        shown = painted(explanation, pieces)
        lines.append(
            Text.assemble(*((text, f"#000000 on {colour}" if colour else "") for text, _, colour in shown))
        )
    sides = rankings(explanation)
    ranked = Table(*sides, box=None, pad_edge=False, padding=(0, 3))
    for pairs in zip_longest(*sides.values(), fillvalue=("", "")):
        ranked.add_row(*(Text(f"{weight} {text}", no_wrap=True) for text, weight in pairs))
    return Group(*lines, "", ranked, "")


def write_explanations_page(path: Path, explanations: Mapping[str, Explanation], detector: str) -> None:
    write_page(
        path,
        "evaluation/explain/page.html",
        explanations=explanations,
        detector=detector,
        meanings={each.method: MEANINGS[each.method] for each in explanations.values()},
        painted=painted,
        rankings=rankings,
        summary=summary,
    )
