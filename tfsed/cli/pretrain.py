"""Pretrain the two frozen stages on a corpus. tfsed ships the result, so you need this only to replace it.

An interrupted run resumes when you repeat the command.

example:
  tfsed pretrain corpus/ --teacher yamnet.tflite --rooms rooms/ -o pretrained/
"""

import argparse
from pathlib import Path

from tfsed.cli.terminal import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", type=Path, metavar="CORPUS", help="a directory with a manifest.csv")
    add("--teacher", type=Path, required=True, metavar="M.tflite", help="YAMNet's int8 classification model")
    add(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="gets the results and the checkpoints"
    )
    add("--rooms", action="append", type=Path, metavar="PATH", help="impulse responses; may be repeated")
    add("--verifier-steps", type=int, metavar="N", help="the number of batches for the verifier")
    add("--streaming-steps", type=int, metavar="N", help="the same for the streaming stage")
    add("--batch-size", type=int, metavar="N", help="windows in a batch of the verifier")


def run(options: argparse.Namespace) -> int:
    from tfsed.cli.tensorflow_setup import start_tensorflow

    start_tensorflow()
    from tfsed.training.pretraining.recipe import pretrain

    names = ("verifier_steps", "streaming_steps", "batch_size")
    sizes = {name: value for name in names if (value := getattr(options, name)) is not None}
    pretrain(options.corpus, options.teacher, options.output, rooms=options.rooms, **sizes)
    warn(f"saved pretrained.npz and negatives.npz in {options.output}")
    return 0
