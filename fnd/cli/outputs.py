"""The `--output` files of a command that writes several kinds."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from fnd.errors import FndError


def checked_outputs(names: Sequence[str], openings: Mapping[str, str]) -> list[Path]:
    """`openings` has, for each suffix, a pattern near the start of the command's own files. Only those may be
    replaced: the user's data can be one typo away."""
    paths = [Path(name).expanduser() for name in names]
    for path in paths:
        if (opening := openings.get(path.suffix.lower())) is None:
            raise FndError(f"The name after --output must end in {' or '.join(openings)}; got {path}.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise FndError(f"Cannot write {path}: it must be a file in a folder that you may write to.")
        if path.exists():
            with path.open("rb") as file:
                if (head := file.read(1024)) and not re.search(opening.encode(), head):
                    raise FndError(f"{path} exists and holds something else. Give --output another name.")
    return paths
