"""Detectors x searches x corpora x seeds or folds, from one YAML file."""

from fnd.evaluation.compare.design import Design
from fnd.evaluation.compare.runner import Hardware, compare
from fnd.evaluation.compare.summary import render, summarise

__all__ = ["Design", "Hardware", "compare", "render", "summarise"]
