"""What importing costs. The contracts in pyproject.toml check which package may import which."""

import subprocess
import sys
from pathlib import Path

from tfsed.cli.main import COMMANDS

EXAMPLE = Path(__file__).parents[1] / "export" / "example.wav"
EXTRA_MODULES = {"filelock", "flask", "keras", "librosa", "matplotlib", "paho", "sklearn", "tensorflow"}


def list_imported_modules(script):
    command = [sys.executable, "-c", f"{script}\nimport sys; print(*sys.modules)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_building_parsers_imports_no_extra():
    modules = list_imported_modules(
        "from tfsed.cli.main import COMMANDS, build_parser\nfor name in COMMANDS: build_parser(name)"
    )
    assert {f"tfsed.cli.{name.replace('-', '_')}" for name in COMMANDS} <= modules
    assert not EXTRA_MODULES & modules


def test_detect_imports_no_extra_and_no_label_reader():
    modules = list_imported_modules(f"from tfsed.cli.main import main\nmain(['detect', {str(EXAMPLE)!r}])")
    assert "tfsed.runtime.detector" in modules
    assert not {*EXTRA_MODULES, "bs4", "tfsed.annotations.reader"} & modules
