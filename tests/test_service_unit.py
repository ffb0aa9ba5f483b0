import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tfsed.cli.main import build_parser
from tfsed.live import load_config

REPOSITORY = Path(__file__).parents[1]
UNIT = (REPOSITORY / "export" / "tfsed.service").read_text()
PROGRAM = "/opt/tfsed/bin/tfsed"


def test_systemd_accepts_the_unit(require, tmp_path):
    require(shutil.which("systemd-analyze"), "systemd")
    unit = tmp_path / "tfsed.service"
    unit.write_text(UNIT.replace(PROGRAM, str(Path(sys.executable).with_name("tfsed"))))
    command = ["systemd-analyze", "verify", "--recursive-errors=no", unit]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_documented_options_make_valid_commands():
    page = (REPOSITORY / "docs" / "raspberry-pi.md").read_text()
    template = re.search("ExecStart=(.*)", UNIT)[1]
    sources = []
    for options in re.findall('TFSED_OPTIONS="(.*)"', page):
        program, *arguments = shlex.split(template.replace("$TFSED_OPTIONS", options))
        assert program == PROGRAM
        parsed = build_parser(arguments[0]).parse_args(arguments)
        sources.append(parsed.device or parsed.config)
    assert sources == ["USB", Path("/etc/tfsed.toml")]


def test_example_configuration_loads_and_is_the_one_in_the_docs(monkeypatch):
    monkeypatch.setenv("PORCH_PASSWORD", "s3cret")
    path = REPOSITORY / "export" / "cameras.toml"
    assert [listener.name for listener in load_config(path).listeners] == ["porch", "study"]
    documented = re.search("```toml\n(.*?)```", (REPOSITORY / "docs" / "cameras.md").read_text(), re.DOTALL)[
        1
    ]
    assert path.read_text().endswith(documented)
