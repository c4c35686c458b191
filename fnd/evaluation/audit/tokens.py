"""Words and signs that predict the label alone."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import numpy as np
import pandas as pd
import regex

from fnd.data.table import by_class, matching
from fnd.evaluation.audit.finding import CHANCE, WEAKEST, Finding, balanced_accuracy, excerpt, list_flag
from fnd.features.cleaning import Cleaner
from fnd.text import HAN, WORD

SAMPLE = 3000  # rows of each class that propose tokens; the proposals are then counted in all rows
MOST = {"word": 5, "sign": 3}  # findings per field
TOGETHER = 0.85  # tokens whose rows overlap so much are one mark, such as "featured image"
TOKEN = regex.compile(rf"{WORD}|[\p{{P}}\p{{S}}]")
BRACKETED = regex.compile(rf"\({WORD}\)|\[{WORD}\]")  # as agencies sign; it counts beside the bare word
CHINESE = regex.compile(HAN)  # counts by character
EDGE = rf"[^\pL\pM\pN]|{HAN}"


def token_shortcuts(table: pd.DataFrame) -> Iterator[Finding]:
    labels = table["label"].to_numpy()
    for field in ("title", "text"):
        texts = table[field].map(str.lower)  # as the cleaning does it; Arrow's differs on Turkish and Greek
        proposals = _proposals(texts, labels)
        for kind, most in MOST.items():
            marks: list[tuple[list[str], np.ndarray]] = []
            for token in [
                token for token in proposals if bool(regex.search(WORD, token)) == (kind == "word")
            ][: 3 * most]:
                holds = matching(texts, _pattern(token))
                for tokens, others in marks:
                    if (holds & others).sum() > TOGETHER * (holds | others).sum():
                        tokens.append(token)
                        break
                else:
                    marks.append(([token], holds))
            for tokens, holds in marks[:most]:
                if abs(balanced_accuracy(holds, labels) - 0.5) >= WEAKEST - 0.5:
                    yield _describe(table[field], labels, tokens, holds)


def _tokens(text: str) -> set[str]:
    return set(chain.from_iterable(map(_between_spaces, set(text.split()))))


@lru_cache(100_000)
def _between_spaces(run: str) -> tuple[str, ...]:
    return *CHINESE.findall(run), *TOKEN.findall(CHINESE.sub(" ", run)), *BRACKETED.findall(run)


def _proposals(texts: pd.Series, labels: np.ndarray) -> list[str]:
    """The tokens whose frequency differs between the classes by more than luck, the widest gap first."""
    from scipy.stats import hypergeom

    samples = [texts[labels == label].head(SAMPLE).tolist() for label in (0, 1)]  # rows are in hash order
    counts = pd.DataFrame({label: Counter(chain(*map(_tokens, samples[label]))) for label in (0, 1)}).fillna(
        0
    )
    (reals, fakes), both = map(len, samples), counts.sum(axis=1)
    gaps = (counts[1] / fakes - counts[0] / reals).abs()
    gaps = gaps[gaps >= 2 * WEAKEST - 1]
    fake, draw = counts[1][gaps.index], (reals + fakes, both[gaps.index], fakes)
    luck = np.minimum(hypergeom.cdf(fake, *draw), hypergeom.sf(fake - 1, *draw))  # Fisher's exact test
    found = gaps[luck * ((both >= 5).sum() + 1) < CHANCE]
    return sorted(found.index, key=lambda token: (-found[token], -len(token), token))


def _pattern(token: str) -> str:
    """Matches the token as a whole, as group 1, in both RE2 and `regex`."""
    if regex.fullmatch(WORD, token) and not CHINESE.match(token):
        return f"(?:^|{EDGE})({token})(?:$|{EDGE})"
    return f"({re.escape(token)})"


def _describe(texts: pd.Series, labels: np.ndarray, tokens: list[str], holds: np.ndarray) -> Finding:
    points_to = int(balanced_accuracy(holds, labels) > 0.5)
    says_fake = holds == points_to
    shown = texts[holds & (labels == points_to)].head(100)
    places = [(text, at.span(1)) for text in shown if (at := regex.search(_pattern(tokens[0]), text.lower()))]
    spellings = [text[start:end] for text, (start, end) in places if text[start:end].lower() == tokens[0]]
    name = max(spellings, key=spellings.count, default=tokens[0])

    # Whether the default cleaning removes the mark is tried, not assumed.
    cleaned = [_tokens(text.lower()) for text in Cleaner()(pd.DataFrame({"title": "", "text": shown}))]
    left = [token for token in tokens if np.mean([token in text for text in cleaned]) > 0.1]
    advice = "If it marks a publisher or a topic, and not the truth, hide it from the detector."
    fake, real = by_class(labels[holds]).values()
    return Finding(
        "token",
        name,
        balanced_accuracy(says_fake, labels),
        fake,
        real,
        summary=f"{name!r} is in the {texts.name} of {fake / labels.sum():.1%} of fake and "
        f"{real / (1 - labels).sum():.1%} of real rows; that rule alone has accuracy "
        f"{(says_fake == labels).mean():.1%}."
        + f" With it: {', '.join(map(repr, tokens[1:]))}."
        * (len(tokens) > 1),
        example=excerpt(places[0][0], places[0][1][0]),
        advice=advice if left else "The default cleaning (`publisher_marks`) removes it.",
        setting=list_flag("model.ignore_words", left) if left else None,
    )
