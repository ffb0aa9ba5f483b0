"""Find the sounds in an archive that are most like an example.

The result is a table of events, which `tfsed review` opens; the score is the similarity. Embeddings
are cached, so the next search is quick and an interrupted one resumes.

examples:
  tfsed similar owl.wav recordings/ -o owls.tsv
  tfsed similar night.wav recordings/ --span 81.2 83.0 --label owl --count 50
"""

import argparse
import sys
from functools import partial
from pathlib import Path

from tfsed.cli.detector_options import add_channel_argument
from tfsed.cli.terminal import show_progress
from tfsed.events import Event


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("example", type=Path, metavar="EXAMPLE", help="a clip, or with --span a recording")
    add("paths", nargs="+", type=Path, metavar="PATH", help="a recording to search, or a directory of them")
    add("--span", nargs=2, type=float, metavar=("ONSET", "OFFSET"), help="the example's times, in seconds")
    add("--label", metavar="NAME", help="the class to give the matches (the example's file name)")
    add("--count", type=int, default=20, metavar="N", help="the number of matches (20)")
    add("-o", "--output", type=Path, metavar="OUT", help="a .tsv, .csv or .jsonl file")
    add("--force", action="store_true", help="replace an output that tfsed did not write, or that was edited")
    add("--model", type=Path, metavar="MODEL", help="the model whose verifier embeds the audio (bundled)")
    add_channel_argument(add)
    add("--cache", type=Path, metavar="DIR", help="where to cache embeddings (your cache directory)")


def run(options: argparse.Namespace) -> int:
    from tfsed.annotations.writer import EventWriter, get_format, write_events
    from tfsed.audio import find_audio
    from tfsed.batch.overwrite import check_outputs, protect_output
    from tfsed.review.similarity import SimilaritySearch, find_similar

    recordings = find_audio(options.paths)
    check_outputs([options.output], [options.example, *recordings], force=options.force)
    table_format = get_format(options.output) if options.output else "tsv"
    search = SimilaritySearch(options.model, cache_directory=options.cache, channel=options.channel)
    with show_progress("searching", len(recordings)) as advance:
        matches = find_similar(
            options.example,
            recordings,
            span=options.span and tuple(options.span),
            count=options.count,
            search=search,
            on_recording=partial(advance, 1),
        )
    label = options.label or options.example.stem
    events_by_name: dict[str, list[Event]] = {}
    for path, onset, offset, similarity in matches:
        events_by_name.setdefault(path.as_posix(), []).append(Event(label, onset, offset, max(similarity, 0)))
    if options.output:
        with protect_output(options.output, force=options.force):
            write_events(options.output, events_by_name, format=table_format)
    else:
        writer = EventWriter(sys.stdout, table_format)
        for name, events in events_by_name.items():
            writer.write(name, events)
    return 0
