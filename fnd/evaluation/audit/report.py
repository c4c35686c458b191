"""Runs every check on a corpus and words the result."""

from dataclasses import asdict
from typing import Any

import regex

from fnd.data.corpus import Corpus
from fnd.data.table import documents, flaws
from fnd.evaluation.audit import quality
from fnd.evaluation.audit.columns import column_shortcuts, length_shortcut
from fnd.evaluation.audit.finding import excerpt
from fnd.evaluation.audit.tokens import token_shortcuts

SHORTCUTS = ("column", "token", "length")


def audit(corpus: Corpus) -> dict[str, Any]:
    """The corpus's published counts, samples of each class, its record and the findings, as plain JSON."""
    published = corpus.published()
    corpus.divide(published)
    # The repeats that an official split keeps would vouch for each other's labels.
    usable = corpus.table[~flaws(corpus.table)["repeat"]].reset_index(drop=True)
    shortcuts = [*column_shortcuts(usable), *token_shortcuts(usable), *length_shortcut(usable)]
    findings = [
        *quality.check(corpus, published, usable),
        *sorted(shortcuts, key=lambda found: -found.strength),
    ]
    record, sound = corpus.record(), usable[documents(usable) != ""]
    return {
        "corpus": type(corpus).__name__,
        **record.pop("published"),
        "samples": {
            name: [excerpt(text) for text in documents(sound[sound["label"] == label].head(2))]
            for name, label in (("fake", 1), ("real", 0))
        },
        **record,
        "findings": [asdict(finding) for finding in findings],
    }


def render(result: dict[str, Any]) -> str:
    """An audit as text for a terminal."""
    share = result["fake"] / (result["fake"] + result["real"])
    lines = [
        f"{result['corpus']}: {result['fake']:,} fake and {result['real']:,} real rows ({share:.1%} fake)"
    ]
    lines += [f"  {label}: {text}" for label, texts in result["samples"].items() for text in texts]
    for heading, shortcut in (
        ("Rows (strength: the share affected)", False),
        ("Shortcuts (strength: balanced accuracy of the rule alone; chance is 50%)", True),
    ):
        findings = [found for found in result["findings"] if (found["kind"] in SHORTCUTS) == shortcut]
        lines += ["", heading, *["  Nothing found."] * (not findings)]
        for found in findings:
            lines.append(f"{found['strength']:7.1%}  {found['kind'].replace('_', '-')}: {found['summary']}")
            lines += [f"{'':9}{line}" for line in (f"Example: {found['example']}", found["advice"])]
            lines += [f"{'':9}{found['setting']}"] * bool(found["setting"])
    # Control characters in a corpus would otherwise drive the terminal. JSON reads these escapes back.
    unsafe = regex.compile(r"[\p{Cc}\p{Bidi_Control}]")
    return "\n".join(unsafe.sub(lambda sign: f"\\u{ord(sign[0]):04x}", line) for line in lines)
