"""Several detectors as one."""

from fnd.models.ensemble.detector import Ensemble

__all__ = ["Ensemble"]
