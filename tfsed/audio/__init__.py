"""Audio input and output. PyAV is imported only when a file is opened, and soxr only when rates differ."""

from tfsed.audio.damage import LostSpan, PartialAudioError
from tfsed.audio.discovery import find_audio
from tfsed.audio.preprocessor import AudioPreprocessor
from tfsed.audio.reader import AudioFile, read_audio, read_duration, read_mono_blocks
from tfsed.audio.writer import write_wav

__all__ = [
    "AudioFile",
    "AudioPreprocessor",
    "LostSpan",
    "PartialAudioError",
    "find_audio",
    "read_audio",
    "read_duration",
    "read_mono_blocks",
    "write_wav",
]
