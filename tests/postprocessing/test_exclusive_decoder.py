import numpy as np
import pytest

from tfsed.model_file.spec import Decoding, ModelSpec
from tfsed.postprocessing.frame_scores import FrameScores

FRAMES = {
    "a": [1, 0, 0, 0],
    "b": [0, 1, 0, 0],
    "h": [0.7, 0, 0, 0.3],
    "o": [0.1, 0, 0.9, 0],
    "O": [0, 0, 1, 0],
    ".": [0, 0, 0, 1],
}


def decode_text(text, switch_evidence=4, **rule):
    """One-second frames: a and b are labels, h is a weak a, o and O are other sounds, . is background."""
    spec = ModelSpec(("a", "b"), 1000, 1000, 3, (Decoding(**rule),) * 2, switch_evidence=switch_evidence)
    scores = np.array([FRAMES[letter] for letter in text])
    return FrameScores(scores, np.ones(len(text)), spec, len(text)).decode(spec)


@pytest.mark.parametrize(
    ("text", "rule", "expected"),
    [
        (".aa..a...aa", {}, [("a", 1, 6), ("a", 9, 11)]),
        ("aa.aa", {"max_gap_frames": 0}, [("a", 0, 2), ("a", 3, 5)]),
        ("aa...bbb.", {"min_frames": 3}, [("b", 5, 8)]),
        ("bbaaaa.", {}, [("a", 0, 6)]),
        ("aaaabbaa.", {}, [("a", 0, 8)]),
        ("aaaabbbb.", {}, [("a", 0, 4), ("b", 4, 8)]),
        ("ooooooaaaaooooo.", {}, [("a", 6, 10)]),
        ("OOaaOOOO", {}, [("a", 2, 4)]),
        ("ooaooo.", {"threshold": 0.5}, []),
        ("hhhhhhhh...hah", {}, [("a", 11, 14)]),
    ],
)
def test_decoder_segments_and_labels_frames(text, rule, expected):
    assert [event[:3] for event in decode_text(text, **rule)] == expected


def test_other_sound_lowers_event_score():
    [clean] = decode_text("aaa")
    [mixed] = decode_text("aoaoa")
    assert (clean.score, mixed.score) == pytest.approx([(3 / 4) ** 0.5, (3.2 / 6) ** 0.5])
