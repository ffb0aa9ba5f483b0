import json
import re

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait

from tfsed.audio import write_wav
from tfsed.events import Event
from tfsed.model_file.spec import Decoding, ModelSpec
from tfsed.postprocessing.frame_scores import FrameScores
from tfsed.report import page
from tfsed.report.spectrogram import ROW_COUNT
from tfsed.report.timeline import build_timeline

MARKUP = "</script><img src=x onerror=alert(1)>$script"
EVENTS = [Event("beep", 2, 3, 0.6), Event(MARKUP, 6, 8, 0.9)]


@pytest.fixture
def detection(tmp_path):
    times = np.arange(160_000) / 16_000
    write_wav(
        tmp_path / "<b>&.wav", 0.5 * np.sin(2 * np.pi * 2000 * times) * (abs(times - 2.5) < 0.5), 16_000
    )
    scores = np.zeros((200, 3), np.float32)
    scores[40:60, 0] = 0.6
    bands = np.ones(200, np.uint8)
    bands[40:60] = 200
    frames = FrameScores(scores, bands, ModelSpec(("beep", MARKUP), 1000, 50, 3, (Decoding(),) * 2), 10.0)
    return page.Detection(tmp_path / "<b>&.wav", EVENTS, frames)


@pytest.mark.parametrize("column_s", [0, 0.3])
def test_build_timeline_aligns_spectrogram_scores_and_bands(detection, column_s):
    timeline = build_timeline(detection.audio_path, detection.frames, column_s, None, None)
    for values in (timeline.loudness.max(axis=1) > 0.8, timeline.scores[:, 0] > 0, timeline.bands > 1):
        active_times = np.flatnonzero(values) * timeline.column_s
        assert (active_times[0], active_times[-1]) == pytest.approx((2, 3), abs=column_s + 0.02)
    height = {text: height for height, text in timeline.frequency_ticks}["2"]
    assert timeline.loudness.mean(axis=0).argmax() == pytest.approx(height * ROW_COUNT, abs=1.5)


def test_write_page_embeds_highest_scoring_audio_up_to_limit(detection, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MAX_AUDIO_S", 3)
    page.write_page(tmp_path / "o.html", [detection], sample_rate=16_000)
    content = json.loads(re.search(r'application/json">(.*)</script>', (tmp_path / "o.html").read_text())[1])
    assert [bool(event["audio"]) for event in content["recordings"][0]["events"]] == [False, True]


def test_page_escapes_labels_and_plays_clicked_event(browser, detection, tmp_path):
    page.write_page(tmp_path / "o.html", [detection, detection._replace(events=[])], sample_rate=16_000)
    browser.get((tmp_path / "o.html").as_uri())
    wait_until = WebDriverWait(browser, 60, 0.05).until

    def wait_for_playback(seconds):
        script = "const p = document.getElementById('player'); return p.currentTime > 0 && p.duration"
        return wait_until(lambda _: browser.execute_script(script) == pytest.approx(seconds + 0.4, abs=0.15))

    rows = wait_until(lambda _: browser.find_elements("css selector", "tbody tr"))
    assert MARKUP in rows[1].text
    assert not browser.find_elements("css selector", "img, b")
    canvas = browser.find_element("id", "detail")
    event_x = 110 + (canvas.size["width"] - 110) / 4 - canvas.size["width"] / 2
    webdriver.ActionChains(browser).move_to_element_with_offset(canvas, event_x, -50).click().perform()
    assert wait_for_playback(1)
    rows[1].click()
    assert wait_for_playback(2)
    Select(browser.find_element("id", "recording")).select_by_index(1)
    wait_until(lambda _: browser.find_element("id", "range").text == "No events")
    assert browser.get_log("browser") == []
