"""Streams from GStreamer's RTSP server and from Python's HTTP server, on loopback."""

import io
import os
import signal
import ssl
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import av
import numpy as np
import pytest
import scipy.signal
import soundfile
import soxr

from tfsed.audio import write_wav
from tfsed.audio.sources import NetworkStream, ReconnectingSource, SourceUnavailableError
from tfsed.audio.sources.stream_url import StreamUrl
from tfsed.errors import TfsedError


@pytest.fixture
def knock_path(scene, tmp_path):
    write_wav(tmp_path / "knock.wav", scene[:30_000], 16_000)
    return tmp_path / "knock.wav"


def compute_similarity(chunks, expected):
    """Return the peak normalized correlation with `expected`, at 4 kHz so that G.711 can match."""
    actual = soxr.resample(
        np.concatenate([chunk.samples[:, 0] for chunk in chunks]), chunks[0].sample_rate, 4000
    )
    expected = soxr.resample(expected / 32768, 16_000, 4000)
    peak = scipy.signal.correlate(actual, expected).max()
    return peak / np.linalg.norm(actual) / np.linalg.norm(expected)


def read_stream(url, **options):
    return NetworkStream(url, **options).read_chunks(threading.Event())


def test_rtsp_codecs_deliver_the_recording(start_rtsp_server, knock_path, password, scene):
    server = start_rtsp_server(knock_path, "--password", password)

    def read_path(path):
        chunks = []
        for chunk in read_stream(f"rtsp://admin@127.0.0.1:{server.port}/{path}", password=password):
            chunks.append(chunk)
            if sum(chunk.duration_s for chunk in chunks) > 1.6:
                return chunks

    sample_rates = {"pcmu": 8000, "pcma": 8000, "aac": 16_000, "camera": 8000}
    with ThreadPoolExecutor(4) as pool:
        for chunks, sample_rate in zip(pool.map(read_path, sample_rates), sample_rates.values(), strict=True):
            assert {(chunk.sample_rate, chunk.gap_s) for chunk in chunks} == {(sample_rate, 0)}
            assert compute_similarity(chunks, scene[:30_000]) > 0.95


@pytest.mark.parametrize(
    ("path", "given_password", "cause"),
    [("video", "s3cret", "has no audio track"), ("pcmu", "s3cret2", "refused the login")],
)
def test_rtsp_setup_error_gets_one_line(
    start_rtsp_server, knock_path, start_listen, path, given_password, cause
):
    server = start_rtsp_server(knock_path, "--password", "s3cret")
    environment = os.environ | {"TFSED_STREAM_PASSWORD": given_password}
    status, lines, messages = start_listen(
        f"rtsp://admin@127.0.0.1:{server.port}/{path}", env=environment
    ).wait_for_exit()
    assert (status, lines, messages.count("\n")) == (1, [], 1)
    assert f"rtsp://127.0.0.1:{server.port} {cause}" in messages
    assert "s3cret" not in messages


def test_frozen_rtsp_server_times_out(start_rtsp_server, scene, tmp_path):
    write_wav(tmp_path / "scene.wav", scene, 16_000)
    server = start_rtsp_server(tmp_path / "scene.wav")
    url = f"rtsp://127.0.0.1:{server.port}/pcmu"
    chunks = read_stream(url, timeout_s=2)
    next(chunks)
    server.process.send_signal(signal.SIGSTOP)
    for attempt in (chunks, read_stream(url, timeout_s=0.3)):
        with pytest.raises(SourceUnavailableError, match="sent no audio for"):
            list(attempt)


def test_rtsps_certificate_is_verified(start_rtsp_server, knock_path, certificate, monkeypatch):
    port = start_rtsp_server(knock_path, "--certificate", certificate).port
    with pytest.raises(SourceUnavailableError, match="certificate that is not trusted"):
        next(read_stream(f"rtsps://localhost:{port}/pcmu"))
    assert next(read_stream(f"rtsps://localhost:{port}/pcmu", verify_certificate=False)).sample_rate == 8000
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert next(read_stream(f"rtsps://localhost:{port}/pcmu")).sample_rate == 8000
    with pytest.raises(SourceUnavailableError, match="mismatch"):
        next(read_stream(f"rtsps://127.0.0.1:{port}/pcmu"))


@pytest.fixture
def http_server():
    """Serves `routes`: a body, a URL to redirect to, or a function that writes a body of unknown length."""
    state = SimpleNamespace(routes={}, requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            route = state.routes.get(self.path)
            if route is None:
                self.send_error(404)
                return
            self.send_response(302 if isinstance(route, str) else 200)
            if isinstance(route, str):
                self.send_header("Location", route)
            if isinstance(route, bytes):
                self.send_header("Content-Length", str(len(route)))
            self.end_headers()
            with suppress(ConnectionError):
                if isinstance(route, bytes):
                    self.wfile.write(route)
                elif callable(route):
                    route(self.wfile)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        state.server = server
        state.address = f"127.0.0.1:{server.server_port}"
        yield state
        server.shutdown()


def encode_wav(samples, subtype="PCM_16"):
    content = io.BytesIO()
    soundfile.write(content, samples, 16_000, subtype, format="WAV")
    return content.getvalue()


def encode_aac(samples, container_format, *, gap_s=0):
    """Encode `samples`, with `gap_s` added to the timestamps from 1.8 s on."""
    content = io.BytesIO()
    with av.open(content, "w", format=container_format) as container:
        track = container.add_stream("aac", 16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.rate = 16_000
        frame.pts = 0
        for packet in track.encode(frame) + track.encode(None):
            if packet.pts > 1.8 * 16_000:
                packet.pts = packet.dts = packet.pts + gap_s * 16_000
            container.mux(packet)
    return content.getvalue()


@pytest.mark.parametrize("codec", ["ULAW", "ALAW", "adts", "mpegts"])
def test_file_over_http_is_read_once_and_whole(http_server, scene, password, codec):
    samples = np.tile(scene, 4)
    body = encode_wav(samples, codec) if codec.isupper() else encode_aac(samples, codec)
    http_server.routes["/audio?key=s3cret%40%23%2F%3Aword%2B%2541"] = body
    stream = NetworkStream(f"http://me@{http_server.address}/audio?key={{password}}", password=password)
    chunks = list(ReconnectingSource(stream).read_chunks(threading.Event()))
    assert not stream.is_live
    assert sum(chunk.duration_s for chunk in chunks) == pytest.approx(28, abs=0.15)
    assert compute_similarity(chunks, samples) > 0.95


def test_wav_stream_is_read_past_its_stated_length(http_server, scene):
    http_server.routes["/"] = encode_wav(scene[:1000]) + scene[1000:].tobytes()
    assert sum(len(chunk.samples) for chunk in read_stream(f"http://{http_server.address}/")) == len(scene)


def test_timestamp_jump_is_a_gap(http_server, scene):
    http_server.routes["/"] = encode_aac(scene, "mpegts", gap_s=3)
    gaps_s = [chunk.gap_s for chunk in read_stream(f"http://{http_server.address}/") if chunk.gap_s]
    assert gaps_s == pytest.approx([3], abs=0.07)


def test_http_stream_reconnects_when_it_ends(http_server, scene, start_listen):
    http_server.routes["/"] = lambda file: file.write(encode_wav(scene[:30_000]))
    running = start_listen(f"http://me:s3cret@{http_server.address}/")
    running.stdout.wait_for('"end"')
    running.stdout.wait_for('"end"')
    status, _, messages = running.terminate()
    assert status == 0
    assert "trying again" in messages
    assert "s3cret" not in messages


def test_blocked_read_does_not_prevent_a_clean_exit(http_server, scene, start_listen):
    is_finished = threading.Event()

    def send_and_hang(file):
        file.write(encode_aac(scene, "adts"))
        is_finished.wait(60)

    http_server.routes["/"] = send_and_hang
    running = start_listen(f"http://{http_server.address}/")
    running.stdout.wait_for('"end"')
    status, _, messages = running.terminate()
    is_finished.set()
    assert (status, messages) == (0, "")


@pytest.mark.parametrize(
    ("path", "response"),
    [
        ("/a.m3u8", b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nfile://FILE\n#EXT-X-ENDLIST\n"),
        ("/b.m3u8", b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n/other.wav\n#EXT-X-ENDLIST\n"),
        ("/c.ffconcat", b"ffconcat version 1.0\nfile other.wav\n"),
        ("/d.html", b"<html>Log in</html>"),
        ("/redirect", "file://FILE"),
    ],
    ids=range(5),
)
def test_stream_opens_nothing_but_itself(http_server, knock_path, path, response):
    file_path = os.fsencode(knock_path) if isinstance(response, bytes) else str(knock_path)
    http_server.routes["/other.wav"] = knock_path.read_bytes()
    http_server.routes[path] = response.replace(b"FILE" if isinstance(response, bytes) else "FILE", file_path)
    with pytest.raises(TfsedError, match=r"supported audio stream|cannot be"):
        next(read_stream(f"http://{http_server.address}{path}"))
    assert set(http_server.requests) == {path}


def test_https_is_read(http_server, knock_path, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    http_server.routes["/"] = knock_path.read_bytes()
    with ThreadingHTTPServer(("127.0.0.1", 0), http_server.server.RequestHandlerClass) as tls_server:
        tls_server.socket = context.wrap_socket(tls_server.socket, server_side=True)
        threading.Thread(target=tls_server.serve_forever, args=[0.01], daemon=True).start()
        origin = f"https://localhost:{tls_server.server_port}"
        assert sum(len(chunk.samples) for chunk in read_stream(f"{origin}/")) == 30_000
        tls_server.shutdown()


@pytest.mark.parametrize("path", ["/user=me&password=s3cret", "/?password=s3cret"])
def test_traceback_does_not_contain_the_password(http_server, free_port, path):
    for address, cause in [(http_server.address, "404"), (f"127.0.0.1:{free_port}", "cannot be reached")]:
        with pytest.raises(SourceUnavailableError, match=cause) as raised:
            next(read_stream(f"http://me:{'s3' + 'cret'}@{address}{path}"))
        assert raised.value.__context__ is None
        assert "s3cret" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    ("url", "password", "expected"),
    [
        ("RTSP://cam/a?b=1", "x", "rtsp://cam/a?b=1"),
        (" rtsp://me@cam:554/a b ", "p@/", "rtsp://me:p%40%2F@cam:554/a%20b"),
        ("rtsp://me:p@#s+s@cam/a", "x", "rtsp://me:p%40%23s%2Bs@cam/a"),
        ("rtsp://me:p/s?s@cam", None, "rtsp://me:p%2Fs%3Fs@cam"),
        ("rtsp://me:p%40ss@[::1]/a", None, "rtsp://me:p%40ss@[::1]/a"),
        ("rtsp://me:{password}@cam/a", "%41", "rtsp://me:%2541@cam/a"),
    ],
)
def test_stream_url_is_normalized(url, password, expected):
    parsed = StreamUrl.parse(url, password)
    assert parsed.secret == expected
    assert "me" not in repr(parsed).replace("scheme", "")


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://me:s3cret",
        "rtsp://me:12/s3cret@cam/a",
        "rtsp://me:p@s3cret/x@cam/a",
        "http://cam/a?password=p@s3cret",
        "rtsp://me:s3cret@cam/a\r\nHeader: 1",
        "rtsp://cam/s3cret?key={password}",
        "concat:s3cret.wav|http://cam/a",
        "udp://me:s3cret@cam",
    ],
)
def test_invalid_or_ambiguous_url_is_refused_and_not_echoed(url):
    with pytest.raises(TfsedError) as raised:
        StreamUrl.parse(url)
    assert "s3cret" not in str(raised.value)
