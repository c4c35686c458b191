"""The manual's pages, and their fenced blocks."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("README.md", "CONTRIBUTING.md", "examples/*.md", "docs/**/*.md")
    for path in sorted(ROOT.glob(pattern))
]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page):
    return FENCE.sub("", text(page))


def examples(page):
    """The language and the code of each block."""
    return FENCE.findall(text(page))
