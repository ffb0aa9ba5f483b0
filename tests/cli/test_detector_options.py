import argparse
import re
from dataclasses import replace
from pathlib import Path

import pytest

from tfsed.cli.detector_options import add_detector_arguments, load_detector
from tfsed.model_file.container import ModelFile

CONFORMANCE_DIRECTORY = Path(__file__).parents[2] / "export" / "conformance"
MODEL = CONFORMANCE_DIRECTORY / "exclusive.tflite"
SCENE = CONFORMANCE_DIRECTORY / "scene.wav"


def parse_detector(*arguments, model=MODEL):
    parser = argparse.ArgumentParser()
    add_detector_arguments(parser)
    return load_detector(parser.parse_args(["--model", str(model), *arguments]))


@pytest.mark.parametrize("values", [["knock,ring"], ["Ring, KNOCK,"], ["knock;ring"], ["ring", "knock"]])
def test_labels_accept_separators_and_repetition(values):
    assert parse_detector(*(f"--labels={value}" for value in values)).labels == ("knock", "ring")


@pytest.mark.parametrize(
    "values", [["knock=0.8", "ring=.25"], ["knock=0.8,ring=0.25"], ["Knock = 0,8, ring=0,25"]]
)
def test_threshold_accepts_separators_and_decimal_commas(values):
    decoding = parse_detector(*(f"--threshold={value}" for value in values)).spec.decoding
    assert [rule.threshold for rule in decoding] == [0.8, 0.25, 0.5]


def test_label_may_contain_a_comma(tmp_path):
    model = ModelFile.read(MODEL)
    spec = replace(model.spec, labels=("Dog, barking", "ring", "whistle"))
    path = tmp_path / "model.tflite"
    path.write_bytes(replace(model, spec=spec).to_bytes())
    detector = parse_detector("--labels", "dog, barking", "--threshold", "dog, barking=0.9", model=path)
    assert (detector.labels, detector.spec.decoding[0].threshold) == (("Dog, barking",), 0.9)


@pytest.mark.parametrize("mode", [[], ["--raw"], ["--tags"]])
def test_detect_prints_only_selected_labels(command, mode):
    status, output, _ = command("detect", SCENE, "--model", MODEL, "--labels", "ring", *mode)
    assert status == 0
    assert set(re.findall("knock|ring|whistle", output.replace(str(SCENE), ""))) == {"ring"}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--labels=dog", "knock, ring, whistle"),
        ("--threshold=dog=0.8", "knock, ring, whistle"),
        ("--threshold=0.8", "as in dog=0.8"),
        ("--threshold=knock=high", "as in dog=0.8"),
        ("--threshold=knock=80", "from 0 to 1"),
    ],
)
def test_invalid_class_option_gives_one_line(refusal, option, message):
    assert message in refusal("detect", SCENE, "--model", MODEL, option)
