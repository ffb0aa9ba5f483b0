"""Find events live, from a microphone, a camera or standard input.

A JSON line is printed when an event starts and when it ends. On a terminal, a meter shows the
input level and the top scores. Ctrl-C ends any open event and stops.

examples:
  tfsed listen --device USB --mqtt mqtt://me@homeassistant.local/kitchen
  tfsed listen rtsp://admin@camera.local/stream --save-clips clips
  tfsed listen --config cameras.toml
  arecord -q -t raw -f S16_LE -r 16000 | tfsed listen - --rate 16000
"""

import argparse
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from pathlib import Path
from typing import TYPE_CHECKING, TextIO, cast

from tfsed.cli.detector_options import add_detector_arguments, load_detector
from tfsed.cli.terminal import clear_line, sanitize_text, show_line, warn
from tfsed.errors import TfsedError

if TYPE_CHECKING:
    from tfsed.live import ListenConfig, Observer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the source (the default microphone)").add_argument
    add(
        "sources",
        nargs="*",  # With one at most, argparse would echo a second URL and its password.
        metavar="SOURCE",
        help="an rtsp:// or http:// URL, with the password in TFSED_STREAM_PASSWORD; "
        "or - for WAV or raw 16-bit PCM on standard input",
    )
    add("--list-devices", action="store_true", help="list the microphones and stop")
    add("--device", metavar="D", help="a microphone's number, or part of its name")
    add("--rate", type=int, metavar="HZ", help="the sample rate of raw PCM, or of the microphone")
    add("--channels", type=int, metavar="N", help="the channel count of raw PCM, or of the microphone")
    add("--name", metavar="NAME", help="the source's name in events, MQTT topics and clips")
    add("--config", type=Path, metavar="TOML", help="read sources and all other options from this file")
    add = parser.add_argument_group("outputs").add_argument
    add(
        "--mqtt",
        metavar="URL",
        help="publish to mqtt://[user@]host[:port][/name], with the password in TFSED_MQTT_PASSWORD",
    )
    add("--save-clips", type=Path, metavar="DIR", help="save each event's audio in DIR/CLASS/")
    add("--max-clips-mb", type=float, metavar="MB", help="delete the oldest saved clips beyond this (500)")
    add_detector_arguments(parser)


def run(options: argparse.Namespace) -> int:
    from tfsed.audio.sources import list_microphones
    from tfsed.live import listen
    from tfsed.live.meter import Meter
    from tfsed.live.printer import EventPrinter

    if options.list_devices:
        print(*map(sanitize_text, list_microphones() or ["No microphone was found."]), sep="\n")
        return 0
    listeners, broker, clip_store = _load_config(options) if options.config else _create_config(options)
    with ExitStack() as stack:
        stop = stack.enter_context(_catch_stop_signals())
        stack.enter_context(_unblock_stderr())
        printer = EventPrinter(sys.stdout or stack.enter_context(Path(os.devnull).open("w")))
        observers: list[Observer] = [printer]
        if sys.stderr.isatty():
            warn(f"listening to {', '.join(each.source.description for each in listeners)}; Ctrl-C stops")
            if len(listeners) == 1:
                observers.append(Meter(show_line))
                stack.callback(clear_line)
        try:
            is_complete = listen(listeners, observers, broker=broker, clip_store=clip_store, stop=stop)
        finally:
            is_printed = printer.finish(stop)
    return 0 if stop.is_set() or (is_complete and is_printed) else 1


def _load_config(options: argparse.Namespace) -> "ListenConfig":
    from tfsed.live import load_config

    parser = argparse.ArgumentParser()
    add_arguments(parser)
    for key, default in vars(parser.parse_args([])).items():
        if key != "config" and getattr(options, key) != default:
            option = "a SOURCE" if key == "sources" else f"--{key.replace('_', '-')}"
            raise TfsedError(f"--config cannot be combined with {option}; set it in the file")
    if ":/" in options.config.as_posix()[2:]:  # An error about the path would quote a password.
        raise TfsedError("--config must be a TOML file, not a URL")
    return load_config(options.config)


def _create_config(options: argparse.Namespace) -> "ListenConfig":
    from tfsed.live import Broker, ClipStore, ListenConfig, Listener
    from tfsed.live.clip_store import DEFAULT_MAX_MB
    from tfsed.live.source_factory import create_source

    if len(options.sources) > 1:
        raise TfsedError(f"expected one SOURCE, not {len(options.sources)}; for several, use --config")
    if options.max_clips_mb is not None and options.save_clips is None:
        raise TfsedError("--max-clips-mb needs --save-clips")
    source = create_source(
        options.sources[0] if options.sources else None,
        name=options.name,
        device=options.device,
        sample_rate=options.rate,
        channel_count=options.channels,
        channel=options.channel,
    )
    broker = Broker.from_url(options.mqtt) if options.mqtt else None
    if options.name and broker and broker.name not in (None, options.name):
        raise TfsedError(
            f"--name is {options.name}, but the --mqtt URL ends in /{broker.name}; give one name"
        )
    listener = Listener(load_detector(options), source, name=options.name or None, channel=options.channel)
    clip_store = None
    if options.save_clips:
        max_mb = DEFAULT_MAX_MB if options.max_clips_mb is None else options.max_clips_mb
        clip_store = ClipStore(options.save_clips, max_mb)
    return ListenConfig([listener], broker, clip_store)


@contextmanager
def _unblock_stderr() -> Iterator[None]:
    """Write messages from a background thread, since a blocked standard output often blocks them too."""
    from tfsed.live.background_writer import BackgroundWriter
    from tfsed.live.printer import FLUSH_TIMEOUT_S

    with BackgroundWriter(sys.stderr) as writer, redirect_stderr(cast(TextIO, writer)):
        try:
            yield
        finally:
            writer.wait_until_written(FLUSH_TIMEOUT_S)


@contextmanager
def _catch_stop_signals() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C or SIGTERM sets. A second Ctrl-C kills the process."""
    stop = threading.Event()

    def handle_signal(_number: int, _frame: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if not stop.is_set():
            stop.set()

    handlers = {number: signal.signal(number, handle_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
