"""Distributes recordings over worker processes."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain
from multiprocessing.connection import Connection, wait
from pathlib import Path

from tfsed.batch.task import DetectionResult, DetectionTask
from tfsed.errors import TfsedError

MAX_BATCH_BYTES = 4 << 20  # Small files are batched, as a message costs about as much as a second of audio.
_MIN_BATCHES_PER_JOB = 8
_worker_task: DetectionTask


def run_in_workers(
    task: DetectionTask, sizes: Mapping[Path, int], jobs: int
) -> Generator[DetectionResult, None, None]:
    """Run `task` on each recording. Closing the generator stops the workers at once.

    Args:
        task: What to compute.
        sizes: Each recording's size in bytes.
        jobs: The maximum number of worker processes.

    Yields:
        The results, in the order of `sizes`.
    """
    batches = _split_into_batches(
        sizes, min(MAX_BATCH_BYTES, sum(sizes.values()) // (_MIN_BATCHES_PER_JOB * jobs))
    )
    stop_receiver, stop_sender = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(
        min(jobs, len(batches)), initializer=_initialize_worker, initargs=(task, stop_receiver)
    )
    with stop_receiver, stop_sender:
        try:
            yield from chain.from_iterable(pool.map(_run_batch, batches))
        except BrokenProcessPool:
            raise TfsedError("a worker was killed, perhaps for lack of memory; try fewer --jobs") from None
        finally:
            stop_sender.send(None)  # A worker may be hours from the end of its recording.
            pool.shutdown(cancel_futures=True)


def _split_into_batches(sizes: Mapping[Path, int], max_bytes: int) -> list[list[Path]]:
    batches: list[list[Path]] = []
    remaining_bytes = -1
    for recording, size in sizes.items():
        if size > remaining_bytes:
            batches.append([])
            remaining_bytes = max_bytes
        batches[-1].append(recording)
        remaining_bytes -= size
    return batches


def _initialize_worker(task: DetectionTask, stop_receiver: Connection) -> None:
    def exit_when_stopped() -> None:
        # No worker reads the message, so all of them see it. The sentinel covers a parent that is killed.
        if parent := multiprocessing.parent_process():
            wait([stop_receiver, parent.sentinel])
            os._exit(1)

    global _worker_task
    _worker_task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    threading.Thread(target=exit_when_stopped, daemon=True).start()


def _run_batch(recordings: list[Path]) -> list[DetectionResult]:
    return list(map(_worker_task.run, recordings))
