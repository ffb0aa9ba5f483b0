"""Accept, reject and correct detections in a browser.

The page is served to this machine only. Each decision is saved at once, in a table beside the
detections. The same command continues the review.

examples:
  tfsed review found.tsv --model office.tflite
  tfsed review clips/
"""

import argparse
import threading
from pathlib import Path

from tfsed.cli.archive_options import add_archive_arguments, load_archive
from tfsed.cli.detector_options import add_channel_argument
from tfsed.cli.metadata_options import has_metadata_options
from tfsed.cli.terminal import warn
from tfsed.errors import TfsedError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, metavar="TSV", help="the decisions table (DETECTIONS.reviewed.tsv)")
    add("--model", type=Path, metavar="MODEL", help="the model that made the detections, to set thresholds")
    add_channel_argument(add)
    add("--port", type=int, metavar="N", help="the port on 127.0.0.1 (8642, or any if that is in use)")
    add("--no-browser", action="store_true", help="only print the page's address")
    add("--cache", type=Path, metavar="DIR", help="where searches cache embeddings (your cache directory)")
    add("--export-raven", type=Path, metavar="DIR", help="write accepted events as Raven tables, and exit")
    add_archive_arguments(parser)


def run(options: argparse.Namespace) -> int:
    if options.export_raven:
        _export_raven_tables(options)
        return 0
    from tfsed.review.server import create_app, create_server
    from tfsed.review.session import ReviewSession

    archive = load_archive(options, quiet=not has_metadata_options(options))
    if not archive.recordings:
        raise TfsedError(f"{options.source} lists no recordings")
    if not archive.is_continuous and options.source.is_file():
        raise TfsedError(
            f"{options.source} is a live log, which has no audio; review the saved clips instead"
        )
    missing_names = [recording.name for recording in archive.recordings if not recording.path.is_file()]
    if missing_names:
        message = f"{len(missing_names)} of {len(archive.recordings)} recordings were not found"
        message += f", such as {missing_names[0]}; give their directory with --audio"
        if len(missing_names) == len(archive.recordings):
            raise TfsedError(message)
        warn(message)
    session = ReviewSession(
        archive, decisions_path=options.output, model=options.model, audio_directory=options.audio
    )
    app = create_app(session, channel=options.channel, cache_directory=options.cache)
    server = create_server(app, options.port)
    url = f"http://{server.host}:{server.port}/"
    print(url, flush=True)
    warn(f"saving decisions in {session.decisions_path}; press Ctrl+C to stop")
    if not options.no_browser:
        import webbrowser

        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    server.serve_forever()
    return 0


def _export_raven_tables(options: argparse.Namespace) -> None:
    from tfsed.review import read_reviewed_events, write_raven_tables
    from tfsed.review.decisions import get_default_decisions_path

    is_decisions_table = options.source.name.endswith(".reviewed.tsv")
    path = options.output or (
        options.source if is_decisions_table else get_default_decisions_path(options.source)
    )
    events = read_reviewed_events(path, audio_directory=options.audio).accepted
    write_raven_tables(options.export_raven, events)
    warn(f"saved {len(events)} events in {options.export_raven}")
