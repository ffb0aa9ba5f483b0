"""Detection over many recordings: in parallel, resumably, and with every output of `tfsed detect`."""

from tfsed.batch.pipeline import detect_files
from tfsed.batch.task import DetectionResult

__all__ = ["DetectionResult", "detect_files"]
