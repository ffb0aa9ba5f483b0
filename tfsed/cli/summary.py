"""Count events by class, site, day and hour, with the hours recorded beside them.

Each recorded period has a row for each class, also where the count is 0. Results go to standard
output as a tab-separated table, unless -o names a file.

examples:
  tfsed summary found.tsv --by class,site
  tfsed summary found.tsv --timezone Europe/Berlin -o counts.csv --heat-map counts.png
"""

import argparse
import sys
from functools import partial
from pathlib import Path

from tfsed.cli.archive_options import add_archive_arguments, load_archive
from tfsed.cli.terminal import show_progress
from tfsed.errors import TfsedError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--by",
        type=lambda text: _split_list(text.lower()),
        default="class,site,day,hour",
        metavar="LIST",
        help="what to count by (class,site,day,hour)",
    )
    add("--labels", type=_split_list, action="extend", metavar="LIST", help="count only these classes")
    add("--min-score", type=float, default=0.0, metavar="S", help="count only events with this score or more")
    add("--reviewed", type=Path, metavar="TABLE", help="first apply these decisions from `tfsed review`")
    add("-o", "--output", type=Path, metavar="OUT", help="a .tsv or .csv file")
    add("--heat-map", type=Path, metavar="PNG", help="plot each class and site by day and hour")
    add("--force", action="store_true", help="replace an output that tfsed did not write, or that was edited")
    add_archive_arguments(parser)


def run(options: argparse.Namespace) -> int:
    from tfsed.batch.overwrite import check_outputs, protect_output
    from tfsed.review import apply_decisions
    from tfsed.survey.summary import get_delimiter, summarize

    inputs = filter(None, [options.source, options.reviewed])
    check_outputs([options.output, options.heat_map], inputs, force=options.force)
    if options.output:
        get_delimiter(options.output)
    if options.heat_map:
        from tfsed.survey.heat_map import plot_heat_map  # A missing extra is reported before the work.

        if not {"day", "hour"} <= set(options.by):
            raise TfsedError(f"--heat-map needs day and hour in --by. Received: {','.join(options.by)}")
    archive = load_archive(options, quiet=not {"day", "hour"} & set(options.by))
    if options.reviewed:
        archive = apply_decisions(archive, options.reviewed, audio_directory=options.audio)
    with show_progress("reading durations", len(archive.recordings)) as advance:
        summary = summarize(
            archive,
            by=options.by,
            labels=options.labels,
            min_score=options.min_score,
            on_recording=partial(advance, 1),
        )
    if options.heat_map:
        with protect_output(options.heat_map, force=options.force):
            plot_heat_map(options.heat_map, summary)
    if options.output:
        with protect_output(options.output, force=options.force):
            summary.save(options.output)
    else:
        summary.write(sys.stdout)
    return 0


def _split_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]
