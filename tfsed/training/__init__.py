"""Training data sets, tuning, and everything that `tfsed train` does."""

from tfsed.training.clips import Clips
from tfsed.training.recipe import train
from tfsed.training.sounds import Sounds
from tfsed.training.tuning import tune
from tfsed.training.workflow import train_and_export, train_from_manifest

__all__ = ["Clips", "Sounds", "train", "train_and_export", "train_from_manifest", "tune"]
