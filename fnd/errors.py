"""The error for a mistake that the user can mend."""

import json
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class FndError(ValueError):
    """Bad input or settings. The message names the cause and the fix; commands show it with no traceback."""


def unknown(kind: str, name: object, known: Iterable[object]) -> FndError:
    """The error for a mistyped name, with the nearest known one and the full choice."""
    names = {str(option).casefold(): str(option) for option in known}
    near = get_close_matches(str(name).casefold(), names, n=1)
    hint = f" Did you mean {names[near[0]]!r}?" if near else ""
    return FndError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names.values())}.")


def differences(old: Any, new: Any, name: str = "") -> list[str]:
    """How two nested settings differ, in words, for the refusal to resume one with the other."""
    if (
        isinstance(old, list)
        and isinstance(new, list)
        and old
        and len(old) == len(new)
        and isinstance(old[0], dict)
    ):
        return [
            change for pair in zip(old, new, strict=True) for change in differences(pair[0], pair[1], name)
        ]
    if isinstance(old, dict) and isinstance(new, dict):
        if old.get("class_path") != new.get("class_path"):
            return differences(old.get("class_path"), new.get("class_path"), name)
        names = {key: name if key == "init_args" else f"{name} {key}".strip() for key in old | new}
        return [change for key in names for change in differences(old.get(key), new.get(key), names[key])]
    if json.dumps(old) == json.dumps(new):
        return []
    long = str(old).startswith("sha1:") or len(f"{old}{new}") > 160
    return [f"{name} has changed" if long else f"{name} was {old!r} and is now {new!r}"]
