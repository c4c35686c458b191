"""From a config to a run folder, and from a checkpoint to its scores."""

from fnd.runs.calibrating import calibrate
from fnd.runs.fitting import fit
from fnd.runs.folder import RunFolder
from fnd.runs.scoring import score_file, score_test_split

__all__ = ["RunFolder", "calibrate", "fit", "score_file", "score_test_split"]
