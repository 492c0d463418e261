"""Drive the system's Firefox through Marionette, because Playwright supports only its own build."""

import shutil
from pathlib import Path

from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

# Marionette's own preferences switch off updates, telemetry and the rest of the background traffic.
PREFERENCES = {"dom.ipc.processPrelaunch.enabled": False, "intl.accept_languages": "en"}


def find_executable():
    return next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)


def launch_browser(workspace_directory):
    driver = Marionette(
        port=0,
        app="fxdesktop",
        bin=find_executable(),
        headless=True,
        prefs=PREFERENCES,
        workspace=str(workspace_directory),
        gecko_log=str(workspace_directory),
    )
    driver.start_session()
    return driver


class FirefoxVoter:
    def __init__(self, driver, base_url, timeout_seconds):
        self.driver, self.base_url, self.timeout_seconds = driver, base_url, timeout_seconds

    def open_path(self, path="/b/demo/"):
        self.driver.navigate(self.base_url + path)

    def evaluate_script(self, expression):
        return self.driver.execute_script(f"const $ = (s) => document.querySelector(s); return {expression}")

    def wait_until(self, expression):
        Wait(self.driver, self.timeout_seconds, 0.02).until(
            lambda _: self.evaluate_script(expression), message=expression
        )

    def wait_for_text(self, text):
        self.wait_until(f"document.body.innerText.includes({text!r})")

    def wait_until_sent(self):
        self.wait_until("$('#pair[data-unsent=\"0\"]')")

    def get_pair_names(self):
        self.wait_until("$('#pair[data-ready]')")
        return self.evaluate_script(
            "[...document.querySelectorAll('.choose [data-name]')].map((b) => b.textContent)"
        )

    def click_element(self, selector, click_count=1):
        element = self.driver.find_element(By.CSS_SELECTOR, selector)
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        for _ in range(click_count):
            mouse.click(element)
        mouse.perform()
        self.driver.actions.release()  # or the next click would continue this one

    def press_key(self, key):
        self.driver.actions.sequence("key", "keyboard").send_keys(key).perform()

    def get_script_errors(self):
        lines = Path(self.driver.instance.gecko_log).read_text().splitlines()
        return [line for line in lines if line.startswith(f"JavaScript error: {self.base_url}/")]
