"""Train the bundled `home` model. docs/home-model.md is its card.

python export/recipes/home.py [DATA] [OUT.tflite]
"""

import csv
import re
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tfsed.audio import find_audio, write_wav
from tfsed.audio.discovery import select_evenly
from tfsed.cli.tensorflow_setup import start_tensorflow
from tfsed.cli.terminal import configure_logging
from tfsed.data.manifest import Manifest
from tfsed.data.synthesis.alarms import ALARM_GENERATORS, SAMPLE_RATE
from tfsed.data.synthesis.mixing import Mixing

STEPS = 4_000
FALSE_ALARMS_PER_HOUR = 4.5
MAX_CLIPS_PER_LABEL = 120  # of each label of the corpus
GENERATED_CLASSES = ("doorbell", "smoke_alarm")
GENERATED_CLIP_COUNT = 300
CLASSES_BY_CORPUS_LABEL = {
    "angerdog": "dog",
    "car_horn": "car_horn",
    "cat": "cat",
    "clapping": "clapping",
    "clock_alarm": "alarm",
    "coughing": "cough",
    "crying_baby": "baby_cry",
    "dog": "dog",
    "door_wood_knock": "knock",
    "glass_breaking": "glass_break",
    "laughing": "laughter",
    "micro_pack_cat_meows": "cat",
    "police_siren": "siren",
    "rooster": "rooster",
    "siren": "siren",
    "sneezing": "sneeze",
    "snoring": "snore",
    "speaking": "speech",
    "speech": "speech",
}
# In the packs of sound effects, a file's original name is its only label.
CLASSES_BY_FILE_PATTERN = {r"glass_break": "glass_break"}
# These hold sounds of the classes too, but not reliably, so they are neither examples nor negatives.
AMBIGUOUS_PATTERN = r"voice|vocal|bark|cough|laugh|snor|alarm|siren|glass|knock|cat\b|dog|announcer"
CLASSES_BY_OFFICE_LABEL = {"cough": "cough", "knock": "knock", "laughter": "laughter", "speech": "speech"}
CREDITS = """\
Events: ESC-50, Karol J. Piczak (CC BY-NC 3.0 as a set; only clips under CC0 or CC BY); FSC22, \
Bandara et al. (CC0 and CC BY); Donate-a-cry corpus (ODbL 1.0); speechocean762; Precise Community Data \
(public domain); DCASE 2016 Task 2, Grégoire Lafay, IRCCYN (CC BY 3.0); CC0 sound packs; \
CC-Sounds (CC0 and CC BY).
Ambience: kvgarlic and felix.blume (CC0); ezwa (public domain); gezortenplotz, alex36917 and SDLx (CC BY); \
Speech Commands, Pete Warden (CC BY 4.0). Rooms: OpenAIR contributors (public domain).
smoke_alarm and doorbell trained on generated sounds only. This is not a safety device."""


def get_class(row: dict[str, str]) -> str | None:
    by_name = (
        label for pattern, label in CLASSES_BY_FILE_PATTERN.items() if re.search(pattern, row["original"])
    )
    return CLASSES_BY_CORPUS_LABEL.get(row["label"]) or next(by_name, None)


def list_recorded_clips(data: Path, rows: list[dict[str, str]]) -> Iterator[tuple[Path, str]]:
    for corpus_label, label in sorted({(row["label"], label) for row in rows if (label := get_class(row))}):
        paths = [
            data / "corpus" / r["filename"]
            for r in rows
            if (r["label"], get_class(r)) == (corpus_label, label)
        ]
        yield from ((path, label) for path in select_evenly(paths, MAX_CLIPS_PER_LABEL))
    for office_label, label in CLASSES_BY_OFFICE_LABEL.items():
        yield from ((path, label) for path in find_audio([data / "office" / "train" / office_label]))


def write_generated_clips(directory: Path) -> Iterator[tuple[Path, str]]:
    rng = np.random.default_rng(1)
    for label in GENERATED_CLASSES:
        for index in range(GENERATED_CLIP_COUNT):
            path = directory / f"{label}_{index}.wav"
            write_wav(path, ALARM_GENERATORS[label](rng), SAMPLE_RATE)
            yield path, label


def main(data_directory: str = "../shared/data", output: str = "home.tflite") -> None:
    configure_logging()
    start_tensorflow()
    from tfsed.cli.validation_table import print_training_result
    from tfsed.training import Sounds, train_and_export
    from tfsed.training.heads.negatives import Negatives

    data = Path(data_directory)
    with (data / "corpus" / "manifest.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    # The shipped negatives are from this corpus, so its labels say which of them to leave out.
    excluded = [
        i
        for i, row in enumerate(rows)
        if get_class(row) or re.search(AMBIGUOUS_PATTERN, row["original"].lower())
    ]
    negatives = Negatives.load()
    is_excluded = np.isin(negatives.clip_ids, excluded) | np.isin(negatives.kinds, GENERATED_CLASSES)
    ambience = [
        data / "corpus" / row["filename"]
        for row in rows
        if row["kind"] == "ambience" and float(row["duration_s"]) >= 15
    ]
    with tempfile.TemporaryDirectory() as directory:
        manifest = Manifest(
            [*list_recorded_clips(data, rows), *write_generated_clips(Path(directory))],
            find_audio([data / "background" / "train"]) + ambience,
            find_audio([data / "rooms" / "train"]),
        )
        sounds = Sounds.from_manifest(manifest, overlapping=True)
    mixing = Mixing(overlap_share=0.1, excerpt_share=0.06, speed=1.17, snr_db=(-3, 4, 25))
    result = train_and_export(
        replace(sounds, mixing=mixing, spec=replace(sounds.spec, credits=CREDITS)),
        output,
        steps=STEPS,
        false_alarms_per_hour=FALSE_ALARMS_PER_HOUR,
        negatives=negatives.select_records(~is_excluded),
    )
    print_training_result(result)


if __name__ == "__main__":
    main(*sys.argv[1:])
