"""Where reusable work is kept, and how files are written."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from platformdirs import user_cache_path


def cache_dir(name: str, create: bool = True) -> Path:
    """A folder in this user's cache, which `FND_CACHE` moves. Anything in it can be deleted."""
    folder = Path(os.environ.get("FND_CACHE") or user_cache_path("fnd")) / name
    if create:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same suffix that then replaces `path`: it appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def as_json(value: Any) -> str:
    """Strict JSON: NaN, which many readers refuse, becomes null."""
    strict = json.loads(json.dumps(value), parse_constant=lambda _: None)
    return json.dumps(strict, indent=2, ensure_ascii=False)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text.removesuffix("\n") + "\n", encoding="utf-8")
