"""Starting TensorFlow for a command that has the process to itself."""

import ctypes
import logging
import os
import platform
import sys

from tfsed.native_logs import suppress_native_logs

# Parameters of glibc's mallopt
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4


def start_tensorflow() -> None:
    """Import TensorFlow without its log output, and tune this process for training."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    sys.setswitchinterval(2e-4)  # Otherwise each step waits for the mixer's thread to release the GIL.
    if platform.libc_ver()[0] == "glibc":
        # By default each training step maps its temporary buffers again, and faults every page in.
        for setting, value in ((_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 1 << 30)):
            ctypes.CDLL(None).mallopt(setting, value)
    with suppress_native_logs():
        import tensorflow as tf

        tf.constant(0)  # Device discovery writes logs too.
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).setLevel(logging.ERROR)
    # absl gives an empty root logger a handler, which would print each tfsed message a second time.
    logging.getLogger().addHandler(logging.NullHandler())
