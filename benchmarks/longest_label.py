"""The fraction of clips, in class directories, whose class is the label with the longest detected duration.

python benchmarks/longest_label.py MODEL.tflite DIRECTORY
"""

import sys
from collections import defaultdict
from pathlib import Path

from tfsed import Detector
from tfsed.audio import find_audio


def main(model: str, directory: str) -> None:
    detector = Detector(model)
    paths = find_audio([Path(directory)])
    correct_count = 0
    for path in paths:
        durations: dict[str, float] = defaultdict(float)
        for event in detector.detect(path):
            durations[event.label] += event.offset - event.onset
        correct_count += max(durations, key=durations.__getitem__, default=None) == path.parent.name
    print(f"{correct_count} of {len(paths)} ({correct_count / len(paths):.1%})")


if __name__ == "__main__":
    main(*sys.argv[1:])
