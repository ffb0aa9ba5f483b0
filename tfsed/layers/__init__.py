"""Keras 3 layers, which also work in your own models."""

from tfsed.layers.band_cell import BandCell, BandState
from tfsed.layers.band_encoder import BandEncoder
from tfsed.layers.band_features import BandFeatures
from tfsed.layers.baseline_cells import ACTCell, DACTCell
from tfsed.layers.gated_blocks import BandSplit
from tfsed.layers.halting import halting_margin
from tfsed.layers.hidact import HiDACT, HiDACTCell, PonderCost, SigmoidHiDACTCell
from tfsed.layers.log_mel import LogMel
from tfsed.layers.pooling import FrequencyPool, TimePool
from tfsed.layers.window_contrast import WindowContrast

__all__ = [
    "ACTCell",
    "BandCell",
    "BandEncoder",
    "BandFeatures",
    "BandSplit",
    "BandState",
    "DACTCell",
    "FrequencyPool",
    "HiDACT",
    "HiDACTCell",
    "LogMel",
    "PonderCost",
    "SigmoidHiDACTCell",
    "TimePool",
    "WindowContrast",
    "halting_margin",
]
