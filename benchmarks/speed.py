"""CPU and memory through every interface, beside YAMNet wherever it has a counterpart.

    python benchmarks/speed.py SCENES [--crnn M.tflite] [--train DATA...] [--scale 0.1]

SCENES holds 16 kHz WAV files and their events.tsv. It needs 2 GB of temporary space, and an idle machine.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import soxr
from processors import GATE_DB, Processor, create_processor
from runs import print_markdown
from yamnet_detect import SAMPLE_RATE, WINDOW_SAMPLES

import tfsed
from tfsed import Event
from tfsed.annotations import read_labelled_audio, write_events
from tfsed.audio import read_audio, write_wav
from tfsed.audio.writer import to_pcm16

TFSED = [sys.executable, "-m", "tfsed"]
YAMNET = [sys.executable, Path(__file__).with_name("yamnet_detect.py")]
PROCESSORS = [sys.executable, Path(__file__).with_name("processors.py")]
IMPORT_ONLY = [sys.executable, "-c", "import av, ai_edge_litert.interpreter"]
CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "libmp3lame", "m4a": "aac"}
# A child's peak memory starts at its parent's, so a small process launches each command.
LAUNCHER = """
import os, subprocess, sys, time
start_time = time.monotonic()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_utime + usage.ru_stime, time.monotonic() - start_time, usage.ru_maxrss * 1024 / 1e6)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    """The resources that one process used."""

    cpu_s: float
    wall_s: float
    megabytes: float


def measure_cost(command: list, stdin: Path | None = None) -> Cost:
    """Run a command once."""
    with (stdin or Path(os.devnull)).open("rb") as source:
        process = subprocess.run(
            [sys.executable, "-c", LAUNCHER, *command], stdin=source, capture_output=True, text=True
        )
    if process.returncode:
        raise SystemExit(process.stderr)
    return Cost(*map(float, process.stdout.split()))


def compare_commands(
    title: str, arguments: list, baseline: list | None = None, *, stdin: Path | None = None, rounds: int = 1
) -> list[str]:
    """Return a table row of median costs. The commands alternate, so that other load affects both equally."""
    commands = [[*TFSED, *arguments], baseline] if baseline else [[*TFSED, *arguments]]
    results = [[measure_cost(command, stdin) for command in commands] for _ in range(rounds)]
    costs = [Cost(*medians) for medians in np.median(results, axis=0)]
    row = [title, f"{costs[0].cpu_s:.2f}", f"{costs[0].wall_s:.2f}", f"{costs[0].megabytes:.0f}"]
    if not baseline:
        return [*row, "-", "-", "-"]
    return [
        *row,
        f"{costs[1].cpu_s:.2f}",
        f"{costs[1].cpu_s / costs[0].cpu_s:.1f}",
        f"{costs[1].megabytes:.0f}",
    ]


def encode_audio(path: Path, samples: np.ndarray, duration_s: float, sample_rate: int = SAMPLE_RATE) -> Path:
    """Write `samples`, repeated to `duration_s`: in mono at 16 kHz, or resampled to stereo."""
    layout = "mono"
    if sample_rate != SAMPLE_RATE:
        layout = "stereo"
        samples = soxr.resample(samples, SAMPLE_RATE, sample_rate)[:, None] * [1, 0.8]
    pcm = to_pcm16(samples)
    with av.open(path, "w") as container:
        stream = container.add_stream(CODECS[path.suffix[1:]], rate=sample_rate, layout=layout)
        assert isinstance(stream, av.AudioStream)
        for second in range(round(duration_s)):
            block = pcm[second * sample_rate % len(pcm) :][:sample_rate]
            frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), "s16", layout)
            frame.sample_rate = sample_rate
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def measure_in_memory(scene_directory: Path, crnn: Path | None) -> Iterator[list[str]]:
    """Yield a table row for each Python interface. Scenes stay separate, so the gate gets no level jumps."""
    reference = read_labelled_audio(scene_directory)
    recordings = [read_audio(path)[0] for path in reference]

    def measure_microseconds(process_audio: Processor) -> float:
        start_time = time.process_time()
        for samples in recordings:
            process_audio(samples)
        return 1e6 * (time.process_time() - start_time) * SAMPLE_RATE / sum(map(len, recordings))

    run_gated = create_processor("gated", 0)
    window_s = WINDOW_SAMPLES / SAMPLE_RATE
    missed_count = 0
    for samples, events in zip(recordings, reference.values(), strict=True):
        classes = run_gated(samples)
        spans = (classes[int(event.onset / window_s) : int(event.offset / window_s) + 1] for event in events)
        missed_count += sum(set(span) == {None} for span in spans)
    misses = f"{missed_count} of {sum(map(len, reference.values()))} events"
    cases = [
        ("Arrays", "office", "yamnet", 0),
        (f"The same, with YAMNet behind a {GATE_DB} dB gate, which misses {misses}", "office", "gated", 0),
        ("Stream, 128 ms chunks", "office", "yamnet", 2048),
        ("Stream, 20 ms chunks", "office", "yamnet", 320),
    ]
    if crnn:
        cases.append(("Arrays, with the CRNN", str(crnn), "yamnet", 0))
    for title, model, baseline, chunk_samples in cases:
        processors = [create_processor(name, chunk_samples) for name in (model, baseline)]
        model_us, baseline_us = np.median(
            [list(map(measure_microseconds, processors)) for _ in range(3)], axis=0
        )
        command = [*PROCESSORS, min(reference), str(chunk_samples)]
        megabytes = [f"{measure_cost([*command, name]).megabytes:.0f}" for name in (model, baseline)]
        yield [title, f"{model_us:.0f}", f"{baseline_us:.0f}", f"{baseline_us / model_us:.1f}", *megabytes]


def measure_commands(options: argparse.Namespace, directory: Path) -> Iterator[list[str]]:
    """Yield a table row for each command, with its inputs and outputs in `directory`."""
    samples = np.concatenate([read_audio(path)[0] for path in sorted(options.scenes.glob("*.wav"))[:20]])
    hour_s = 3600 * options.scale
    detect = ["detect", "--force", "-o", directory / "detected.tsv"]

    def compare_detect(title: str, path: Path, *arguments: object, rounds: int = 1) -> list[str]:
        return compare_commands(title, [*detect, path, *arguments], [*YAMNET, path], rounds=rounds)

    path = encode_audio(directory / "short.wav", samples, 10)
    yield compare_commands(
        "`--help`, beside only importing LiteRT and PyAV", ["--help"], IMPORT_ONLY, rounds=21
    )
    yield compare_commands("`detect`, 10 s, beside the same", ["detect", path], IMPORT_ONLY, rounds=21)
    for sample_rate, name in ((SAMPLE_RATE, "16 kHz mono"), (48_000, "48 kHz stereo")):
        for suffix in CODECS:
            path = encode_audio(directory / f"ten-minutes.{suffix}", samples, hour_s / 6, sample_rate)
            yield compare_detect(f"`detect`, 10 min, {name} {suffix.upper()}", path, rounds=3)
    path = directory / "long.wav"
    yield compare_detect(
        "`detect`, 1 h, 48 kHz stereo WAV", encode_audio(path, samples, hour_s, 48_000), rounds=3
    )
    yield compare_detect("`detect`, 10 h, 16 kHz WAV", encode_audio(path, samples, 10 * hour_s))
    yield compare_detect("`detect`, 1 h, 16 kHz WAV", encode_audio(path, samples, hour_s))
    if options.crnn:
        yield compare_detect("The same, with the CRNN", path, "--model", options.crnn)
    yield compare_commands(
        "The same, with `--report`", [*detect, path, "--report", directory / "report.html"]
    )
    yield compare_commands("`listen`, 1 h through a pipe", ["listen", "-"], stdin=path)

    clip_directory = directory / "clips"
    clip_directory.mkdir()
    for count in (100, 1000):
        for index in range(round(count * options.scale)):
            write_wav(
                clip_directory / f"{index}.wav",
                samples[index % 590 * SAMPLE_RATE :][: 10 * SAMPLE_RATE],
                SAMPLE_RATE,
            )
        yield compare_detect(f"`detect`, {count:,} files of 10 s", clip_directory, rounds=3)
    yield compare_commands("The same, with `--jobs 2`", [*detect, clip_directory, "--jobs", "2"], rounds=3)

    path = directory / "random.tsv"
    for count in (10_000, 100_000):
        write_random_events(clip_directory / "events.tsv", path, round(count * options.scale / 100))
        yield compare_commands(f"`evaluate`, {count:,} events", ["evaluate", clip_directory, path])
    if options.train:
        yield compare_commands("`train`", ["train", *options.train, "-o", directory / "model.tflite"])
        yield compare_commands("`export`", ["export", directory / "model.keras"])


def write_random_events(reference_path: Path, detected_path: Path, file_count: int) -> None:
    """Write 100 events for each file, with onsets that differ by up to 0.1 s between the two tables."""
    rng = np.random.default_rng(0)
    reference_onsets = rng.uniform(0.1, 8, (file_count, 100))
    for path, jitter_s in ((reference_path, 0.0), (detected_path, 0.1)):
        onsets = reference_onsets + rng.uniform(-jitter_s, jitter_s, reference_onsets.shape)
        events = [
            [Event(f"class {index % 20}", onset, onset + 1, rng.random()) for index, onset in enumerate(row)]
            for row in onsets
        ]
        write_events(path, {f"{index}.wav": row for index, row in enumerate(events)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("--crnn", type=Path, metavar="M.tflite", help="a trained CRNN to time too")
    parser.add_argument("--scale", type=float, default=1.0, help="shrinks the inputs, to try the script")
    parser.add_argument(
        "--train", nargs=argparse.REMAINDER, help="the arguments of a `tfsed train` to time too"
    )
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # `tfsed` sets it for itself, so the baselines get it too.
    compileall.compile_dir(Path(tfsed.__file__).parent, quiet=1)  # pip does not, for an editable install.
    print_markdown(
        ["CPU µs a second of audio", "tfsed", "YAMNet", "Speedup", "MB", "YAMNet's MB"],
        list(measure_in_memory(options.scenes, options.crnn)),
    )
    print()
    with tempfile.TemporaryDirectory() as directory:
        os.environ["XDG_STATE_HOME"] = directory
        headings = ["Whole process", "CPU s", "Wall s", "MB", "Baseline's CPU s", "Speedup", "Baseline's MB"]
        print_markdown(headings, list(measure_commands(options, Path(directory))))


if __name__ == "__main__":
    main()
