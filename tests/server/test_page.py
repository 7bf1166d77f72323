"""The page, in Chromium."""

import base64
import re
import shutil

import pytest

from anyrast.circles import Drawing

webdriver = pytest.importorskip("selenium.webdriver")

from selenium.webdriver.support.ui import Select, WebDriverWait  # noqa: E402

DROP = """
const files = new DataTransfer();
files.items.add(new File([Uint8Array.from(atob(arguments[0]), (c) => c.charCodeAt(0))], arguments[1]));
document.getElementById("drop").dispatchEvent(new DragEvent("drop", {dataTransfer: files, bubbles: true}));
"""


@pytest.fixture
def browser(tmp_path):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    # Chromium's sandbox does not start as root, which is what containers run as.
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu", "--no-proxy-server"):
        options.add_argument(argument)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument("--window-size=1280,900")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def test_drop_watch_cancel_and_download(browser, start_server, photo, tmp_path):
    def element(selector):
        return browser.find_element("css selector", selector)

    def wait(condition):
        return WebDriverWait(browser, 60, 0.1).until(lambda _: condition())

    def enter(name, value):
        element(f"[name={name}]").clear()
        element(f"[name={name}]").send_keys(value)

    browser.get(start_server()[1])
    (tmp_path / "notes.png").write_text("not a picture")
    element("#file").send_keys(str(tmp_path / "notes.png"))
    element("#start").click()
    wait(lambda: "notes.png: not a picture" in element("#error").text)

    browser.execute_script(DROP, base64.b64encode(photo).decode(), "<b>hill.png")
    enter("count", "25")
    enter("effort", "1000")
    wait(lambda: element("[name=backend] option:nth-child(2)"))
    Select(element("[name=backend]")).select_by_visible_text("cpu")
    element("#start").click()
    wait(lambda: element("#summary").text.startswith("running: 25 of 25"))
    first = wait(lambda: element("#drawing").get_attribute("src"))
    wait(lambda: element("#drawing").get_attribute("src") != first)
    assert element("#name").text.startswith("<b>hill.png")
    assert element("#backend").text.startswith("Drawn by cpu")

    browser.refresh()
    wait(lambda: element("#cancel").is_displayed())
    element("#cancel").click()
    wait(lambda: element("#summary").text.startswith("cancelled"))
    wait(lambda: element("#drawing").get_property("naturalWidth") == 640)
    assert element("#original").get_property("naturalWidth") == 48
    assert len(element("#curve").get_dom_attribute("points").split()) > 2

    element("[data-format=json]").click()
    downloaded = wait(lambda: next(tmp_path.glob("*hill-circles.json"), None))
    wait(lambda: downloaded.stat().st_size)
    shown = float(re.search(r"(\S+) dB", element("#summary").text)[1])
    assert Drawing.load(downloaded).psnr == pytest.approx(shown, abs=0.01)
    assert len(Drawing.load(downloaded).circles) == 25

    element("#delete").click()
    wait(lambda: not element("#job").is_displayed() and element("#jobs").text == "")
    assert [entry["message"] for entry in browser.get_log("browser") if "status of 422" not in entry["message"]] == []
