"""Write the fixtures in this directory. Run it here, with release 71c55c9 on PYTHONPATH.

`checkpoint.keras` is a run that was interrupted after tuning, so it holds a validation result.
`digests.json` holds the digests of two other runs: one from clip tags, and one from `start=`.
"""

import contextlib
import json
from pathlib import Path

import numpy as np

from tfsed.audio import write_wav
from tfsed.models import load_model
from tfsed.training import Clips, Sounds, recipe, train

for label, frequency in (("high", 1.2), ("low", 0.2)):
    Path("sounds", label).mkdir(parents=True, exist_ok=True)
    for index in range(2):
        tone = 0.2 * np.sin(frequency * (1 + index / 20) * np.arange(1600))
        write_wav(Path("sounds", label, f"{index}.wav"), tone, 8000)


def interrupt_at_step_9(step, step_count):
    if step == 9:
        raise KeyboardInterrupt


recipe.STEPS_PER_ROUND = 2
sounds = Sounds.load("sounds")
with contextlib.suppress(KeyboardInterrupt):
    settings = {"units": 4, "band_units": 4, "filters": 2}
    train(sounds, steps=10, checkpoint=Path("checkpoint.keras"), on_progress=interrupt_at_step_9, **settings)

digests = {
    "tags": recipe._digest([*Clips.load("sounds", preset="crnn-small").contents, 10, 3, {}], None),
    "continued": recipe._digest([*sounds.contents, 10, 0, {}], load_model("checkpoint.keras")),
}
Path("digests.json").write_text(json.dumps(digests, indent=2) + "\n")
