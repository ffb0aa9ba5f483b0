"""Reversible escapes that keep a cell's text intact in a UTF-8 file, and inert in a spreadsheet."""

import re

# A spreadsheet may split a line at any of these separators, whichever one the file uses.
_CELL_START = r"(^|[;,|])"
_FORMULA = r"""(?=[ "']*[=+\-@\uff1d\uff0b\uff0d\uff20])"""
_UNESCAPED_FORMULA = re.compile(_CELL_START + _FORMULA)
_ESCAPED_FORMULA = re.compile(_CELL_START + "'" + _FORMULA)
# Surrogates stand for the bytes of a file name that are not UTF-8.
_UNSAFE_CHARACTER = re.compile(r"[\t\n\r\udc80-\udcff]|^ | $")
_ESCAPED_CHARACTER = re.compile(r"\\u(000[9ad]|0020|dc[89a-f][0-9a-f])")
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')


def starts_with_formula(text: str) -> bool:
    return re.match(_FORMULA, text) is not None


def escape_characters(text: str) -> str:
    r"""Replace tabs, line breaks, outer spaces and surrogates with `\uXXXX`."""
    return _UNSAFE_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def escape_cell(text: str) -> str:
    """Make text safe to write as a CSV or TSV cell.

    Args:
        text: A label, a file name or other text from a user.

    Returns:
        The text with `escape_characters` applied, and an apostrophe before each part that a spreadsheet
        could run as a formula. `unescape_cell` is the inverse.
    """
    return _UNESCAPED_FORMULA.sub(r"\1'", escape_characters(text))


def unescape_cell(cell: str) -> str:
    if "'" in cell:
        cell = _ESCAPED_FORMULA.sub(r"\1", cell)
    if "\\" in cell:
        cell = _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), cell)
    return cell


def unescape_column(cells: list[str]) -> list[str]:
    text = "".join(cells)
    return list(map(unescape_cell, cells)) if "'" in text or "\\" in text else cells


def quote_cell(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def unquote_cell(cell: str) -> str | None:
    """Return the content of a cell in CSV quotes, or None if it is not quoted."""
    match = _QUOTED_CELL.fullmatch(cell)
    return match[1].replace('""', '"') if match else None


def remove_spreadsheet_quotes(cell: str) -> str:
    """Unquote a cell of a format that has no quoting, if its content made a spreadsheet quote it."""
    content = unquote_cell(cell)
    return content if content and set(content) & set('",;') else cell
