"""Decoding a label file into rows of cells."""

import codecs
import csv
import io
import json
import re
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from tfsed.annotations.errors import LineError, NoLabelsError
from tfsed.annotations.escaping import escape_cell, remove_spreadsheet_quotes
from tfsed.annotations.headings import find_onset_column, is_event_header, is_tag_header
from tfsed.annotations.names import is_audio_name
from tfsed.annotations.tag_lists import format_tag_list
from tfsed.errors import TfsedError

MAX_BYTES = 200_000_000
MAX_PREAMBLE_ROWS = 200  # A table must start within this many rows.
_MAX_SNIFFED_CHARACTERS = 65_536
_MAX_JSON_KEYS = 100
_SEPARATORS = "\t;,|"
_COMMENT_PREFIXES = ("#", "//", "```")
_JSON_START = re.compile(r'(?:\s*+(?:#|//|```)[^\r\n]*+)*+[\s\[]*+\{\s*"')
_EMPTY_CONTENTS = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

Row = tuple[int, list[str]]  # The line number, and the cells without surrounding whitespace.


class Sheet(NamedTuple):
    """The rows of a file that are neither blank nor comments. JSON lines have no `separator`."""

    path: Path
    rows: list[Row]
    separator: str


def read_sheet(path: Path) -> Sheet:
    """Read a delimited text file or JSON lines, whose keys become a header row."""
    text = _read_text(path)
    if _JSON_START.match(text):
        return Sheet(path, _parse_json_lines(path, text), "")
    lines = _split_lines(text[:_MAX_SNIFFED_CHARACTERS].replace("\0", ""))
    top_lines = list(islice(filter(str.strip, lines), MAX_PREAMBLE_ROWS))
    separator = _detect_separator(top_lines)
    if "\0" in text:
        error_type = NoLabelsError if separator is None and path.suffix.lower() == ".txt" else TfsedError
        raise error_type(f"{path} is not a text file; save it as CSV or tab-separated text in UTF-8")
    if separator is None or (separator == "\t" and _is_unquoted_format(top_lines)):
        rows = _split_unquoted(text)
    else:
        rows = _split_quoted(path, text, separator)
    rows = [row for row in rows if not _is_comment(row[1])]
    return Sheet(path, _remove_empty_leading_columns(rows), separator or "\t")


def _read_text(path: Path) -> str:
    from bs4 import UnicodeDammit

    if not path.is_file():
        raise TfsedError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    if path.stat().st_size > MAX_BYTES:
        raise TfsedError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB; split it")
    content = path.read_bytes()
    if content in _EMPTY_CONTENTS:
        return ""
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or "\0"


def _split_lines(text: str) -> io.StringIO:
    return io.StringIO(text, newline=None)


def _detect_separator(lines: list[str]) -> str | None:
    """Return the separator that reveals the earliest header or event or, failing that, a recording's name."""

    def split(line: str, separator: str | None) -> list[str]:
        return [cell.strip().strip('"') for cell in line.split(separator)]

    for line in lines:
        for separator in _SEPARATORS:
            cells = split(line, separator)
            if find_onset_column(cells) is not None or is_event_header(cells) or is_tag_header(cells):
                return separator
    # Prose can contain a recording's name or two numbers too, but not on half of its lines.
    lines = [line for line in lines if not line.startswith(_COMMENT_PREFIXES)]
    for separator in _SEPARATORS:
        rows = [split(line, separator) for line in lines]
        named_rows = [cells for cells in rows if any(map(is_audio_name, cells))]
        if 2 * len(named_rows) >= len(rows) and any(cells[1:] for cells in named_rows):
            return separator
    rows = [split(line, None) for line in lines]
    data_rows = [words for words in rows if is_audio_name(words[0]) or find_onset_column(words) is not None]
    return " " if data_rows and 2 * len(data_rows) >= len(rows) else None


def _is_unquoted_format(lines: list[str]) -> bool:
    """Whether Raven or Audacity wrote the file. Neither quotes cells, so `"` is an ordinary character."""
    for line in lines:
        cells = line.strip("\n").split("\t")
        if is_event_header(cells):
            return cells[0] == "Selection"
        if (onset_column := find_onset_column(cells)) is not None:
            return onset_column == 0
    return False


def _split_unquoted(text: str) -> list[Row]:
    rows = []
    for line_number, line in enumerate(_split_lines(text), 1):
        cells = list(map(str.strip, line.split("\t")))
        if '"' in line:
            cells = list(map(remove_spreadsheet_quotes, cells))
        if any(cells):
            rows.append((line_number, cells))
    return rows


def _split_quoted(path: Path, text: str, separator: str) -> list[Row]:
    reader = csv.reader(_split_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and _contains_rows(cells, separator):
                raise csv.Error("a quoted cell extends over the following rows")
            cells = list(map(str.strip, cells))
            if any(cells):
                rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise LineError(path, line, f"{error}; check its quotation marks") from None
    return rows


def _contains_rows(cells: list[str], separator: str) -> bool:
    """Whether stray quotes have merged rows into a cell. A note may also have several lines."""
    inner_rows = (line.split(separator) for cell in cells for line in cell.split("\n")[1:])
    return any(
        find_onset_column(row) is not None or (row[1:] and is_audio_name(row[0])) for row in inner_rows
    )


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(_COMMENT_PREFIXES) and not any(cells[1:]) and not is_audio_name(cells[0])


def _remove_empty_leading_columns(rows: list[Row]) -> list[Row]:
    """A spreadsheet's table need not start in its first column."""
    if len(rows) < 2 or any(cells[0] for _, cells in rows):
        return rows
    count = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in rows)
    return [(line, cells[count:]) for line, cells in rows]


def _parse_json_lines(path: Path, text: str) -> list[Row]:
    objects = {}
    for line_number, line in enumerate(_split_lines(text), 1):
        if line.isspace() or line.lstrip().startswith(_COMMENT_PREFIXES):
            continue
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise LineError(path, line_number, "expected one JSON object on each line")
        if fields.get("state") not in ("start", "cancel"):  # `tfsed listen` repeats an event at its end.
            objects[line_number] = fields
    keys = list(islice(dict.fromkeys(chain.from_iterable(objects.values())), _MAX_JSON_KEYS))
    if not keys:
        return []
    columns = [_format_json_column([fields.get(key) for fields in objects.values()]) for key in keys]
    rows = list(zip(objects, map(list, zip(*columns, strict=True)), strict=False))
    return [(min(objects), keys), *rows]


def _format_json_column(values: list[object]) -> list[str]:
    """Return the cells that a CSV file would hold."""
    values = [format_tag_list(map(str, value)) if isinstance(value, list) else value for value in values]
    cells = ["" if value is None else str(value).strip() for value in values]
    text = "".join(cells)
    if "'" not in text and "\n" not in text:  # Unescaping leaves these as they are.
        return cells
    return [
        escape_cell(cell) if isinstance(value, str) else cell
        for value, cell in zip(values, cells, strict=True)
    ]
