"""report.html, of a run or of a comparison."""

from fnd.evaluation.report.building import ScoringReporter, build_report, reporter, write_report

__all__ = ["ScoringReporter", "build_report", "reporter", "write_report"]
