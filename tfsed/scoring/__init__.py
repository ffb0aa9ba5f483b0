"""Scoring detected events against reference events, in time that grows with the count of events."""

from tfsed.scoring.detection_errors import DetectionError
from tfsed.scoring.evaluation import Evaluation, evaluate
from tfsed.scoring.file_evaluation import evaluate_files
from tfsed.scoring.matching import match_events, match_onsets
from tfsed.scoring.metrics import compute_f1
from tfsed.scoring.tagging import TagEvaluation, evaluate_tags

__all__ = [
    "DetectionError",
    "Evaluation",
    "TagEvaluation",
    "compute_f1",
    "evaluate",
    "evaluate_files",
    "evaluate_tags",
    "match_events",
    "match_onsets",
]
