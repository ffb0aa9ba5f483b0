import threading

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from tfsed import Detector
from tfsed.annotations import read_result_rows
from tfsed.review.server import create_app, create_server


class Page:
    def __init__(self, browser, server, decisions_path):
        self.browser = browser
        self.server = server
        self.url = f"http://127.0.0.1:{server.port}/"
        self._decisions_path = decisions_path

    def find(self, element_id):
        return self.browser.find_element("id", element_id)

    def wait_until(self, condition):
        return WebDriverWait(self.browser, 60, 0.03).until(lambda _: condition())

    def wait_for_item(self, index):
        self.wait_until(lambda: self.find("item").get_attribute("data-index") == str(index))

    def wait_for_text(self, element_id, text):
        self.wait_until(lambda: text in self.find(element_id).text)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def read_rows(self):
        return [
            (row.extras["decision"], row.event and row.event[:3])
            for row in read_result_rows(self._decisions_path)
        ]


@pytest.fixture
def page(browser, open_session, tmp_path):
    session = open_session(model="office")
    server = create_server(create_app(session, cache_directory=tmp_path / "cache"), 0)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    page = Page(browser, server, session.decisions_path)
    browser.get_log("browser")
    browser.get(page.url)
    page.wait_for_item(1)
    yield page
    browser.get("about:blank")
    server.shutdown()


def test_keys_decide_relabel_undo_and_survive_reload(page, markup):
    page.press("r")
    page.wait_for_item(3)
    assert page.read_rows() == [("rejected", None)]
    assert page.find("label").text == markup
    assert not page.browser.find_elements("css selector", "img")
    page.wait_until(lambda: page.find("player").get_property("currentTime") > 0)
    page.press("l", "Barn owl", Keys.ENTER)
    page.wait_for_item(2)
    page.press("s")
    page.wait_for_item(0)
    page.press("u")
    page.wait_for_item(2)
    assert page.read_rows() == [("rejected", None), ("relabeled", ("Barn owl", 9, 10))]
    page.press("1")
    page.wait_for_item(0)
    assert page.read_rows()[2] == ("relabeled", (markup, 3, 4))
    Select(page.find("status")).select_by_visible_text("rejected")
    page.wait_for_item(1)
    page.browser.refresh()
    page.wait_for_item(1)
    page.wait_for_text("counts", "2 relabeled, 1 rejected")
    assert page.browser.get_log("browser") == []


def test_dragged_onset_and_chosen_threshold_are_saved(page, tmp_path):
    canvas = page.find("spectrogram")
    pixels_per_second = (canvas.size["width"] - 52) / 4
    onset_x = 52 + 1.5 * pixels_per_second - canvas.size["width"] / 2
    actions = ActionChains(page.browser, duration=20).move_to_element_with_offset(canvas, onset_x, 0)
    actions.click_and_hold().move_by_offset(-pixels_per_second / 2, 0).release().send_keys("a").perform()
    page.wait_for_item(3)
    assert page.read_rows() == [("accepted", ("knock", pytest.approx(6.5, abs=0.02), 8))]
    Select(page.find("precision-class")).select_by_visible_text("knock")
    page.wait_for_text("precision-text", "of 3 detections")
    page.find("threshold").send_keys(Keys.HOME, Keys.RIGHT * 5)
    page.wait_for_text("precision-text", "Precision: 100%")
    page.find("write-model").click()
    page.wait_for_text("model-note", "Saved")
    spec = Detector(tmp_path / "office-thresholds.tflite").spec
    assert spec.decoding[spec.labels.index("knock")].threshold == 0.05


def test_second_tab_conflict_and_stopped_server_are_not_shown_as_saved(page):
    first_tab = page.browser.current_window_handle
    page.browser.switch_to.new_window("tab")
    page.browser.get(page.url)
    page.wait_for_item(1)
    page.press("r")
    page.wait_for_item(3)
    page.browser.close()
    page.browser.switch_to.window(first_tab)
    page.press("a")
    page.wait_for_text("message", "Not saved: this detection was changed in another tab")
    assert (page.find("verdict").text, page.read_rows()) == ("rejected", [("rejected", None)])
    page.press("a")
    page.wait_for_item(3)
    page.server.shutdown()
    page.server.server_close()
    page.press("r")
    page.wait_for_text("message", "Not saved: the server does not respond")
    assert page.read_rows() == [("accepted", ("knock", 7, 8))]


def test_find_similar_and_touch_drag_on_phone_screen(page, embedded_files):
    metrics = {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    page.find("similar").click()
    page.wait_for_item(4)
    assert "hill" in page.find("location").text
    assert page.browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    canvas = page.find("spectrogram").rect
    onset = float(page.find("onset").get_property("value"))
    pixels_per_second = (canvas["width"] - 52) / 4.024
    for event_type, seconds in [
        ("touchStart", 1.5),
        ("touchMove", 1.0),
        ("touchMove", 0.5),
        ("touchEnd", None),
    ]:
        points = (
            [{"x": canvas["x"] + 52 + seconds * pixels_per_second, "y": canvas["y"] + 70}] if seconds else []
        )
        page.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
    page.find("accept").click()
    page.wait_for_text("message", "Saved")
    assert page.read_rows() == [
        ("accepted", ("knock", pytest.approx(onset - 1, abs=0.05), pytest.approx(14, abs=0.6)))
    ]
    page.find("search-close").click()
    page.wait_for_item(1)
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
