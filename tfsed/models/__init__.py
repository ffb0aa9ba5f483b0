"""Functional Keras models, from audio to scores."""

from tfsed.models.band_model import BandModel
from tfsed.models.crnn import CRNN
from tfsed.models.custom_model import CustomModel, from_keras
from tfsed.models.factory import build, change_bound, continued, load_model, mobile
from tfsed.models.paper_model import PaperModel
from tfsed.models.signatures import Signature
from tfsed.models.sound_model import SoundModel
from tfsed.models.two_stage import TwoStageModel

__all__ = [
    "CRNN",
    "BandModel",
    "CustomModel",
    "PaperModel",
    "Signature",
    "SoundModel",
    "TwoStageModel",
    "build",
    "change_bound",
    "continued",
    "from_keras",
    "load_model",
    "mobile",
]
