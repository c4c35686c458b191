"""The summary and the tests as the cells of tables for people."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from fnd.evaluation.compare.formats import as_text
from fnd.evaluation.compare.summary import GROUP, SHOWN, STATES

EMPTY = "-"


def scores_table(summary: pd.DataFrame, show: Sequence[str] = SHOWN) -> pd.DataFrame:
    """The first metric also gets its interval."""
    rows = []
    for row in summary.to_dict("records"):
        first, *others = ((name.removeprefix("test/"), _spread(row, name, 4)) for name in show)
        interval = _interval(row[f"{show[0]}_low"], row[f"{show[0]}_high"], ".4f")
        rows.append(_names(row) | dict([first, ("95% interval", interval), *others]))
    return pd.DataFrame(rows)


def tests_table(tests: pd.DataFrame, summary: pd.DataFrame, searched: bool) -> pd.DataFrame:
    return pd.DataFrame(
        _names(row)
        | {
            "against": row["reference_detector"] + f" / {row['reference_search']}" * searched,
            "pairs": str(row["pairs"]) + f" of {row['splits']}" * (row["pairs"] < row["splits"]),
            "difference": _number(row["difference"], "+.4f"),
            "95% interval": _interval(row["difference_low"], row["difference_high"], "+.4f"),
            "p": _number(row["p"], ".3g"),
            "p (Holm)": _number(row["p_holm"], ".3g"),
            "verdict": row["verdict"],
        }
        for row in tests.merge(summary[[*GROUP, *STATES]], on=GROUP).to_dict("records")
    )


def costs_table(summary: pd.DataFrame) -> pd.DataFrame:
    on_gpu = summary["peak_gpu_mb_mean"].notna().any()
    return pd.DataFrame(
        _names(row)
        | {
            "parameters": _number(row["parameters_mean"], ",.0f"),
            "MFLOPs per text": _number(row["flops_mean"] / 1e6, ",.2f"),
            "training seconds": _spread(row, "seconds", 1),
            "peak MB": _number(row["peak_mb_mean"], ",.0f"),
            "MB added": _number(row["added_mb_mean"], ",.0f"),
        }
        | ({"peak GPU MB": _number(row["peak_gpu_mb_mean"], ",.0f")} if on_gpu else {})
        for row in summary.to_dict("records")
    )


def render(summary: pd.DataFrame) -> str:
    """The scores of `summarise` for a terminal."""
    return as_text({"Test scores": scores_table(summary)}, [])


def _names(row: dict[Any, Any]) -> dict[str, str]:
    runs = ", ".join(f"{row[state]} {state}" for state in STATES if row[state])
    return {name: row[name] for name in GROUP} | {"runs": runs}


def _number(value: float, style: str) -> str:
    return format(value, style) if pd.notna(value) else EMPTY


def _spread(row: dict[Any, Any], name: str, places: int) -> str:
    values = (row[f"{name}_mean"], row[f"{name}_std"])
    return " ± ".join(f"{value:.{places}f}" for value in values if pd.notna(value)) or EMPTY


def _interval(low: float, high: float, style: str) -> str:
    return f"{low:{style}} to {high:{style}}" if pd.notna(low) else EMPTY
