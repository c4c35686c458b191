"""Judging detectors and corpora."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fnd.evaluation.conformance import check_detector, tiny_rows

__all__ = ["check_detector", "tiny_rows"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `fnd audit` does not load the detectors."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from fnd.evaluation import conformance

    return getattr(conformance, name)
