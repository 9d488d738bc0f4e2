"""The dashboard in headless Chromium, which can reach nothing but the lab."""
import contextlib
import json
from typing import Any, Iterator

from selenium import webdriver
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys

from harness import Cluster
from harness.process import WAIT_S, environment

PHONE = (380, 800)

# The text that reaches past a side of the screen, unless it is cut short with an ellipsis.
OUT_OF_SIGHT = """[...document.body.querySelectorAll("*")]
    .filter(each => each.checkVisibility() && [...each.childNodes].some(node => node.data?.trim()))
    .filter(each => each.getBoundingClientRect().right > innerWidth || each.getBoundingClientRect().left < 0)
    .map(each => each.textContent)"""


class Browser:
    """Elements are named by CSS selectors. The browser quits when the lab closes."""

    def __init__(self, cluster: Cluster, width: int = 1400, height: int = 1000) -> None:
        lab = cluster.lab
        self._cluster = cluster
        self._size = (width, height)
        self.origin = f"http://{cluster.http}/"
        options: Any = webdriver.ChromeOptions()
        # Chromium's sandbox refuses to run as root. The debugging pipe makes Chromium exit with its driver.
        for flag in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server",
                     "--remote-debugging-pipe", "--hide-scrollbars", "--disable-component-update",
                     f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {lab.address}",
                     f"--user-data-dir={lab.root}/chromium"):
            options.add_argument(flag)
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        service = Service("/usr/bin/chromedriver", env={**environment(lab.root), "TMPDIR": str(lab.root)})
        self.driver: Any = webdriver.Chrome(service=service, options=options)
        lab.cleanup.callback(self.driver.quit)
        self.driver.set_script_timeout(WAIT_S)
        self.resize(width, height)

    def open(self, fragment: str = "") -> None:
        self.driver.get(self.origin + fragment)

    def resize(self, width: int, height: int) -> None:
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def prefer(self, scheme: str) -> None:
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                    {"features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def evaluate(self, expression: str, *arguments: object) -> Any:
        return self.driver.execute_script(f"return {expression}", *arguments)

    def texts(self, selector: str) -> list[str]:
        """Returns the text of each visible element that matches."""
        return list(self.evaluate("[...document.querySelectorAll(arguments[0])]"
                                  ".filter(each => each.checkVisibility()).map(each => each.textContent)", selector))

    def wait_for_text(self, selector: str, part: str) -> str:
        return self._cluster.wait(lambda: [text for text in self.texts(selector) if part in text],
                                  f"{part!r} in {selector}")[0]

    def wait_for_texts(self, selector: str, *texts: str) -> None:
        """Waits until the visible elements that match have just these texts."""
        try:
            self._cluster.wait(lambda: self.texts(selector) == list(texts), f"{texts} in {selector}")
        except AssertionError as failure:
            raise AssertionError(f"{failure}, and found {self.texts(selector)}") from None

    def click(self, selector: str) -> None:
        """Tries again if a refresh of the page has yet to add the element, or has just replaced it."""
        def clicked() -> bool:
            with contextlib.suppress(NoSuchElementException, StaleElementReferenceException):
                self.driver.find_element("css selector", selector).click()
                return True
            return False
        self._cluster.wait(clicked, f"{selector} to take a click")

    def choose(self, field: str, value: str) -> None:
        self.click(f"#{field} option[value='{value}']")

    def enter(self, field: str, text: str) -> None:
        """Replaces the text of an input, and presses Enter."""
        select_all = Keys.CONTROL + "a" + Keys.NULL
        self.driver.find_element("id", field).send_keys(select_all, Keys.BACKSPACE, text, Keys.ENTER)

    def is_in_sight(self, selector: str) -> bool:
        """Whether the middle of the element is on the screen, with nothing in front of it."""
        return bool(self.evaluate("""(element => {
            const {x, y, width, height} = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        })(document.querySelector(arguments[0]))""", selector))

    @contextlib.contextmanager
    def on_a_phone(self) -> Iterator[None]:
        self.resize(*PHONE)
        yield
        self.resize(*self._size)

    def assert_fits_a_phone(self) -> None:
        with self.on_a_phone():
            hidden = self.evaluate(OUT_OF_SIGHT)
            assert not hidden, f"off the screen: {hidden}"
            assert self.evaluate("document.documentElement.scrollWidth") == PHONE[0], "the page scrolls sideways"

    def press(self, *keys: str) -> None:
        actions: Any = webdriver.ActionChains
        actions(self.driver).send_keys(*keys).perform()

    def focused(self) -> str:
        return str(self.evaluate("document.activeElement.id || document.activeElement.textContent"))

    def console_errors(self) -> list[str]:
        """The console's new errors, except those about failed requests."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]

    def requested(self) -> set[str]:
        """The addresses that the dashboard has asked for since the last call."""
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        return {event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent" and
                event["params"]["documentURL"].startswith(self.origin)}
