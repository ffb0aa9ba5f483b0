"""The model file: a LiteRT flatbuffer, followed by a zip that holds its metadata."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import asdict, dataclass

import msgspec

from tfsed.bundled import resolve_model_path
from tfsed.errors import TfsedError
from tfsed.model_file.spec import FORMAT_VERSION, SINGLE_STAGE_VERSION, ModelSpec

METADATA_ENTRY = "tfsed.json"
MAX_FILE_BYTES = 256 << 20
MAX_METADATA_BYTES = 1 << 20


@dataclass(frozen=True)
class ModelFile:
    """The contents of a tfsed `.tflite`.

    Attributes:
        graph: The LiteRT flatbuffer.
        spec: The model's spec.
    """

    graph: bytes
    spec: ModelSpec

    @property
    def metadata(self) -> dict[str, object]:
        """The contents of `tfsed.json`."""
        version = FORMAT_VERSION if self.spec.verifier else SINGLE_STAGE_VERSION
        fields = {name: value for name, value in asdict(self.spec).items() if value is not None}
        return {"format_version": version, "graph_crc32": zlib.crc32(self.graph)} | fields

    def to_bytes(self) -> bytes:
        """Serialize the model as a `.tflite` file."""
        content = io.BytesIO()
        content.write(self.graph)
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(zipfile.ZipInfo(METADATA_ENTRY), json.dumps(self.metadata))
        return content.getvalue()

    @classmethod
    def read(cls, model: str | os.PathLike | None) -> "ModelFile":
        """Read and validate a model file.

        Args:
            model: A path, the name of a bundled model, or None for the default model.

        Returns:
            The file's graph and spec.

        Raises:
            TfsedError: If the file is missing, damaged, not a tfsed model, or in a newer format.
        """
        path = resolve_model_path(model)
        if not path.is_file():
            raise TfsedError(f"there is no model file at {path}")
        if path.suffix == ".keras":
            raise TfsedError(f"{path} is a Keras model; use its .tflite, or make one with `tfsed export`")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TfsedError(f"{path} is not a tfsed model: it is over {MAX_FILE_BYTES >> 20} MiB")
        content = path.read_bytes()
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive, archive.open(METADATA_ENTRY) as entry:
                metadata = json.loads(entry.read(MAX_METADATA_BYTES))
                graph = content[: archive.getinfo(METADATA_ENTRY).header_offset]
            version = msgspec.convert(metadata["format_version"], int)
        except Exception as error:  # zipfile raises many unrelated types on damaged input
            raise TfsedError(f"{path} is not a tfsed model, or it is damaged or truncated") from error
        if version > FORMAT_VERSION:
            raise TfsedError(
                f"{path} has model format {version}, and this tfsed reads up to {FORMAT_VERSION}; "
                "upgrade tfsed"
            )
        if metadata.get("graph_crc32") != zlib.crc32(graph):
            raise TfsedError(f"{path} is damaged: its checksum does not match")
        if (version > SINGLE_STAGE_VERSION) != bool(metadata.get("verifier")):
            raise TfsedError(f"{path} is damaged: a model has a verifier if and only if its format is 3")
        try:
            return cls(graph, msgspec.convert(metadata, ModelSpec))
        except msgspec.ValidationError as error:
            raise TfsedError(f"{path} is damaged: its metadata is not valid ({error})") from error
