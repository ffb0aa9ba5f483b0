"""Every Python name and command-line flag that the user docs show must resolve."""

import ast
import pkgutil
import re
from operator import attrgetter
from pathlib import Path

import pytest

from tfsed.cli.main import COMMANDS, build_parser

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# What the docs of release 71c55c9 showed, by owner. Rewriting a page must not drop these.
RELEASED_NAMES = {
    "tfsed": "Detector Event TfsedError export",
    "tfsed.Detector": "detect scores stream tags",
    "tfsed.Event": "label onset offset score",
    "tfsed.annotations": "read_events read_labelled_audio read_tags write_events",
    "tfsed.layers": "ACTCell BandCell DACTCell FrequencyPool HiDACT HiDACTCell LogMel PonderCost "
    "SigmoidHiDACTCell TimePool BandCell.doubt BandCell.mix BandCell.margin BandCell.ponder",
    "tfsed.models": "build continued load_model mobile",
    "tfsed.scoring": "evaluate",
    "tfsed.training": "Clips.load Clips.split Clips.dataset Sounds.load Sounds.split Sounds.dataset "
    "train tune",
}
RELEASED_FLAGS = {
    "calibrate": "--false-alarms-per-hour --output --channel",
    "detect": "--model --sensitivity --max-bands --channel --raw --tags --jobs --output --format --report "
    "--plot --save-clips",
    "evaluate": "--collar --segment --worst --confusions --json",
    "export": "--output --quantize --audio --bound",
    "info": "--json",
    "listen": "--list-devices --device --rate --channels --mqtt --model --sensitivity --max-bands --channel",
    "paper-data": "--output --clips",
    "profile": "--raw --json --no-timing --benchmark-tool",
    "synth": "--output --background --rooms --count --seconds --seed",
    "train": "--background --rooms --steps --seed --from --forget --overlap --no-overlap --time-pooling "
    "--frequency-pooling --preset --recipe --bound --credits --output",
}


def get_flags(command, capsys):
    with pytest.raises(SystemExit):
        build_parser(command).parse_args([command, "--help"])
    return set(re.findall(r"--[a-z][a-z-]*", capsys.readouterr().out))


def find_python_names(text):
    names = set(re.findall(r"(?<![\w/.-])tfsed(?:\.[A-Za-z_]\w*)+", text))
    for snippet in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        imports = [node for node in ast.walk(ast.parse(snippet)) if isinstance(node, ast.ImportFrom)]
        names |= {f"{node.module}.{alias.name}" for node in imports for alias in node.names}
    not_python = re.compile(r"tfsed\.(json|service|toml|detector|app)\b")  # file names and Kotlin packages
    return {name for name in names if name.startswith("tfsed.") and not not_python.match(name)}


@pytest.mark.parametrize("owner", RELEASED_NAMES)
def test_released_names_resolve(owner):
    for name in RELEASED_NAMES[owner].split():
        assert attrgetter(name)(pkgutil.resolve_name(owner)) is not None


@pytest.mark.parametrize("command", RELEASED_FLAGS)
def test_released_flags_exist(command, capsys):
    assert set(RELEASED_FLAGS[command].split()) <= get_flags(command, capsys)


def test_python_names_in_the_docs_resolve():
    names = {name for page in PAGES for name in find_python_names(page.read_text())}
    assert len(names) >= 15
    for name in names:
        assert pkgutil.resolve_name(name) is not None


def test_commands_in_the_docs_use_existing_flags(capsys):
    text = "\n".join(page.read_text() for page in PAGES)
    invocations = re.findall(rf"\btfsed ({'|'.join(COMMANDS)})\b([^`\n|#&]*)", text)
    flags = {command: get_flags(command, capsys) for command in COMMANDS}
    assert len(invocations) >= 30
    for command, arguments in invocations:
        assert set(re.findall(r"--[a-z][a-z-]*", arguments)) <= flags[command], arguments
