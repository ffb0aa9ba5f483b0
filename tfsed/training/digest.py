"""The digest that identifies a training run, so that a checkpoint resumes only the run that wrote it.

Checkpoints store the digest, so the text that is hashed is a file format. It does not depend on the present
names of classes, and an added field counts only when it differs from its default.
"""

import dataclasses
import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from tfsed.data.synthesis.mixing import Mixing
from tfsed.events import Event
from tfsed.model_file.spec import Decoding, ModelSpec
from tfsed.presets import Augmentation

# Each class's stored name, and the fields that are always written, in order. Do not add to the fields.
_RECORD_FORMATS: dict[type, tuple[str, str]] = {
    Event: ("Event", "label onset offset score"),
    Decoding: ("Decoding", "threshold max_gap_frames min_frames low_threshold tag_threshold"),
    ModelSpec: (
        "ModelSpec",
        "labels sample_rate frame_samples bands decoding block_frames background_threshold switch_evidence "
        "credits kind window_frames context_frames",
    ),
    Mixing: (
        "Mixing",
        "scene_s as_recorded gap_s snr_db background_dbfs speed eq_db room_share splice_share blend_share "
        "tempo swell_db other_share overlap_share steady_share texture_share excerpt_share mute_share "
        "bare_share start_inside_share empty_share",
    ),
    Augmentation: (
        "Augmentation",
        "tempo shift_bins eq_db gain_db overlay_share pause bed_share empty_share mixup_share time_stripe_s "
        "frequency_stripe_bins",
    ),
}


def compute_run_digest(inputs: list, initial_weights: Iterable[np.ndarray] = ()) -> str:
    """Hash everything that determines a training run.

    Args:
        inputs: The data's `digest_inputs`, and then the step count, the seed and the settings.
        initial_weights: Those of the model that the run continues, if any.

    Returns:
        64 hexadecimal digits.
    """
    digest = hashlib.blake2s(_serialize(inputs).encode())
    for array in initial_weights:
        digest.update(array.tobytes())
    return digest.hexdigest()


def _serialize(value: Any) -> str:
    if type(value) in _RECORD_FORMATS or dataclasses.is_dataclass(value):
        return _serialize_record(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_serialize, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(_serialize, value))}{',' if len(value) == 1 else ''})"
    return repr(value)


def _serialize_record(record: Any) -> str:
    class_name, stored_fields = _RECORD_FORMATS.get(type(record), ("", ""))
    names = stored_fields.split()
    for field in dataclasses.fields(record) if dataclasses.is_dataclass(record) else ():
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        if field.name not in names and getattr(record, field.name) != default:
            names.append(field.name)
    return f"{class_name}({', '.join(f'{name}={_serialize(getattr(record, name))}' for name in names)})"
