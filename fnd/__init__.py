"""Fake-news detection on PyTorch Lightning.

Importing this package is instant: torch and Lightning load with the first subpackage that needs them.
"""

import logging

__version__ = "0.1.0"

# Notices (rows dropped, columns chosen) decide whether a score can be trusted, so they show by default.
_log = logging.getLogger(__name__)
_log.setLevel(logging.INFO)
if not logging.getLogger().hasHandlers():
    _log.addHandler(logging.StreamHandler())
    _log.propagate = False
