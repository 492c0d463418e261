"""Launch the system's Chromium with its background network traffic disabled."""

import shutil

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
HEADLESS_SHELL = "chromium-headless-shell"  # the same engine, without the cost of a browser window
PHONE = {"width": 360, "height": 640}
DESKTOP = {"width": 1280, "height": 800}


def find_executable(names=(HEADLESS_SHELL, *BROWSERS)):
    return next(filter(None, map(shutil.which, names)), None)


def launch_browser(playwright, names=(HEADLESS_SHELL, *BROWSERS)):
    return playwright.chromium.launch(executable_path=find_executable(names), args=FLAGS)
