"""The options that select the columns of a label table."""

import argparse


def add_column_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--label-column` and `--file-column`, which parse to `label_column` and `file_column`."""
    parser.add_argument(
        "--label-column", metavar="HEADING", help="the column of a label table that holds the labels"
    )
    parser.add_argument(
        "--file-column", metavar="HEADING", help="the column of a label table that holds the file names"
    )
