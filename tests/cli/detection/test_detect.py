import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tfsed.annotations import has_labels, read_events, read_labelled_audio, read_result_rows, write_events
from tfsed.audio import find_audio, read_audio, write_wav
from tfsed.cli.main import main
from tfsed.events import Event
from tfsed.survey import MetadataReader


@pytest.fixture(autouse=True)
def recordings(tmp_path, tmp_path_factory, monkeypatch, scene):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    for directory in ("in/a", "in/鳥"):
        Path(directory).mkdir(parents=True)
    write_wav("in/a/x.WAV", scene, 16_000)
    write_wav("in/鳥/x.WAV", scene[:100], 16_000)
    Path("in/a/._x.WAV").write_text("resource fork")


def detect(arguments):
    return main(["detect", "--sensitivity", "1", *arguments.split()])


def get_timeline(events):
    return [(event.label, round(event.onset, 4), round(event.offset, 4)) for event in events]


def test_results_go_to_stdout_with_no_messages(capfd, events):
    assert detect("in") == 0
    output, messages = capfd.readouterr()
    header, *rows, silent = output.splitlines()
    assert header == "filename\tonset\toffset\tevent_label\tscore"
    assert [row.split("\t")[::3] for row in rows] == [["in/a/x.WAV", event.label] for event in events]
    assert (silent, messages) == ("in/鳥/x.WAV\t\t\t\t", "")


@pytest.mark.parametrize(
    "output", ["o.tsv", "o.CSV", "o.jsonl", "o.dat --format csv", "o.tsv --report o.html"]
)
def test_output_tables_round_trip(output, events):
    assert detect(f"in -o {output}") == 0
    table = read_events(output.split()[0])
    assert {name: get_timeline(detected) for name, detected in table.items()} == {
        "in/a/x.WAV": get_timeline(events),
        "in/鳥/x.WAV": [],
    }


@pytest.mark.parametrize("format", ["audacity", "raven"])
def test_label_files_are_written_beside_recordings(format, events):
    assert detect(f"in --format {format} -o in") == 0
    labelled = read_labelled_audio("in")
    assert [get_timeline(labelled[path]) for path in find_audio([Path("in")])] == [get_timeline(events), []]


def write_truncated_recording():
    """Write the first 6.25 of the scene's 8 seconds, under a header that states all of them."""
    Path("in/cut.wav").write_bytes(Path("in/a/x.WAV").read_bytes()[:200_044])


@pytest.mark.parametrize("jobs", [1, 2])
def test_bad_files_are_named_and_decodable_events_are_kept(events, capsys, jobs):
    write_truncated_recording()
    Path("in/empty.mp3").touch()
    soundfile.write("in/loud.wav", np.full(100, 9000.0), 16_000, "FLOAT")
    assert detect(f"in -o o.tsv --jobs {jobs}") == 1
    *messages, summary = capsys.readouterr().err.splitlines()
    assert [line.split()[1].rstrip(":") for line in messages] == ["in/cut.wav", "in/empty.mp3", "in/loud.wav"]
    assert "from 6.25 s to 8.00 s" in messages[0]
    assert summary == "tfsed: 2 of 5 files could not be read; 1 of 5 files could be read only in part"
    table = read_events("o.tsv")
    assert list(table) == ["in/a/x.WAV", "in/cut.wav", "in/鳥/x.WAV"]
    assert get_timeline(table["in/cut.wav"])[:2] == get_timeline(events)[:2]


def test_run_that_reads_nothing_keeps_the_earlier_result():
    Path("empty.mp3").touch()
    assert detect("in -o o.tsv") == 0
    expected = Path("o.tsv").read_bytes()
    assert detect("empty.mp3 -o o.tsv") == 1
    assert Path("o.tsv").read_bytes() == expected


@pytest.mark.parametrize("option", ["--tags", "--raw"])
def test_truncated_file_gives_tags_and_runs(events, capsys, option):
    write_truncated_recording()
    assert detect(f"in/cut.wav {option}") == 1
    assert events[0].label in capsys.readouterr().out


def test_truncated_file_gives_report_plot_and_clips(capsys):
    write_truncated_recording()
    assert detect("in/cut.wav -o o.tsv --report o.html --plot o.png --save-clips clips") == 1
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert "in/cut.wav" in Path("o.html").read_text()
    assert Path("o.png").read_bytes().startswith(b"\x89PNG")
    assert len(find_audio([Path("clips")])) == len(read_events("o.tsv")["in/cut.wav"]) >= 2


@pytest.mark.parametrize(
    "output",
    [
        "-o o.tsv",
        "-o o.csv --clock",
        "-o o.jsonl",
        "-o o.selections.txt",
        "-o o.tsv --tags",
        "--report o.html",
        "--plot o.png",
    ],
)
def test_rerun_replaces_its_result_until_it_is_edited(output, capsys):
    path = Path(output.split()[1])
    assert detect(f"in/a/x.WAV {output} --max-bands 1") == 0
    path.chmod(0o600)
    assert detect(f"in/a/x.WAV {output}") == 0
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert sorted(Path().iterdir()) == [Path("in"), path]
    edited = path.read_bytes().replace(b"knock", b"phone").replace(b"IEND", b"iend")
    path.write_bytes(edited)
    assert detect(f"in/a/x.WAV {output}") == 1
    assert "has changed since tfsed wrote it" in capsys.readouterr().err
    assert path.read_bytes() == edited
    assert detect(f"in/a/x.WAV {output} --force") == 0
    assert path.read_bytes() != edited


@pytest.mark.parametrize(
    ("option", "name", "content"),
    [
        ("-o", "x.txt", "1.000000\t2.000000\tknock\n"),
        ("-o", "events.tsv", "filename\tonset\toffset\tevent_label\nx.WAV\t1.0000\t2.0000\tknock\n"),
        ("-o", "events.csv", "filename,onset,offset,event_label,score\nx.WAV,1.5,2,knock,0.9\n"),
        ("-o", "weak.tsv", "filename\tevent_labels\nx.WAV\tknock\n"),
        ("-o", "events.jsonl", '{"filename": "x.WAV", "onset": 1, "offset": 2, "event_label": "knock"}\n'),
        ("-o", "x.selections.txt", "Selection\tBegin Time (s)\tEnd Time (s)\n1\t1.0\t2.0\n"),
        ("--report", "index.html", "<!doctype html><title>home</title>"),
        ("--plot", "photo.png", "\x89PNG"),
    ],
)
def test_users_file_is_replaced_only_with_force(option, name, content, capsys):
    Path(name).write_text(content)
    assert detect(f"in/a/x.WAV {option} {name}") == 1
    assert "--force" in capsys.readouterr().err
    assert Path(name).read_text() == content
    assert detect(f"in/a/x.WAV {option} {name} --force") == 0
    assert Path(name).read_bytes() != content.encode()


@pytest.mark.parametrize("name", ["events.tsv", "events.jsonl", "x.selections.txt"])
def test_reference_with_the_result_columns_is_not_replaced(name):
    write_events(name, {"x.WAV": [Event("knock", 1, 2)]})
    assert detect(f"in/a/x.WAV -o {name}") == 1
    assert list(read_events(name).values()) == [[Event("knock", 1, 2)]]


@pytest.mark.parametrize(("format", "expected_status"), [("audacity", 1), ("raven", 0)])
def test_rerun_onto_a_label_directory_refuses_only_audacity_tracks(format, expected_status):
    assert detect(f"in --format {format} -o labels") == 0
    assert detect(f"in --format {format} -o labels") == expected_status


@pytest.mark.parametrize("suffix", ["tsv", "csv", "jsonl", "selections.txt"])
def test_result_without_a_checksum_record_is_replaced_and_backed_up(suffix):
    assert detect(f"in/a/x.WAV -o first.{suffix} --raw") == 0
    shutil.copy(f"first.{suffix}", f"copy.{suffix}")
    assert detect(f"in/a/x.WAV -o copy.{suffix}") == 0
    assert Path(f"copy.{suffix}.tfsed-backup").read_bytes() == Path(f"first.{suffix}").read_bytes()


@pytest.mark.parametrize("output", ["--report o.html", "--plot o.png", "--plot o.svg", "--plot o.pdf"])
def test_report_or_plot_is_recognized_without_a_checksum_record(output):
    assert detect(f"in/鳥/x.WAV {output}") == 0
    shutil.rmtree(os.environ["XDG_STATE_HOME"])
    assert detect(f"in/鳥/x.WAV {output}") == 0


def test_fifo_and_null_device_are_written_to(capsys):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path("pipe").read_text)
        try:
            assert detect("in -o pipe") == 0
        except BaseException:
            Path("pipe").write_text("")  # Unblocks the reader.
            raise
    assert detect("in") == 0
    assert received.result() == capsys.readouterr().out
    assert Path("pipe").is_fifo()
    assert detect("in -o /dev/null --report /dev/null") == 0
    assert Path("/dev/null").is_char_device()


@pytest.mark.parametrize("arguments", ["detect in", "info office"])
def test_closed_pipe_is_quiet_and_full_disk_gives_one_line(arguments, require):
    require(Path("/dev/full").exists(), "/dev/full")
    command = [sys.executable, "-m", "tfsed", *arguments.split()]
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "wb") as closed_pipe, Path("/dev/full").open("wb") as full_disk:
        results = [
            subprocess.run(command, stdout=file, stderr=subprocess.PIPE) for file in (closed_pipe, full_disk)
        ]
    actual = [(result.returncode, result.stderr) for result in results]
    assert actual == [(141, b""), (1, b"tfsed: No space left on device\n")]


def test_clock_columns_and_clips_have_site_and_time(events):
    Path("in/a/x.WAV").rename("20240501_060000.WAV")
    assert detect("20240501_060000.WAV -o o.tsv --site pond --recorder-timezone UTC --save-clips clips") == 0
    extras = read_result_rows("o.tsv")[0].extras
    assert extras["site"] == "pond"
    assert extras["onset_datetime"].startswith(f"2024-05-01T06:00:0{int(events[0].onset)}")
    [clip] = Path("clips").glob(f"*/*_{events[0].onset:.2f}s_*.wav")
    start, site = MetadataReader().read(clip)
    assert (site, start.hour) == ("pond", 6)
    assert start.second + start.microsecond / 1e6 == pytest.approx(events[0].onset, abs=0.002)


@pytest.mark.parametrize("rerun_option", ["", "--max-bands 3"])
def test_moved_and_deleted_clips_are_not_saved_again(rerun_option, capsys):
    assert detect("in --labels knock --save-clips clips") == 0
    relabeled, rejected, *_ = find_audio([Path("clips")])
    Path("clips/other").mkdir()
    relabeled.rename(Path("clips/other") / relabeled.name)
    rejected.unlink()
    expected = find_audio([Path("clips")])
    assert detect(f"in --labels knock --save-clips clips {rerun_option}") == 0
    assert find_audio([Path("clips")]) == expected
    assert "that an earlier run saved" in capsys.readouterr().err
    Path("clips/.tfsed-clips").unlink()
    assert detect("in --labels knock --save-clips clips") == 0
    assert (rejected.exists(), relabeled.exists()) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in/a/x.WAV -o in/a/x.WAV --format tsv", "over the input"),
        ("in/a/x.WAV --report link.html", "over the input"),
        ("in/a/x.WAV -o in/鳥/x.WAV --format tsv", "named like a recording"),
        ("in -o o.tsv --report o.tsv", "same name"),
        ("in -o o.xlsx", "cannot tell the format"),
        ("in -o o.txt", "holds one recording"),
        ("in -o in", "is a directory"),
        ("in -o missing/o.tsv", "does not exist"),
        ("in/a/x.WAV -o in/a/x.WAV --format tsv --force", "over the input"),
        ("in/a/x.WAV -o o.txt --clock", "clock times"),
        ("in --jobs 0", "jobs=0"),
        ("in --plot o.png", "one recording"),
        ("in/a/x.WAV --channel 1", "no channel 1"),
        ("missing.wav", "does not exist"),
    ],
)
def test_invalid_arguments_give_one_line_and_change_no_file(arguments, cause, capsys):
    Path("link.html").symlink_to("in/a/x.WAV")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert detect(arguments) == 1
    [message] = capsys.readouterr().err.splitlines()
    assert cause in message
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


@pytest.mark.parametrize(("gains", "option"), [((1, -1), ""), ((0, 1), "--channel 1")])
def test_selected_or_canceling_channels_give_the_events(scene, events, gains, option):
    soundfile.write("two.flac", np.outer(scene, gains).astype(np.int16), 16_000)
    assert detect(f"two.flac -o o.tsv {option}") == 0
    assert get_timeline(read_events("o.tsv")["two.flac"]) == get_timeline(events)


def test_event_that_runs_to_the_last_sample_is_reported(unfinished):
    write_wav("end.wav", np.append(unfinished, unfinished[-80:]), 16_000)
    detect("end.wav -o o.tsv")
    assert read_events("o.tsv")["end.wav"][-1].offset == pytest.approx((len(unfinished) + 80) / 16_000)


def test_raw_gives_the_runs_of_frames(detector):
    detect("in/a --raw -o o.tsv")
    assert get_timeline(read_events("o.tsv")["in/a/x.WAV"]) == get_timeline(
        detector.scores("in/a/x.WAV").runs()
    )


def test_clips_are_saved_in_class_directories(events):
    write_wav("in/鳥/x.WAV", read_audio("in/a/x.WAV")[0] * 0.999, 16_000)
    for _ in range(2):
        assert detect("in -o o.tsv --save-clips clips") == 0
    detected = [event for events in read_events("o.tsv").values() for event in events]
    clips = [(clip.parent.name, len(read_audio(clip)[0])) for clip in find_audio([Path("clips")])]
    assert sorted(clips) == sorted((e.label, round((e.offset - e.onset) * 16_000)) for e in detected)
    assert not has_labels("clips")


@pytest.mark.parametrize("name", ["in/a/x.WAV", "in/鳥/x.WAV"])
def test_plot_is_written_even_for_a_clip_shorter_than_a_frame(name):
    assert detect(f"{name} --plot o.png") == 0
    assert Path("o.png").read_bytes().startswith(b"\x89PNG")


def test_real_files_in_every_format(shared_data):
    shutil.copytree(shared_data / "formats", "formats")
    assert detect("formats -o o.tsv --report o.html --save-clips clips") == 0
    assert len(read_events("o.tsv")) == 21
