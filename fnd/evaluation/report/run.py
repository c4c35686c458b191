"""What a run's page shows. Whatever cannot be had is named, and the rest is still shown."""

import logging
import math
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from fnd.errors import FndError
from fnd.evaluation.report import intervals, tables
from fnd.evaluation.report.curves import confusion, group_chart, split_charts
from fnd.evaluation.report.learning import learning_charts
from fnd.evaluation.report.outputs import Outputs
from fnd.evaluation.report.predictions import Opener, predictions
from fnd.evaluation.report.search import search_charts
from fnd.evaluation.report.tables import Scores
from fnd.evaluation.report.trials import Search
from fnd.models.detector import SKEWED
from fnd.optim.progress import describe
from fnd.runs import RunFolder
from fnd.runs.config import without
from fnd.runs.parsing import read_config

log = logging.getLogger(__name__)


def describe_run(folder: RunFolder, opener: Opener | None, outputs: Outputs | None) -> dict[str, Any]:
    """The values of run.html."""
    record = folder.record()
    settings, rows = record["settings"], record["data"]["rows"]
    stored = {part: _stored_scores(folder, part) if record["finished"] else {} for part in ("val", "test")}
    part = "test" if stored["test"] else "val"
    asked = _search_settings(settings)
    refit = bool(asked.get("refit"))
    page: dict[str, Any] = {
        "name": folder.path.absolute().name,
        "detector": _short(settings["model"]),
        "corpus": _corpus_name(settings["data"]),
        "shuffled": settings["data"].get("init_args", {}).get("shuffle_labels"),
        "algorithm": _short(asked.get("algorithm", "")),
        "record": record,
        "settings": yaml.safe_dump(_essential(folder, settings), sort_keys=False, allow_unicode=True),
        "part": part,
        "refit": refit,
        "members_refit": settings["model"].get("init_args", {}).get("refit"),
        "names": tables.NAMES,
        "validation": stored["val"],
        "missing": [],
        "scored": {},
        "search": None,
        "charts": {"run": list(learning_charts(folder.path, stored["val"])), "search": []},
    }
    if "tp" in stored[part]:  # a network that has diverged has no counts
        table = None
        try:
            if part == "test" or not refit:
                table = predictions(folder, part, opener, outputs)
        except (FndError, OSError) as error:
            page["missing"].append(f"The figures that need each row's prediction are left out. {error}")
        train = rows["train"]
        if refit or settings["data"].get("init_args", {}).get("fit_on_validation"):
            train = {name: count + rows["val"][name] for name, count in train.items()}
        page |= _headline(stored[part] if table is None else tables.scores_of(table), train)
        page["charts"]["run"].append(confusion(page["scored"]))
        if table is not None:
            _add_rows(page, table, stored[part])
    if (folder.path / "search.db").is_file():
        try:
            _add_search(page, Search(folder.path / "search.db"))
        except FndError as error:
            page["missing"].append(f"The search is left out. {error}")
    for text in page["missing"]:
        log.warning("%s", text)
    return page


def _headline(scored: Scores, train: dict[str, int]) -> dict[str, Any]:
    """All that the counts alone give."""
    tn, fp, fn, tp = counts = tables.counts_of(scored)
    scored = dict.fromkeys(tables.NAMES, math.nan) | scored
    both = bool(tn + fp and fn + tp)
    skewed = min(train.values()) < SKEWED * sum(train.values())
    return {
        "scored": scored,
        "both": both,
        "lead": "macro_f1" if skewed and both else "accuracy",
        "intervals": {
            "accuracy": intervals.share_interval(tn + tp, sum(counts)),
            "macro_f1": intervals.macro_f1_interval(counts) if both else intervals.UNKNOWN,
            "auc": intervals.auc_interval(scored["auc"], fn + tp, tn + fp),
        },
        "majority": tables.majority(train, scored),
        "classes": tables.by_class(scored),
        "tfidf": {},
        "rows": None,
    }


def _add_rows(page: dict[str, Any], table: pd.DataFrame, stored: Scores) -> None:
    """All that needs each row's prediction."""
    scored, facts = page["scored"], table.attrs
    if "no_baseline" in facts:
        page["missing"].append(f"The TF-IDF baseline could not be trained. {facts['no_baseline']}")
    else:
        page["tfidf"] = tables.scores_of(table, "tfidf_")
    rival = {} if facts.get("is_baseline") else page["tfidf"]
    column, groups = tables.by_group(table)
    clean, mistakes = table[~table["leaked"]], table.dropna(subset="excerpt").sort_values("logit")
    verdicts = (table[name].to_numpy() for name in ("label", "said", "tfidf_said"))
    page["rows"] = {
        "ahead": intervals.lead_interval(page["lead"], *verdicts) if rival else None,
        "is_baseline": facts.get("is_baseline"),
        "leaked": len(table) - len(clean),
        "unleaked": tables.scores_of(clean) if 0 < len(clean) < len(table) else {},
        "differs_from": stored if tables.counts_of(stored) != tables.counts_of(scored) else {},
        "column": column,
        "groups": groups,
        "false_alarms": mistakes[mistakes["label"] == 0][::-1].to_dict("records"),
        "missed": mistakes[mistakes["label"] == 1].to_dict("records"),
    }
    page["charts"]["run"] += split_charts(table, scored, rival, page["part"])
    if groups:
        page["charts"]["run"].append(group_chart(column, groups, scored["accuracy"]))


def _add_search(page: dict[str, Any], search: Search) -> None:
    if search.ranked:
        page["search"], page["describe"] = search, describe
        page["charts"]["search"] = list(search_charts(search))


def _stored_scores(folder: RunFolder, part: str) -> Scores:
    return {
        name.removeprefix(f"{part}/"): math.nan if value is None else value
        for name, value in folder.metrics(part).items()
    }


def _search_settings(settings: dict[str, Any]) -> dict[str, Any]:
    searches = [each for each in settings["trainer"]["callbacks"] if _short(each) == "MetaheuristicSearch"]
    return searches[0].get("init_args", {}) if searches else {}


def _essential(folder: RunFolder, settings: dict[str, Any]) -> dict[str, Any]:
    """The detector's and the data's arguments, less the data's place on this machine."""
    if folder.config.is_file():  # after a search, this is the winner's
        settings = read_config(str(folder.config))
    return without({name: settings.get(name) for name in ("model", "data")}, {"path"})


def _corpus_name(section: dict[str, Any]) -> str:
    path = section.get("init_args", {}).get("path")
    return Path(path).name if _short(section) == "Files" and isinstance(path, str) else _short(section)


def _short(section: Any) -> str:
    return str(section["class_path"] if isinstance(section, dict) else section).rpartition(".")[2]
