"""Benchmarks made of many training runs, which resume, and which several processes may share."""

import json
import multiprocessing
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock, Timeout

from tfsed.files import write_atomically


def run_missing(directory: Path, names: Iterable[str], run: Callable[[str], dict]) -> None:
    """Save `run(name)` as `name.json`, unless that exists or another process holds its lock.

    Each run has a process of its own, as TensorFlow keeps the memory of what it has compiled.
    """
    directory.mkdir(parents=True, exist_ok=True)
    for name in names:
        try:
            with FileLock(directory / f"{name}.lock", timeout=0):
                if not (directory / f"{name}.json").exists():
                    with multiprocessing.get_context("spawn").Pool(1) as pool:
                        result = pool.apply(run, [name])
                    with write_atomically(directory / f"{name}.json") as temporary_path:
                        temporary_path.write_text(json.dumps(result))
                    print(f"finished {name} in {directory}", flush=True)
        except Timeout:
            continue


def read_results(directory: Path, names: Iterable[str]) -> dict[str, dict]:
    """Return the result of each run that has finished, by name."""
    paths = {name: directory / f"{name}.json" for name in names}
    return {name: json.loads(path.read_text()) for name, path in paths.items() if path.exists()}


def print_markdown(headings: list[str], rows: list[list[str]]) -> None:
    """Print a Markdown table."""
    for row in [headings, ["---"] * len(headings), *rows]:
        print("|", " | ".join(row), "|")
