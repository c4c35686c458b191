"""Finding an algorithm by name."""

import inspect
import pkgutil
from collections.abc import Iterator

from fnd.errors import FndError, unknown
from fnd.optim.algorithms.base import Algorithm


def _descendants(kind: type[Algorithm]) -> Iterator[type[Algorithm]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def available() -> dict[str, type[Algorithm]]:
    """Every usable subclass of `Algorithm` that has been imported, by name."""
    kinds = (kind for kind in _descendants(Algorithm) if not inspect.isabstract(kind))  # type: ignore[type-abstract]
    return {kind.__name__: kind for kind in kinds}


def resolve(algorithm: str | type[Algorithm] | Algorithm) -> Algorithm:
    """An instance, from itself, its class, the class's name in any letter case, or a dotted path."""
    found = _find(algorithm.strip()) if isinstance(algorithm, str) else algorithm
    if isinstance(found, Algorithm):
        return found
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise FndError(
            f"{algorithm!r} is no algorithm. Name a subclass of fnd.optim.Algorithm, such as IHOA."
        )
    try:
        return found()
    except TypeError as error:
        raise FndError(f"Cannot build {found.__name__} with no options: {error}.") from error


def _find(name: str) -> object:
    if "." in name:
        try:
            return pkgutil.resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise FndError(
                f"Cannot import the algorithm {name!r}: {error}. Write it as module.Class, "
                "with the module installed or its folder on PYTHONPATH."
            ) from error
    kinds = available()
    found = kinds.get(name) or {known.casefold(): kind for known, kind in kinds.items()}.get(name.casefold())
    if found is None:
        raise unknown("algorithm", name, kinds)
    return found
