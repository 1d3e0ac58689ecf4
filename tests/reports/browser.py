"""A report, open in headless Chromium."""

import os
import shutil
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage""".split()
DESKTOP, PHONE = 1280, 360
DEADLINE_SECONDS = 60


def find_program(name: str) -> str:
    path = shutil.which(name)
    if not path:
        raise FileNotFoundError(f"{name} is not on the path: run make deps")
    return path


def start_chromium() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium")
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(find_program("chromedriver")), options=options)


class PageTest(unittest.TestCase):
    """Each test starts on a fresh report.html, and fails if the page logs anything."""

    driver: webdriver.Chrome

    @classmethod
    def setUpClass(cls) -> None:
        cls.driver = start_chromium()
        cls.addClassCleanup(cls.driver.quit)

    def setUp(self) -> None:
        self.set_width(DESKTOP)
        self.load()

    def tearDown(self) -> None:
        self.assertEqual(self.driver.get_log("browser"), [])

    def load(self, fragment: str = "") -> None:
        self.driver.get("about:blank")
        self.driver.get(Path("report.html").resolve().as_uri() + fragment)

    def set_width(self, width: int) -> None:
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def find(self, selector: str) -> WebElement:
        wait = WebDriverWait(self.driver, DEADLINE_SECONDS, poll_frequency=0.05)
        return wait.until(lambda driver: driver.find_element(By.CSS_SELECTOR, selector))

    def each(self, selector: str, key: str = "textContent") -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e[arguments[1]])"
        return self.driver.execute_script(script, selector, key)

    def listed(self) -> list[str]:
        return self.each(".race", "id")

    def search(self, text: str) -> None:
        self.find("#search").send_keys(Keys.CONTROL + "a" + Keys.NULL, Keys.DELETE, text)

    def sort_by(self, title: str) -> None:
        self.driver.find_element(By.XPATH, f"//*[@id='columns']/*[.='{title}']").click()

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def assert_fits(self, width: int) -> None:
        self.set_width(width)
        self.assertLessEqual(self.each("html", "scrollWidth")[0], width)
