"""Choosing a source from the options that the command line and the TOML file share."""

import os
import sys

from tfsed.audio.sources import AudioSource, Microphone, NetworkStream, ReconnectingSource, StandardInput
from tfsed.errors import TfsedError

PASSWORD_VARIABLE = "TFSED_STREAM_PASSWORD"


def create_source(
    url: str | None = None,
    *,
    name: str | None = None,
    device: str | None = None,
    sample_rate: int | None = None,
    channel_count: int | None = None,
    channel: int | None = None,
    password: str | None = None,
    verify_certificate: bool = True,
    retry_setup_errors: bool = False,
) -> AudioSource:
    """Create a source. Nothing is opened until it is read.

    Args:
        url: A stream's URL, `-` for standard input, or None for a microphone.
        name: How messages refer to a stream.
        device: The microphone's index, or part of its name.
        sample_rate: Of raw PCM or a microphone, in Hz.
        channel_count: Of raw PCM or a microphone.
        channel: The index of a channel that the microphone must provide.
        password: The stream's password. The default is the environment variable `TFSED_STREAM_PASSWORD`.
        verify_certificate: Whether a TLS stream's certificate must be trusted.
        retry_setup_errors: Whether a stream or microphone is retried after every kind of failure.

    Returns:
        The source. A stream reconnects after an outage.
    """
    if device is not None and (url is not None or "://" in device):
        raise TfsedError(
            "a device is a microphone's number or name, and cannot be combined with a URL or '-'"
        )
    if channel_count is not None and channel_count < 1:
        raise TfsedError(f"the channel count must be at least 1. Received: {channel_count}")
    if url is None:
        if channel_count is None and channel is not None and channel > 1:
            channel_count = channel + 1
        microphone = Microphone(device, sample_rate, channel_count)
        return ReconnectingSource(microphone, retry_setup_errors=True) if retry_setup_errors else microphone
    if url == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise TfsedError("'-' reads audio from a pipe, but nothing is piped to standard input")
        return StandardInput(sample_rate, channel_count, descriptor=sys.stdin.fileno())
    if "://" not in url:
        raise TfsedError(
            "a source must be an rtsp:// or http:// URL, or '-' with audio piped in; "
            "for files, use `tfsed detect`"
        )
    if sample_rate is not None or channel_count is not None:
        raise TfsedError("a stream states its own rate and channels, so leave those options out")
    if password is None:
        password = os.environ.get(PASSWORD_VARIABLE)
    stream = NetworkStream(url, password=password, name=name, verify_certificate=verify_certificate)
    return ReconnectingSource(stream, retry_setup_errors=retry_setup_errors)
