"""The error for a mistake that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class FndError(ValueError):
    """Bad input or settings. The message names the cause and the fix; commands show it with no traceback."""


def unknown(kind: str, name: object, known: Iterable[object]) -> FndError:
    """The error for a mistyped name, with the nearest known one and the full choice."""
    names = {str(option).casefold(): str(option) for option in known}
    near = get_close_matches(str(name).casefold(), names, n=1)
    hint = f" Did you mean {names[near[0]]!r}?" if near else ""
    return FndError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names.values())}.")
