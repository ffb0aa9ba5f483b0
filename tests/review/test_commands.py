import json
import subprocess
import sys
import urllib.request

import pytest

from tfsed.annotations import read_result_rows
from tfsed.review import read_reviewed_events


def test_decision_survives_killed_server_and_is_counted_and_exported(table, tmp_path, command):
    arguments = [sys.executable, "-m", "tfsed", "review", table, "--no-browser", "--port", "0"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            headers = {"X-Review-Session": json.load(opener.open(f"{url}api/archive"))["session_id"]}
            answer = {"verdict": "accepted", "label": "owl", "onset": 2, "offset": 3}
            body = json.dumps({"answer": answer, "expected": None}).encode()
            opener.open(
                urllib.request.Request(f"{url}api/items/0/decision", body, headers, method="PUT")
            ).close()
        finally:
            process.kill()
    decisions_path = tmp_path / "found.reviewed.tsv"
    assert [event.label for event in read_reviewed_events(decisions_path).accepted] == ["owl"]
    _, output, _ = command("summary", table, "--by", "class", "--reviewed", decisions_path)
    assert output.splitlines()[2:] == ["knock\t2\t0.0089\t225.00", "owl\t1\t0.0089\t112.50"]
    assert command("review", table, "--export-raven", tmp_path / "raven")[0] == 0
    assert "owl" in (tmp_path / "raven/20240501_235955.selections.txt").read_text()


def test_review_refuses_table_without_audio(table, tmp_path, refusal):
    for path in tmp_path.rglob("*.WAV"):
        path.unlink()
    assert "--audio" in refusal("review", table)


def test_summary_writes_table_and_heat_map(table, tmp_path, command, refusal):
    outputs = ["-o", tmp_path / "counts.csv", "--heat-map", tmp_path / "counts.png"]
    assert command("summary", table, "--name-pattern", "{site}/*", "--labels", "knock", *outputs) == (
        0,
        "",
        "",
    )
    assert "hill,2024-05-03,12,UTC,knock,1,0.0044,225.00" in (tmp_path / "counts.csv").read_text("utf-8-sig")
    assert (tmp_path / "counts.png").read_bytes().startswith(b"\x89PNG")
    assert "input" in refusal("summary", table, "-o", table)


def test_similar_writes_table_of_matches(table, tmp_path, command, embedded_files):
    options = ["--span", 7, 8, "--label", "whistle", "--count", 1, "--cache", tmp_path / "cache"]
    assert (
        command(
            "similar", tmp_path / "pond/20240501_235955.WAV", tmp_path, *options, "-o", tmp_path / "o.tsv"
        )[0]
        == 0
    )
    [row] = read_result_rows(tmp_path / "o.tsv")
    assert row.filename.endswith("hill/20240503_120000.WAV")
    assert row.event[:2] == ("whistle", pytest.approx(13, abs=0.6))
