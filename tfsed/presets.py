"""The table of presets: everything that differs between the networks that tfsed trains.

To add a preset, write its model class and add a row to `PRESETS`. Other code reads a row's fields and never
compares preset names. Importing this module does not import TensorFlow.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from tfsed.errors import TfsedError
from tfsed.model_file.spec import Decoding

DEFAULT_POOLING = "linear_softmax"
FREQUENCY_POOLINGS = ("average", "linear_softmax", "attention", "none")
TIME_POOLINGS = ("average", "max", "linear_softmax", "attention")
UNQUANTIZED, FLOAT16, INT8_WEIGHTS, INT8 = QUANTIZATIONS = ("none", "float16", "int8-weights", "int8")
BOUNDS = ("exact", "paper")


@dataclass(frozen=True)
class OptimizerConfig:
    """A Keras optimizer and its learning rate schedule."""

    class_name: str  # in `keras.optimizers`
    learning_rate: float
    schedule: Literal["constant", "cosine", "step"] = "constant"
    warmup_share: float = 0.0  # of the steps of a cosine schedule
    decay_step: int = 0  # where a step schedule divides the learning rate by 10
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Recipe:
    """How a model trains on scenes with frame targets."""

    optimizer: OptimizerConfig
    batch_size: int  # scenes
    steps: int = 0  # 0 follows the data
    peak_weight: float = 0.0  # see `DetectionLoss`
    augments_scenes: bool = False  # if false, recordings are mixed unchanged, as in the HiDACT paper
    final_share: float = 0.0  # of the steps, which run after tuning and include the validation set
    has_verifier: bool = False  # if the preset and the data suit one
    trainer: str = "tfsed.training.fitting:fit_and_tune"  # "module:function" that takes a `TrainingRun`


PRETRAINED, OWN, SHORT, PAPER = "pretrained", "own", "short", "paper"
DEFAULT_FALSE_ALARMS_PER_HOUR = 3.0
_OWN_RECIPE = Recipe(
    OptimizerConfig(
        "Muon",
        8e-3,
        "cosine",
        warmup_share=1 / 25,
        arguments={
            "weight_decay": 0.15,
            "global_clipnorm": 1.0,
            "exclude_layers": ["classifier", "gate", "scores", "tags"],
        },
    ),
    batch_size=32,
    peak_weight=0.1,
    augments_scenes=True,
    final_share=0.35,
    has_verifier=True,
)
RECIPES = {
    # Its heads have an optimizer of their own. The other fields serve `Sounds.dataset` and `model.fit`.
    PRETRAINED: replace(_OWN_RECIPE, steps=2_000, trainer="tfsed.training.heads.recipe:fit_pretrained"),
    OWN: _OWN_RECIPE,
    SHORT: Recipe(
        OptimizerConfig("Adam", 3e-3, "cosine", arguments={"beta_2": 0.99, "global_clipnorm": 1.0}),
        batch_size=16,
        steps=2_500,
    ),
    PAPER: Recipe(OptimizerConfig("Adam", 1e-4), batch_size=16, steps=100_000),
}


@dataclass(frozen=True)
class Augmentation:
    """How tagged clips are augmented. A size is the maximum that is drawn, and a share is a probability."""

    tempo: float = 0.25  # depth of the time warp. The clip keeps its length, so it loses no event.
    shift_bins: float = 3.0
    eq_db: float = 4.0
    gain_db: float = 15.0
    overlay_share: float = 0.3  # clips that are mixed with another clip, and take its tags too
    pause: float = 0.2  # length of an inserted background-only segment, as a share of the clip
    bed_share: float = 0.7  # clips that get a second background
    empty_share: float = 0.04  # clips that are replaced by a background or by silence
    mixup_share: float = 0.15
    time_stripe_s: float = 0.2  # SpecAugment draws two masks on each axis
    frequency_stripe_bins: int = 8


@dataclass(frozen=True)
class FrontEnd:
    """The settings of `LogMel`, relative to the frame."""

    spectra_per_frame: int
    hops_per_window: int = 0  # 0 gives the shortest usable window, and raises `min_hz` to suit it
    mel_bins: int = 64
    min_hz: float = 50.0
    max_hz: float | None = None


@dataclass(frozen=True, kw_only=True)
class Preset:
    """One network, and how it is trained."""

    # The network
    model_class: str  # "module:class" of a `SoundModel`
    two_stage_class: str = ""  # the same with a verifier, if the pretrained stages fit it
    settings: Mapping[str, Any] = field(default_factory=dict)  # its keyword arguments
    overlap_settings: Mapping[str, Any] = field(default_factory=dict)  # added for overlapping frame targets
    front_end: FrontEnd

    # The model's spec
    bands: int = 1
    sample_rate: int = 0  # 0 follows the data
    frame_samples: int = 0  # 0 follows the data
    frame_scale: int = 1  # multiplies a frame length that follows the data
    is_windowed: bool = False  # runs on long windows, and trains on clip tags only
    overlap_decoding: Decoding = field(default=Decoding(threshold=0.5, low_threshold=0.2))  # before tuning

    # Training
    recipe: str = OWN
    optimizer: OptimizerConfig | None = None  # replaces the recipe's
    steps: int = 0  # replaces the recipe's
    augmentation: Augmentation | None = None  # for clip tags
    clip_batch_size: int = 16
    uses_xla: bool = True
    has_other_class: bool = False  # if false, unlabeled sounds train as background

    # Options
    supports_overlap: bool = False
    supports_bound: bool = False
    supports_pooling: bool = False

    @property
    def supports_scenes(self) -> bool:
        """Whether it trains on mixed scenes with frame targets."""
        return not self.is_windowed

    @property
    def supports_tags(self) -> bool:
        """Whether it trains on clip tags."""
        return self.augmentation is not None


def _define_paper_system(system: str, **fields: Any) -> Preset:
    """One of the systems that the HiDACT paper compares."""
    return Preset(
        model_class="tfsed.models.paper_model:PaperModel",
        settings={"system": system},
        front_end=FrontEnd(spectra_per_frame=1, hops_per_window=4, mel_bins=128, min_hz=0),
        bands=8,
        sample_rate=16_000,
        frame_samples=256,
        recipe=SHORT,
        **fields,
    )


_SMALL_CRNN = Preset(
    model_class="tfsed.models.crnn:CRNN",
    settings={"small": True},
    front_end=FrontEnd(spectra_per_frame=4),
    frame_scale=2,
    is_windowed=True,
    augmentation=Augmentation(),
    supports_overlap=True,
    supports_pooling=True,
)

MOBILE = "mobile"  # the default
PRESETS = {
    MOBILE: Preset(
        model_class="tfsed.models.band_model:BandModel",
        two_stage_class="tfsed.models.two_stage:TwoStageModel",
        overlap_settings={"units": 128, "band_units": 96, "filters": 48},
        front_end=FrontEnd(spectra_per_frame=2),
        bands=3,
        augmentation=Augmentation(overlay_share=0.15, bed_share=0.5, mixup_share=0),  # too small for more
        has_other_class=True,
        supports_overlap=True,
        supports_bound=True,
        supports_pooling=True,
    ),
    "hidact": _define_paper_system("hidact", supports_bound=True),
    "act": _define_paper_system("act"),
    "dact": _define_paper_system("dact", supports_bound=True),
    "sb": _define_paper_system("sb"),
    "sbr": _define_paper_system("sbr"),
    "fb1": _define_paper_system("fb1"),
    "fb3": _define_paper_system("fb3", uses_xla=False),  # XLA is slow at its convolutions.
    # The frequency pooling paper's settings. Kong et al. merge gaps and drop events of up to 100 ms.
    "crnn": replace(
        _SMALL_CRNN,
        settings={"small": False},
        front_end=FrontEnd(spectra_per_frame=8, hops_per_window=4, max_hz=14_000),  # 40 ms every 10 ms
        sample_rate=32_000,
        frame_samples=2_560,
        frame_scale=1,
        overlap_decoding=Decoding(threshold=0.3, low_threshold=0.1, max_gap_frames=1, min_frames=2),
        optimizer=OptimizerConfig("Adam", 1e-3, "step", decay_step=50_000),
        steps=60_000,
        augmentation=Augmentation(0, 0, 0, 0, 0, 0, 0, 0, mixup_share=1, time_stripe_s=0.64),
        clip_batch_size=32,
    ),
    "crnn-small": _SMALL_CRNN,
}


def get_preset(name: str) -> Preset:
    """Look up a row of `PRESETS`, or raise `TfsedError`."""
    if name not in PRESETS:
        raise TfsedError(f"`preset` must be one of {', '.join(PRESETS)}. Received: preset={name!r}")
    return PRESETS[name]


def get_recipe(name: str) -> Recipe:
    """Look up a row of `RECIPES`, or raise `TfsedError`."""
    if name not in RECIPES:
        raise TfsedError(f"`recipe` must be one of {', '.join(RECIPES)}. Received: recipe={name!r}")
    return RECIPES[name]


def list_presets(field_name: str) -> list[str]:
    """The names of the presets for which a field of `Preset`, such as `supports_tags`, is true."""
    return [name for name, preset in PRESETS.items() if getattr(preset, field_name)]
