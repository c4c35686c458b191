"""Putting a trained detector to work: behind an HTTP endpoint, or as an ONNX file."""

from fnd.deploy.export.exported import Exported

__all__ = ["Exported"]
