"""The TOML file that describes several sources."""

import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from tfsed.errors import TfsedError
from tfsed.live.broker import Broker
from tfsed.live.clip_store import DEFAULT_MAX_MB, ClipStore
from tfsed.live.listener import Listener
from tfsed.live.source_factory import create_source

MAX_SOURCE_COUNT = 64
_MAX_FILE_BYTES = 1 << 20


class _DetectorTable(msgspec.Struct):
    """Keys that a source inherits from the top level, unless it has its own."""

    model: str | None = None
    labels: list[str] | None = None
    thresholds: dict[str, float] = {}
    sensitivity: float = 0.5
    max_bands: int | None = None


class _SourceTable(_DetectorTable):
    url: str | None = None
    password: str | None = None
    password_env: str | None = None
    verify_certificate: bool = True
    device: str | int | None = None
    rate: int | None = None
    channels: int | None = None
    channel: int | None = None


class _TopLevelTable(_DetectorTable):
    mqtt: str | None = None
    save_clips: str | None = None
    max_clips_mb: float = DEFAULT_MAX_MB
    sources: dict[str, Any] = {}


_Table = TypeVar("_Table", bound=_DetectorTable)


class ListenConfig(NamedTuple):
    """The arguments of `listen`."""

    listeners: list[Listener]
    broker: Broker | None = None
    clip_store: ClipStore | None = None


def load_config(path: str | os.PathLike) -> ListenConfig:
    """Read and validate a TOML file, and load its models. No source is opened.

    Args:
        path: The file. Relative paths in it are relative to its directory.

    Returns:
        A listener for each `[sources.NAME]` table, the broker and the clip store.
    """
    path = Path(path)
    with _prefix_errors(str(path)):
        document = _read_toml(path)
        top_level = _convert_table(document, _TopLevelTable)
        if not 1 <= len(top_level.sources) <= MAX_SOURCE_COUNT:
            raise TfsedError(
                f"expected 1 to {MAX_SOURCE_COUNT} tables such as [sources.porch]. "
                f"Received: {len(top_level.sources)}"
            )
        defaults = {key: value for key, value in document.items() if key in _DetectorTable.__struct_fields__}
        listeners = []
        for name, values in top_level.sources.items():
            with _prefix_errors(f"[sources.{name}]"):
                if not name.strip() or not isinstance(values, dict):
                    raise TfsedError("expected a named table, such as [sources.porch] above a `url` line")
                table = _convert_table(defaults | values, _SourceTable)
                listeners.append(_create_listener(name, table, path.parent, len(top_level.sources) > 1))
        broker = None if top_level.mqtt is None else Broker.from_url(top_level.mqtt)
        if broker and broker.name:
            raise TfsedError(
                "`mqtt` must not end in /NAME, since each source is published under its own name"
            )
        clip_store = None
        if top_level.save_clips is not None:
            clip_store = ClipStore(_resolve_path(top_level.save_clips, path.parent), top_level.max_clips_mb)
    return ListenConfig(listeners, broker, clip_store)


@contextmanager
def _prefix_errors(location: str) -> Iterator[None]:
    try:
        yield
    except TfsedError as error:
        raise TfsedError(f"{location}: {error}") from None


def _read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        with path.open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
        if len(content) > _MAX_FILE_BYTES:
            raise TfsedError("a configuration file must be at most 1 MiB")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise TfsedError(f"cannot be read ({error.strerror})") from None
    except UnicodeDecodeError:
        raise TfsedError("a TOML file must be saved as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise TfsedError(f"not valid TOML: {error}") from None


def _convert_table(values: dict[str, Any], table_type: type[_Table]) -> _Table:
    known_keys = table_type.__struct_fields__
    for key in values:
        if key in known_keys:
            continue
        if key in _TopLevelTable.__struct_fields__:
            hint = "it belongs at the top of the file, above the first table"
        elif key in _SourceTable.__struct_fields__:
            hint = "it belongs in a table such as [sources.porch]"
        elif similar_keys := difflib.get_close_matches(key.lower(), known_keys, 1):
            hint = f"did you mean `{similar_keys[0]}`?"
        else:
            hint = f"the keys are {', '.join(known_keys)}"
        raise TfsedError(f"unknown key `{key}`; {hint}")
    if isinstance(values.get("sources"), list):
        raise TfsedError("write each source as [sources.NAME], not as [[sources]]")
    try:
        return msgspec.convert(values, table_type)
    except msgspec.ValidationError as error:  # It names types, and never quotes a value.
        description = str(error).replace(" | null", "").replace("object", "table")
        raise TfsedError(re.sub(r"Expected (.*) - at `\$\.(.*)`", r"`\2` must be \1", description)) from None


def _resolve_path(text: str, directory: Path) -> Path:
    return directory / Path(text).expanduser()


def _create_listener(name: str, table: _SourceTable, directory: Path, has_peers: bool) -> Listener:
    from tfsed.runtime.detector import Detector

    if (table.url is None) == (table.device is None):
        raise TfsedError("expected either `url`, for a stream, or `device`, for a microphone")
    if table.url == "-":
        raise TfsedError("`url` must be a stream; standard input is read by `tfsed listen -`")
    password = table.password
    if table.password_env is not None:
        if password is not None:
            raise TfsedError("give either `password` or `password_env`, not both")
        password = os.environ.get(table.password_env)
        if password is None:  # The value is not quoted, in case it is the password itself.
            raise TfsedError("`password_env` must name an environment variable that is set")
    source = create_source(
        table.url,
        name=name,
        device=None if table.device is None else str(table.device),
        sample_rate=table.rate,
        channel_count=table.channels,
        channel=table.channel,
        password=password,
        verify_certificate=table.verify_certificate,
        retry_setup_errors=has_peers,
    )
    is_file = table.model is not None and not table.model.isidentifier()  # Otherwise it is a bundled model.
    detector = Detector(
        _resolve_path(table.model, directory) if table.model and is_file else table.model,
        max_bands=table.max_bands,
        sensitivity=table.sensitivity,
        labels=table.labels,
        thresholds=table.thresholds,
    )
    return Listener(detector, source, name=name, channel=table.channel)
