"""Sources of streaming audio. PortAudio and PyAV load only when a source that needs them is read."""

from tfsed.audio.sources.microphone import Microphone, list_microphones
from tfsed.audio.sources.network import NetworkStream
from tfsed.audio.sources.protocol import AudioChunk, AudioSource, Disconnection, SourceUnavailableError
from tfsed.audio.sources.reconnection import ReconnectingSource
from tfsed.audio.sources.standard_input import StandardInput

__all__ = [
    "AudioChunk",
    "AudioSource",
    "Disconnection",
    "Microphone",
    "NetworkStream",
    "ReconnectingSource",
    "SourceUnavailableError",
    "StandardInput",
    "list_microphones",
]
