import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tfsed
from tfsed import Detector
from tfsed.annotations import read_labelled_audio
from tfsed.audio import write_wav
from tfsed.cli.main import COMMANDS, main
from tfsed.model_file.container import ModelFile


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch, demo_clips):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo_clips, "sounds")


@pytest.mark.parametrize("command_name", COMMANDS)
def test_every_help_has_an_example(command_name, capsys):
    with pytest.raises(SystemExit):
        main([command_name, "--help"])
    assert f"tfsed {command_name}" in capsys.readouterr().out.partition("\nexample")[2].partition("\n\n")[0]


@pytest.mark.parametrize(
    "arguments", [["train", "sounds", "-o", "m.tflite"], ["export", "m.keras"], ["demo"]]
)
def test_missing_tensorflow_prints_the_install_command(arguments, tmp_path):
    script = "import sys; sys.modules['tensorflow'] = None; from tfsed.cli.main import main; sys.exit(main())"
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert 'pip install ".[train]"' in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["sounds"]


@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("empty/notes.txt", b"", "no audio"),
        ("ring/bad.wav", b"not audio", "bad.wav"),
        ("loose.wav", b"x", "no class"),
    ],
)
def test_invalid_training_data_is_named_and_the_old_model_is_kept(
    refusal, tmp_path, name, content, expected_message
):
    (tmp_path / "sounds" / name).parent.mkdir(exist_ok=True)
    (tmp_path / "sounds" / name).write_bytes(content)
    (tmp_path / "m.tflite").write_bytes(b"old")
    assert expected_message in refusal("train", "sounds", "-o", "m.tflite")
    assert (tmp_path / "m.tflite").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("train nowhere -o m.tflite", "does not exist"),
        ("train sounds -o sounds/ring/ring_00.wav", "must end in .tflite"),
        ("train sounds -o m.tflite --steps 0", "`steps` must be at least 2"),
        ("train sounds -o m.tflite --from m.keras --preset act", "keeps its own network"),
        ("export sounds/ring/ring_00.wav", "not a .keras model"),
        ("info sounds/ring/ring_00.wav", "not a tfsed model"),
        ("synth sounds -o sounds", "exists"),
        ("synth sounds -o scenes --seconds 1e9", "1 to 120 seconds"),
        ("calibrate office sounds --false-alarms-per-hour 0", "above 0"),
    ],
)
def test_invalid_arguments_print_one_error_line(refusal, arguments, expected_message):
    assert expected_message in refusal(*arguments.split())


def test_synth_writes_scenes_that_read_back_as_training_data(command, tmp_path):
    assert command("synth", "sounds", "-o", "scenes", "--count", 6)[0] == 0
    scenes = read_labelled_audio(tmp_path / "scenes")
    assert len(scenes) == 6
    assert {event.label for events in scenes.values() for event in events} == {"knock", "ring", "whistle"}


@pytest.mark.parametrize("arguments", ["train -o m.tflite", "synth -o scenes"])
@pytest.mark.parametrize("flag", ["--label-column", "--file-column"])
def test_column_options_reach_the_table_reader(command, arguments, flag):
    Path("events.csv").write_text("filename,onset,offset,label\nsounds/ring/ring_00.wav,0,0.5,ring\n")
    status, _, stderr = command(*arguments.split(), "events.csv", flag, "absent")
    assert status == 1
    assert "'absent'" in stderr.splitlines()[-1]


def test_training_continues_with_a_new_class(command, refusal, trained, demo_scene, tmp_path):
    (tmp_path / "more" / "beep").mkdir(parents=True)
    beeps = [0.1 * np.sign(np.sin(frequency * np.arange(8000))) for frequency in np.linspace(0.16, 0.2, 6)]
    for index, beep in enumerate(beeps[1:]):
        write_wav(f"more/beep/{index}.wav", beep, 16_000)
    options = [
        "--from",
        trained.path.with_suffix(".keras"),
        "-o",
        "m.tflite",
        "--steps",
        300,
        "--credits",
        "Ours",
    ]
    assert "would forget" in refusal("train", "more", *options)

    shutil.copy(trained.path, "m.tflite")
    status, stdout, stderr = command("train", "sounds", "more", *options)
    assert (status, stdout.splitlines()[1].split()[0]) == (0, "beep")
    assert "More clips would help most for: beep, knock, ring, whistle." in stdout
    assert sorted(path.name for path in tmp_path.glob("m.*")) == ["m.backup.tflite", "m.keras", "m.tflite"]
    assert Path("m.backup.tflite").read_bytes() == trained.path.read_bytes()
    assert "kept the previous model as m.backup.tflite" in stderr
    samples = np.pad(demo_scene[0], (0, 16_000), mode="wrap")
    samples[-12_000:-4000] += beeps[0]
    labels = [event.label for event in Detector("m.tflite").detect(samples, sample_rate=16_000)]
    assert labels == [*(event.label for event in demo_scene[1]), "beep"]

    assert command("export", "m.keras", "-o", "again.tflite")[0] == 0
    assert Detector("again.tflite").spec == Detector("m.tflite").spec
    _, description, _ = command("info", "m.tflite")
    assert "beep" in description
    assert "Ours" in description
    assert json.loads(command("info", "m.tflite", "--json")[1])["labels"][0] == "beep"


def test_calibrate_removes_false_alarms_and_writes_a_new_file(
    command, refusal, trained, demo_scene, tmp_path
):
    shutil.copy(trained.path, "m.tflite")
    write_wav("room.wav", demo_scene[0][:40_000], 16_000)
    [alarm] = Detector("m.tflite").detect("room.wav")
    assert "will not write over" in refusal("calibrate", "m.tflite", "room.wav", "-o", "m.tflite")

    status, _, stderr = command("calibrate", "m.tflite", "room.wav", "--false-alarms-per-hour", 6)
    assert status == 0
    assert "too short to support 6 an hour, which takes at least 30 minutes" in stderr
    assert Detector("m-calibrated.tflite").detect("room.wav") == []
    old, new = (ModelFile.read(tmp_path / name) for name in ("m.tflite", "m-calibrated.tflite"))
    assert (tmp_path / "m.tflite").read_bytes() == trained.path.read_bytes()
    assert new.graph == old.graph
    changed = [
        old_decoding != new_decoding
        for old_decoding, new_decoding in zip(old.spec.decoding, new.spec.decoding, strict=True)
    ]
    assert changed == [label == alarm.label for label in old.spec.labels]


def test_demo_detects_its_sounds_and_logs_progress(tmp_path):
    result = subprocess.run(
        [sys.executable, "-m", "tfsed", "demo"], capture_output=True, text=True, check=True
    )
    assert "found 6 of the 6 sounds" in result.stdout
    assert all(line.startswith("tfsed: ") for line in result.stderr.splitlines()), result.stderr
    assert "tfsed: step 300 of 600, loss " in result.stderr
    assert (tmp_path / "tfsed-demo" / "scene.png").read_bytes().startswith(b"\x89PNG")


def test_version_flag_prints_the_version(command, capsys):
    with pytest.raises(SystemExit):
        command("--version")
    assert capsys.readouterr().out == f"tfsed {tfsed.__version__}\n"


@pytest.mark.parametrize("arguments", [["info", "office"], ["detect", "--model", "office", "example.wav"]])
def test_bundled_name_selects_the_bundled_model(arguments, command, tmp_path, monkeypatch):
    shutil.copy(Path(__file__).parents[2] / "export" / "example.wav", tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "office").mkdir()  # A directory of that name must not hide the model.
    status, output, _ = command(*arguments)
    assert (status, "knock" in output) == (0, True)


def test_url_in_place_of_a_file_is_refused_without_its_password(refusal):
    message = refusal("detect", "rtsp://user:secret@127.0.0.1/stream")
    assert "tfsed listen" in message
    assert "secret" not in message
