"""The start time and site in a recording's path."""

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from tfsed.errors import TfsedError

_RECORDER_NAME = re.compile(
    r"(?:(?P<prefix>.+?)(?:__[01]__|_0\+1_|_-[01]-_|_))??"  # The SM3 puts its channels after the prefix.
    r"(?P<date>\d{8})[_$](?P<time>\d{6})(?:_(?P<milliseconds>\d{3}))?(?P<triggered>T)?(?:_SYNC)?"
)
_AUDIOMOTH_SERIAL = re.compile(r"[0-9A-F]{16}")
_AUDIOMOTH_HEX_NAME = re.compile(r"(5[89A-F]|6[0-7])[0-9A-F]{6}\.WAV")  # Unix time, from 2016 to 2025.
_TOKEN_EXPRESSIONS = {
    "%Y": r"\d{4}",
    "%y": r"\d\d",
    "%m": r"\d\d?",
    "%b": r"[a-z]{3}",
    "%d": r"\d\d?",
    "%j": r"\d{3}",
    "%H": r"\d\d?",
    "%M": r"\d\d",
    "%S": r"\d\d",
    "%f": r"\d{1,6}",
    "%z": r"Z|[+-]\d\d:?\d\d",
    "{site}": r"[^/]+?",
}
_TOKEN = re.compile(r"(%.?|\{[^{}]*\}|\*+)")
_MAX_WILDCARD_COUNT = 4  # Matching time grows exponentially with the count.


class NameFields(NamedTuple):
    """What a path states. `start` is naive if the path implies no time zone."""

    start: datetime | None = None
    site: str = ""
    is_triggered: bool = False  # An AudioMoth `T.WAV`, from which silent periods are cut.


def parse_recorder_name(path: Path) -> NameFields:
    """Parse an AudioMoth's or a Song Meter's file name.

    Args:
        path: For example `20240501_053000.WAV` (AudioMoth, in UTC) or `POND_20240501_053000.wav`.

    Returns:
        The fields, which are empty for any other name.
    """
    if _AUDIOMOTH_HEX_NAME.fullmatch(path.name):
        return NameFields(datetime.fromtimestamp(int(path.stem, 16), UTC))
    match = _RECORDER_NAME.fullmatch(path.stem)
    if not match:
        return NameFields()
    try:
        start = datetime.fromisoformat(f"{match['date']}T{match['time']}.{match['milliseconds'] or 0}")
    except ValueError:
        return NameFields()
    prefix = match["prefix"] or ""
    if not prefix or _AUDIOMOTH_SERIAL.fullmatch(prefix):
        start = start.replace(tzinfo=UTC)
    return NameFields(start, prefix, bool(match["triggered"]))


class NamePattern:
    """A user's description of recordings' paths.

    Args:
        pattern: Text with `strptime` codes, `{site}` and `*`, such as `{site}/rec-%Y-%m-%d_%H%M`. It must
            match the last components of a path, with or without the suffix, in any letter case.
    """

    def __init__(self, pattern: str) -> None:
        self.text = pattern
        parts = _TOKEN.split(pattern.replace("\\", "/").removeprefix("./"))
        self._tokens = [token for token in parts[1::2] if token in _TOKEN_EXPRESSIONS]
        self._validate(parts[1::2])
        expression = "".join(
            _translate_token(part) if index % 2 else re.escape(part) for index, part in enumerate(parts)
        )
        self._expression = re.compile(rf"(?:^|/){expression}$", re.IGNORECASE)

    def parse(self, path: Path) -> NameFields | None:
        """Return the fields of `path`, or None if it does not match or holds an invalid date."""
        text = path.absolute().as_posix()
        match = self._expression.search(text.removesuffix(path.suffix)) or self._expression.search(text)
        if not match:
            return None
        values = dict(zip(self._tokens, match.groups(), strict=True))
        site = values.pop("{site}", "")
        try:
            start = datetime.strptime(" ".join(values.values()), " ".join(values)) if values else None
        except ValueError:
            return None
        return NameFields(start, site)

    def _validate(self, tokens: list[str]) -> None:
        codes = set(self._tokens) - {"{site}"}
        has_day = "%j" in codes or ("%d" in codes and codes & {"%m", "%b"})
        if any(token not in (*_TOKEN_EXPRESSIONS, "%%") and "*" not in token for token in tokens):
            requirement = f"may hold only {', '.join(_TOKEN_EXPRESSIONS)} and *"
        elif not self._tokens:
            requirement = "must hold {site}, or a time such as %Y%m%d_%H%M%S"
        elif codes and not (codes & {"%Y", "%y"} and has_day and "%H" in codes):
            requirement = "must give the year, month, day and hour (%Y, %m, %d, %H), or no time at all"
        elif len(set(self._tokens)) < len(self._tokens):
            requirement = "must hold each code once (%m is the month, %M the minute); use * for a repeat"
        elif sum("*" in token for token in tokens) > _MAX_WILDCARD_COUNT:
            requirement = f"may hold * at most {_MAX_WILDCARD_COUNT} times"
        else:
            return
        raise TfsedError(f"the name pattern {requirement}. Received: {self.text!r}")


def _translate_token(token: str) -> str:
    if token in _TOKEN_EXPRESSIONS:
        return f"({_TOKEN_EXPRESSIONS[token]})"
    return "%" if token == "%%" else "[^/]*?"
