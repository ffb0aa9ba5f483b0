import base64
import io
import socket
import time
import zipfile

import numpy as np
import pytest
import soundfile

from tfsed import Detector, TfsedError
from tfsed.review.server import create_app, create_server

ACCEPT = {"answer": {"verdict": "accepted", "label": "knock", "onset": 2, "offset": 3}, "expected": None}


@pytest.fixture
def client(open_session, tmp_path):
    client = create_app(open_session(model="office"), cache_directory=tmp_path / "cache").test_client()
    client.environ_base["HTTP_X_REVIEW_SESSION"] = client.get("/api/archive").json["session_id"]
    return client


def list_queue(client, **query):
    items = []
    while batch := client.get("/api/queue", query_string=query).json["items"]:
        items += batch
        query["after"] = batch[-1]["position"]
    return items


def wait_for_search(client, response):
    assert response.status_code == 200, response.json
    for _ in range(1000):
        status = client.get(f"/api/searches/{response.json['id']}").json
        assert not status["error"]
        if status["is_done"]:
            return list_queue(client, search=response.json["id"])
        time.sleep(0.02)
    pytest.fail("the search timed out")


def test_queue_follows_decisions(client):
    assert client.put("/api/items/0/decision", json=ACCEPT).json["answer"] == ACCEPT["answer"]
    assert client.put("/api/items/0/decision", json=ACCEPT).status_code == 409
    assert [item["index"] for item in list_queue(client, label="knock", first_day="2024-05-01")] == [1, 2]
    [item] = list_queue(client, status="accepted")
    assert (item["site"], item["time"]) == ("pond", "2024-05-01T23:59:57.000+00:00")


def test_media_holds_event_with_context(client):
    media = client.get("/api/items/1/media?context_s=2").json
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(media["wav"])))
    loudness = np.frombuffer(base64.b64decode(media["loudness"]), np.uint8).reshape(-1, media["row_count"])
    assert (media["start_s"], media["duration_s"]) == (5, 5)
    assert np.flatnonzero(abs(samples) > 0.2)[[0, -1]] / rate == pytest.approx([2, 3], abs=0.01)
    assert np.flatnonzero(loudness.max(axis=1) > 220)[[0, -1]] * media["column_s"] == pytest.approx(
        [2, 3], abs=0.03
    )


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.invalid"},
        {"Host": "localhost.other.invalid"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"X-Review-Session": "earlier"},
    ],
)
def test_other_hosts_origins_and_sessions_are_refused(client, tmp_path, headers):
    client.environ_base.pop("HTTP_X_REVIEW_SESSION")
    headers = {"X-Review-Session": client.get("/api/archive").json["session_id"]} | headers
    assert client.get("/api/items/0/media", headers=headers).status_code in (400, 403, 410)
    assert client.put("/api/items/0/decision", json=ACCEPT, headers=headers).status_code in (400, 403, 410)
    assert not (tmp_path / "found.reviewed.tsv").exists()


@pytest.mark.parametrize(
    "url",
    ["/api/items/4/media", "/api/items/-1/media", "/static/../api.py", "/found.tsv", "/api/queue?search=0"],
)
def test_unlisted_resources_are_not_served(client, url):
    response = client.get(url)
    assert response.status_code in (400, 404)
    assert response.json["error"]


@pytest.mark.parametrize(
    "change",
    [{"label": " "}, {"label": "a\0b"}, {"label": "x" * 201}, {"onset": 4}, {"onset": -1}, {"verdict": "?"}],
)
def test_invalid_answer_is_refused(client, tmp_path, change):
    response = client.put("/api/items/0/decision", json=ACCEPT | {"answer": ACCEPT["answer"] | change})
    assert response.status_code == 400
    assert not (tmp_path / "found.reviewed.tsv").exists()


def test_post_model_writes_chosen_thresholds(client):
    assert client.post("/api/model", json={"knock": 2}).status_code == 400
    spec = Detector(client.post("/api/model", json={"knock": 0.77}).json["path"]).spec
    expected = dict(client.get("/api/archive").json["thresholds"]) | {"knock": 0.77}
    assert {label: rule.threshold for label, rule in zip(spec.labels, spec.decoding, strict=True)} == expected


def test_raven_export_is_a_zip_of_tables(client):
    assert client.get("/api/raven").status_code == 400
    client.put("/api/items/0/decision", json=ACCEPT)
    assert zipfile.ZipFile(io.BytesIO(client.get("/api/raven").data)).namelist() == [
        "20240501_235955.selections.txt"
    ]


def test_search_reuses_detections_and_omits_decided_events(client, embedded_files):
    url = "/api/searches?index=0&label=knock&onset=2&offset=3"
    detected, missed = sorted(wait_for_search(client, client.post(url))[:2], key=lambda item: item["index"])
    assert (detected["index"], missed["origin"]) == (2, "search")
    assert missed["onset"] == pytest.approx(12, abs=0.6)
    assert len(list_queue(client, status="all")) == 4
    answer = ACCEPT["answer"] | {"onset": 12, "offset": 13}
    client.put(f"/api/items/{missed['index']}/decision", json=ACCEPT | {"answer": answer})
    assert len(list_queue(client, status="all")) == 5
    assert client.get("/api/precision?label=knock").json[0]["reviewed_count"] == 0
    items = wait_for_search(client, client.post(url))
    assert items[0]["index"] == 2
    assert not [item for item in items if item["site"] == "pond" and 11 < item["onset"] < 13]


def test_search_accepts_uploaded_clip(client, embedded_files):
    clip = io.BytesIO()
    soundfile.write(clip, 0.1 * np.sin(2 * np.pi * 3000 * np.arange(8000) / 16_000), 16_000, format="WAV")
    items = wait_for_search(client, client.post("/api/searches?label=whistle", data=clip.getvalue()))
    assert sorted(item["onset"] for item in items[:2]) == pytest.approx([7, 13], abs=0.6)
    assert {item["label"] for item in items} == {"whistle"}
    assert "the clip" in client.post("/api/searches?label=a", data=b"not audio").json["error"]


def test_server_binds_loopback_and_reports_port_in_use(client):
    server = create_server(client.application, 0)
    with server.socket:
        assert (server.socket.family, server.socket.getsockname()[0]) == (socket.AF_INET, "127.0.0.1")
        with pytest.raises(TfsedError, match=f"port {server.port}"):
            create_server(client.application, server.port)
