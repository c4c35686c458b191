"""The detector of "News dissemination false information detection algorithms based on intelligent information
processing and hybrid networks"."""

from fnd.models.hnn.detector import HNN

__all__ = ["HNN"]
