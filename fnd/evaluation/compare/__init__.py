"""Detectors x searches x corpora x seeds or folds, from one YAML file."""

from fnd.evaluation.compare.design import Design
from fnd.evaluation.compare.outcome import Results, results
from fnd.evaluation.compare.runner import Hardware, compare
from fnd.evaluation.compare.scale import Scale
from fnd.evaluation.compare.summary import summarise
from fnd.evaluation.compare.tables import render

__all__ = ["Design", "Hardware", "Results", "Scale", "compare", "render", "results", "summarise"]
