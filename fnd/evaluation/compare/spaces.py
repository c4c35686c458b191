"""Whether a search suits a detector, found out without training."""

import math

import numpy as np

from fnd.errors import FndError
from fnd.models import Detector
from fnd.optim import MetaheuristicSearch
from fnd.optim.objective import Objective
from fnd.optim.recipe import Template
from fnd.runs.mistakes import short_errors

POSITIONS = 16  # the most values of one argument that are tried
TRIES = 20  # a value may be refused only together with some values of the other arguments


def check_search(search: MetaheuristicSearch, detector: Detector) -> list[str]:
    """Return the searched arguments. A value that the detector never takes is refused: its trials would fail,
    and the search would pass for one with its full budget."""
    template, random = Template(detector), np.random.default_rng(0)
    if search.monitor:
        Objective.of(search.monitor, search.mode)
        if "monitor" in template.saved:  # the detector knows its metrics
            template.recipe({"monitor": search.monitor}, 0).build(0)
    space = search._space(detector, template)
    for axis, (name, dimension) in enumerate(space.dimensions.items()):
        count = int(min(dimension.size, POSITIONS))
        # A range of reals may end on a limit that is never drawn, such as a dropout of 1.
        for position in (0.01, 0.99) if math.isinf(dimension.size) else (np.arange(count) + 0.5) / count:
            points = random.random((TRIES, len(space)))
            points[:, axis] = position
            for params in map(space.decode, points):
                try:
                    with short_errors():
                        template.recipe(params, 0).build(0)
                    break
                except FndError as error:
                    cause = error
            else:
                raise FndError(f"no trial could be built while trying {name}={params[name]!r}. {cause}")
    return list(space.dimensions)
