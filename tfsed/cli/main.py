"""Parses the command line, runs one subcommand, and prints any error as one line."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from tfsed import __version__
from tfsed.cli.terminal import configure_logging, warn
from tfsed.errors import TfsedError

COMMANDS = {
    "detect": "find events in audio files",
    "listen": "find events live, from a microphone, a camera or a pipe",
    "review": "accept, reject and correct detections in a browser",
    "similar": "find more sounds like an example",
    "summary": "count events by class, site, day and hour",
    "train": "train a model on your own sounds",
    "calibrate": "fit a model's thresholds to a recording of your room",
    "evaluate": "score detected events against reference labels",
    "export": "turn a .keras model into a .tflite",
    "info": "describe a model file",
    "profile": "show what a model costs, and the accuracy at each band count",
    "synth": "mix clips into labelled scenes",
    "pretrain": "pretrain the frozen stages on a corpus",
    "paper-data": "download and mix the data of the HiDACT paper",
    "demo": "generate sounds, train, detect and plot the result",
}
EXTRA_FOR_MODULE = {
    "keras": "train",
    "tensorflow": "train",
    "librosa": "train",
    "matplotlib": "plot",
    "paho": "mqtt",
    "sklearn": "train",
    "pooch": "train",
    "filelock": "review",
    "flask": "review",
    "platformdirs": "review",
}
_GC_THRESHOLD = 50_000  # Imports create few cycles, so collections during them only delay the start.
# A shell reports 128 plus the signal's number for a program that the signal ends.
_SIGINT_STATUS = 130
_SIGPIPE_STATUS = 141


def build_parser(selected_command: str | None) -> argparse.ArgumentParser:
    """Build the parser. Only the module of `selected_command` is imported; its docstring is its help."""
    formatter_class = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="tfsed",
        description="Sound event detection for small devices.",
        epilog="example:\n  tfsed detect recording.wav",
        formatter_class=formatter_class,
    )
    parser.add_argument("--version", action="version", version=f"tfsed {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command, summary in COMMANDS.items():
        subparser = subparsers.add_parser(command, help=summary, formatter_class=formatter_class)
        if command == selected_command:
            module = import_module(f"tfsed.cli.{command.replace('-', '_')}")
            subparser.description = module.__doc__
            subparser.set_defaults(run=module.run)
            module.add_arguments(subparser)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line `arguments`, by default the process's own, and return the exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin on every other core.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)  # A last collection would take a seventh of a short run.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # Labels come in any script.
    configure_logging()
    try:
        return _run_command(arguments)
    except ModuleNotFoundError as error:
        extra = EXTRA_FOR_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        message = (
            f"this needs the '{extra}' extra; in tfsed's source directory, run: pip install \".[{extra}]\""
        )
    except BrokenPipeError:
        return _SIGPIPE_STATUS
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    except TfsedError as error:
        message = str(error)
    except KeyboardInterrupt:
        return _SIGINT_STATUS
    finally:
        _discard_unwritable_output()
    with suppress(OSError):  # Standard error may be on the full disk too.
        warn(message)
    _discard_unwritable_output()
    return 1


def _run_command(arguments: Sequence[str]) -> int:
    try:
        options = build_parser(arguments[0] if arguments else None).parse_args(arguments)
        return options.run(options)
    finally:
        if sys.stdout:
            sys.stdout.flush()  # A write error must be raised here, and not when the interpreter exits.


def _discard_unwritable_output() -> None:
    """Redirect a stream that cannot be flushed, or the interpreter would report it again at exit."""
    for stream in filter(None, [sys.stdout, sys.stderr]):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
