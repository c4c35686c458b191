"""Link what the fnd in another site-packages folder declares that it needs, from this environment."""

import sys
from functools import cache
from importlib.metadata import Distribution, distribution, distributions
from pathlib import Path

from packaging.requirements import Requirement

site = Path(sys.argv[1])


def link_needs(package: Distribution, extras: frozenset[str]) -> None:
    for need in map(Requirement, package.requires or ()):
        if not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in {"", *extras}):
            link(need.name, frozenset(need.extras))


@cache
def link(name: str, extras: frozenset[str]) -> None:
    package = distribution(name)
    for top in {file.parts[0] for file in package.files or ()} - {"..", "__pycache__"}:
        if not (site / top).is_symlink():
            (site / top).symlink_to(package.locate_file(top))
    link_needs(package, extras)


(fnd,) = distributions(path=[str(site)])
link_needs(fnd, frozenset())
