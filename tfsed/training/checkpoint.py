"""A training run's saved state: a `.keras` file with its optimizer, and one more entry in its zip archive."""

import logging
import zipfile
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tfsed.errors import TfsedError
from tfsed.files import write_atomically
from tfsed.models import SoundModel, load_model
from tfsed.training.validation import Validation

STATE_ENTRY = "tfsed_run.json"

logger = logging.getLogger(__name__)


class _RunState(msgspec.Struct):
    digest: str = msgspec.field(name="run")
    validation: Validation | None


@dataclass(frozen=True)
class Checkpoint:
    """The checkpoint file of one run.

    Attributes:
        path: Ends in `.keras`. It need not exist.
        digest: The run's `compute_run_digest`.
    """

    path: Path
    digest: str

    def save_state(self, model: SoundModel, validation: Validation | None) -> None:
        """Replace the file atomically. `validation` is None until the model has been tuned."""
        with write_atomically(self.path) as temporary_path:
            model.save(temporary_path)
            with zipfile.ZipFile(temporary_path, "a") as archive:
                archive.writestr(STATE_ENTRY, msgspec.json.encode(_RunState(self.digest, validation)))

    def load_state(self) -> tuple[SoundModel, Validation | None] | None:
        """Return the arguments of the last `save_state`, or None if the file is absent or another run's."""
        if not self.path.exists():
            return None
        try:
            with zipfile.ZipFile(self.path) as archive:
                state = msgspec.json.decode(archive.read(STATE_ENTRY), type=_RunState)
        except (KeyError, msgspec.DecodeError, zipfile.BadZipFile) as error:
            raise TfsedError(
                f"{self.path} is not a checkpoint, or it is damaged; move or delete it"
            ) from error
        if state.digest != self.digest:
            logger.info("%s is from a run with other data or settings; starting at step 0", self.path)
            return None
        return load_model(self.path, with_optimizer=True), state.validation
