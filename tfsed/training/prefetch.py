"""Wrapping a Python generator in a prefetching `tf.data.Dataset`."""

import atexit
import threading
import time
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

import tensorflow as tf

PREFETCH_BATCHES = 4
SHUTDOWN_DELAY_S = 1.0  # lets the pipeline's thread finish its current batch


def create_prefetching_dataset(
    generate_batches: Callable[[], Iterator], output_signature: Any, transform: Callable | None = None
) -> tf.data.Dataset:
    """Create a data set that runs a generator in a background thread.

    Args:
        generate_batches: Returns a new iterator of NumPy batches.
        output_signature: The `tf.TensorSpec` structure of a batch.
        transform: A TensorFlow function to map over the batches.

    Returns:
        The data set. Its iterators end when the interpreter exits.
    """

    def generate_until_exit() -> Iterator:
        # The interpreter would never exit while the pipeline's thread is requesting batches.
        is_exiting = threading.Event()

        def stop_generator() -> None:
            is_exiting.set()
            time.sleep(SHUTDOWN_DELAY_S)

        atexit.register(stop_generator)
        try:
            yield from takewhile(lambda _: not is_exiting.is_set(), generate_batches())
        finally:
            atexit.unregister(stop_generator)

    dataset = tf.data.Dataset.from_generator(generate_until_exit, output_signature=output_signature)
    if transform:
        dataset = dataset.map(transform)
    options = tf.data.Options()
    options.autotune.enabled = False  # The end of `fit` would wait up to a minute for the autotuner's thread.
    return dataset.prefetch(PREFETCH_BATCHES).with_options(options)
