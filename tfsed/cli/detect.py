"""Find events in audio or video files, and in directories of them.

Results go to standard output as a tab-separated table, unless -o names a file. A damaged file gives
the events of the audio that decodes. Each damaged or unreadable file is named, and the exit status
is 1. With -o, a run that is killed resumes when you give the same command again.

examples:
  tfsed detect recordings/ --model office.tflite -o found.csv --report found.html
  tfsed detect door.m4a
"""

import argparse
import sys
from pathlib import Path

from tfsed.cli.detector_options import add_detector_arguments, load_detector
from tfsed.cli.metadata_options import add_metadata_arguments, create_metadata_reader, has_metadata_options
from tfsed.cli.terminal import clear_line, show_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a recording, or a directory of them"
    )
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="recordings to process at once (1)")
    add_detector_arguments(parser)
    add = parser.add_argument_group("results").add_argument
    add("-o", "--output", type=Path, metavar="OUT", help="a file, or a directory for Audacity or Raven files")
    add(
        "--format",
        choices=["tsv", "csv", "jsonl", "audacity", "raven"],
        help="the default follows OUT's suffix",
    )
    add("--raw", action="store_true", help="runs of each frame's top class, with no smoothing or thresholds")
    add("--tags", action="store_true", help="one row a recording, with its labels and no times")
    add("--clock", action="store_true", help="add the site and clock times; the options below imply it")
    add("--report", type=Path, metavar="HTML", help="write a page that shows and plays the events")
    add("--plot", type=Path, metavar="PNG", help="plot one recording's spectrogram, events and bands used")
    add("--save-clips", type=Path, metavar="DIR", help="save each event in a class directory, to train on")
    add("--force", action="store_true", help="replace files that are not unedited tfsed results")
    add_metadata_arguments(parser)


def run(options: argparse.Namespace) -> int:
    from tfsed.batch import detect_files

    has_clock = options.clock or has_metadata_options(options)
    results = detect_files(
        options.paths,
        load_detector(options),
        channel=options.channel,
        raw=options.raw,
        tags=options.tags,
        jobs=options.jobs,
        output=options.output or sys.stdout,
        format=options.format,
        metadata_reader=create_metadata_reader(options) if has_clock else None,
        report=options.report,
        plot=options.plot,
        clips_directory=options.save_clips,
        force=options.force,
        on_result=None if options.output else lambda *_: clear_line(),
        show_progress=show_progress,
    )
    return 1 if any(result.error for result in results.values()) else 0
