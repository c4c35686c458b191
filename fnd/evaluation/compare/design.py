"""A comparison's YAML file, and the runs that it asks for."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Self

import yaml

from fnd.errors import FndError, unknown
from fnd.evaluation.compare.cell import Cell
from fnd.evaluation.compare.entries import HARDWARE, about, read_entries, refuse_repeats, trainer_of
from fnd.evaluation.compare.scale import Scale
from fnd.evaluation.compare.summary import SCORES, SHOWN
from fnd.evaluation.compare.transfer import SLICES
from fnd.optim.checks import whole_number
from fnd.runs.parsing import config_path, read_config

SECTIONS = ("detectors", "searches", "corpora", "seeds", "folds", "trainer")
ANALYSIS = ("shuffled", "reference", "metric", "show", "reports")
REPORTS = ["first", "all", "none"]  # which splits of a row get a report of their own
MAX_RUNS = 10_000


@dataclass
class Design:
    """What to compare. Each entry has a `class_path` and `init_args`; a search of None is no search."""

    detectors: dict[str, Any]
    searches: dict[str, Any]
    corpora: dict[str, Any]
    seeds: list[int]
    folds: int | None
    trainer: dict[str, Any]
    limits: dict[str, dict[str, Any]] = field(default_factory=dict)  # by detector: seeds, searches, corpora
    trainers: dict[str, dict[str, Any]] = field(default_factory=dict)  # by detector
    test_on: dict[str, list[str] | str] = field(default_factory=dict)  # by corpus: others, or a kind of slice
    untrained: list[str] = field(default_factory=list)  # the corpora that are only tested on
    reference: dict[str, str] = field(default_factory=dict)  # its detector, its search, or both
    metric: str = SHOWN[0]
    show: Sequence[str] = SHOWN
    reports: str = REPORTS[0]
    scale: Scale | None = None
    only: dict[str, list[str]] = field(default_factory=dict)  # by field of a cell

    @classmethod
    def read(
        cls,
        name: str,
        paths: Sequence[str] = (),
        only: Sequence[str] = (),
        scale: Scale | None = None,
        **sections: Any,
    ) -> Self:
        """Read a file.

        Args:
            name: The YAML file.
            paths: Each is `CORPUS=PATH`, for the corpora of that name or class.
            only: Train only the runs of these detectors, searches and corpora, or of `seed=N`.
            scale: Caps for a trial run.
            sections: These replace the file's, as in `metric="macro_f1"`.
        """
        given = read_config(name) | sections
        yaml.compose(config_path(name).read_bytes(), _NoRepeatedKeys)
        for key in given:
            if key in HARDWARE:
                raise FndError(f"`{key}` depends on the machine, so it is set by --{key}, not in {name}.")
            if key not in SECTIONS + ANALYSIS:
                raise unknown("section of a comparison", key, SECTIONS + ANALYSIS)
        seeds, folds = given.get("seeds", [0]), given.get("folds")
        if not isinstance(seeds, list) or not seeds:
            raise FndError(f"`seeds` takes a list, such as [0, 1, 2]; got {seeds!r}.")
        refuse_repeats("seed", [whole_number("A seed", seed, 0, 2**32 - 1) for seed in seeds])
        folds = None if folds is None else whole_number("`folds`", folds, 2)
        if scale:
            seeds, folds = seeds[: scale.seeds], folds and min(folds, scale.folds)
        detectors, limits = read_entries("detector", given.get("detectors"))
        searches, _ = read_entries("search", given.get("searches") or [None])
        corpora, roles = read_entries("corpus", given.get("corpora"))
        design = cls(detectors, searches, corpora, seeds, folds, trainer_of(given.get("trainer")))
        design.scale = scale
        [design.reports] = _names("value of `reports`", [given.get("reports", REPORTS[0])], REPORTS)
        for path in paths:
            design._move(path)
        design._set_roles(roles)
        design._set_limits(limits)
        design._add_controls(given.get("shuffled"))
        runs = len(detectors) * len(searches) * len(design.trained) * len(seeds) * (folds or 1)
        if runs > MAX_RUNS:
            raise FndError(f"{name} asks for {runs:,} runs, and the limit is {MAX_RUNS:,}. Divide it up.")
        design._set_analysis(given.get("reference"), given.get("metric"), given.get("show"))
        design._select(only)
        return design

    @property
    def trained(self) -> list[str]:
        return [name for name in self.corpora if name not in self.untrained]

    def cells(self) -> Iterator[Cell]:
        """Rivals on one split stand together, so an unfinished comparison is already paired."""
        folds = range(self.folds) if self.folds else [None]
        axes = product(self.trained, enumerate(self.seeds), folds, self.detectors, self.searches)
        for corpus, (place, seed), fold, detector, search in axes:
            limit = self.limits.get(detector, {})
            if (
                place < limit.get("seeds", len(self.seeds))
                and search in limit.get("searches", self.searches)
                and corpus in limit.get("corpora", self.corpora)
            ):
                yield Cell(corpus, detector, search, seed, fold, self.folds)

    def selects(self, run: Any) -> bool:
        """Whether a cell, or a row of runs.csv, is among those to train now."""
        return all(str(getattr(run, kind)) in names for kind, names in self.only.items())

    def _set_roles(self, roles: dict[str, dict[str, Any]]) -> None:
        for name, role in roles.items():
            with about(f"the corpus {name!r}"):
                train, wanted = role.get("train", True), role.get("test_on")
                if not isinstance(train, bool) or (wanted and not train):
                    raise FndError("`train` takes true or false, and `test_on` needs it true.")
                others = [other for other in self.corpora if other != name]
                if wanted == "others" and not others:
                    raise FndError("`test_on` finds no other corpus.")
                if wanted in tuple(SLICES):
                    self.test_on[name] = wanted
                elif wanted:
                    kind = f"corpus in `test_on` (which also takes others, {' or '.join(SLICES)})"
                    self.test_on[name] = others if wanted == "others" else _names(kind, wanted, others)
                self.untrained += [name] * (not train)
        for name in self.untrained:
            if not any(isinstance(each, list) and name in each for each in self.test_on.values()):
                raise FndError(f"The corpus {name!r} has `train: false`, and no `test_on` names it.")

    def _set_limits(self, limits: dict[str, dict[str, Any]]) -> None:
        for name, limit in limits.items():
            with about(f"the detector {name!r}"):
                if trainer := trainer_of(limit.pop("trainer", None)):
                    self.trainers[name] = trainer
                if "seeds" in limit:
                    whole_number("`seeds`, the count of the comparison's seeds to use,", limit["seeds"], 1)
                if "searches" in limit:
                    limit["searches"] = _names("search", limit["searches"] or "none", list(self.searches))
                if "corpora" in limit:
                    limit["corpora"] = _names("corpus", limit["corpora"], self.trained)
        self.limits = limits
        for kind, key, names in (("search", "searches", self.searches), ("corpus", "corpora", self.trained)):
            for name in names:
                if all(name not in limit.get(key, names) for limit in limits.values()):
                    raise FndError(f"No detector runs with the {kind} {name!r}. Add it to one's `{key}`.")

    def _add_controls(self, wanted: Any) -> None:
        """Each control is a corpus of its own, run by the detectors of its original."""
        if not wanted:
            return
        for name in self.trained if wanted is True else _names("corpus", wanted, self.trained):
            refuse_repeats("corpus", [*self.corpora, control := f"{name}-shuffled"])
            self.corpora[control] = deepcopy(self.corpora[name])
            self.corpora[control]["init_args"]["shuffle_labels"] = True
            for limit in self.limits.values():
                if name in limit.get("corpora", ()):
                    limit["corpora"].append(control)

    def _set_analysis(self, reference: Any, metric: Any, show: Any) -> None:
        scores = [name.removeprefix("test/") for name in SCORES]

        def metrics(given: Any) -> list[str]:
            listed = given if isinstance(given, list) else [given]
            bare = [str(name).removeprefix("test/") for name in listed]
            return [f"test/{name}" for name in _names("metric", bare, scores)]

        self.show = metrics(show) if show else SHOWN
        [self.metric] = metrics([metric]) if metric else self.show[:1]
        if reference is None:
            return
        rows: dict[str, dict[str, str]] = {}
        for cell in self.cells():
            rows[f"{cell.detector}/{cell.search}"] = {"detector": cell.detector, "search": cell.search}
        rows |= {name: {"search": name} for name in self.searches}
        rows |= {name: {"detector": name} for name in self.detectors}
        if str(reference) not in rows:
            raise unknown("reference", reference, reversed(rows))
        self.reference = rows[str(reference)]

    def _select(self, only: Sequence[str]) -> None:
        known = {"detector": list(self.detectors), "search": list(self.searches), "corpus": self.trained}
        spelled = {f"{kind}={name}": (kind, name) for kind, names in known.items() for name in names}
        spelled |= {f"seed={seed}": ("seed", str(seed)) for seed in self.seeds}
        for word in only:
            found = [(kind, word) for kind, names in known.items() if word in names]
            if len(found) > 1:
                raise FndError(f"--only {word} is ambiguous. Write --only {found[0][0]}={word}.")
            if not found and word not in spelled:
                raise unknown("name in --only", word, spelled)
            kind, name = found[0] if found else spelled[word]
            self.only.setdefault(kind, []).append(name)
        if not any(map(self.selects, self.cells())):
            raise FndError(f"No run fits all of --only {', '.join(only)}.")

    def _move(self, setting: str) -> None:
        named = {name: [corpus] for name, corpus in self.corpora.items()}
        for corpus in _with_joined(self.corpora.values()):
            if (kind := str(corpus["class_path"]).rpartition(".")[2]) not in self.corpora:
                named.setdefault(kind, []).append(corpus)
        name = max((name for name in named if setting.startswith(f"{name}=")), key=len, default=None)
        if name is None and "=" in setting:
            raise unknown("corpus in --path", setting.partition("=")[0], named)
        if name is None or setting == f"{name}=":
            raise FndError(
                f"--path takes CORPUS=PATH, where CORPUS is one of {list(named)}; got {setting!r}."
            )
        path = setting.removeprefix(f"{name}=")
        for corpus in named[name]:
            corpus.setdefault("init_args", {})["path"] = None if path == "null" else path


class _NoRepeatedKeys(yaml.SafeLoader):
    """YAML keeps only the last of two equal keys, which would drop a rival without a word."""

    def compose_mapping_node(self, anchor: Any) -> Any:
        node = super().compose_mapping_node(anchor)
        refuse_repeats("key", [str(key.value) for key, _ in node.value if key.value != "<<"])
        return node


def _names(kind: str, given: Any, known: list[str]) -> list[str]:
    """One known name or several, as a list. YAML's null stands for the search `none`."""
    names = ["none" if name is None else name for name in (given if isinstance(given, list) else [given])]
    for name in names or [given]:
        if name not in known:
            raise unknown(kind, name, known)
    refuse_repeats(kind, names)
    return names


def _with_joined(corpora: Any) -> Iterator[dict[str, Any]]:
    for corpus in corpora:
        if (
            isinstance(corpus, dict)
            and "class_path" in corpus
            and isinstance(corpus.get("init_args", {}), dict)
        ):
            yield corpus
            inner = corpus.get("init_args", {}).get("corpora")
            yield from _with_joined(inner if isinstance(inner, list) else ())
