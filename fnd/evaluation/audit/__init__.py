"""Tells whether a corpus can be trusted."""

from fnd.evaluation.audit.report import audit, render

__all__ = ["audit", "render"]
