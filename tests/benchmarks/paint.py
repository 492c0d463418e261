"""From a click to the next pair on the screen, on the demo board, with every request delayed.

The clock starts at the click's own time stamp, and stops after the first frame that holds the next pair.
"""

import argparse
import statistics

from playwright.sync_api import sync_playwright

from tests import servers
from tests.browser import chromium

DELAY_MS = 150
TARGET_MS = 100
THINKING_MS = 600

WATCH_PAINT_SCRIPT = """() => {
    const pair = () => [...document.querySelectorAll(".card-media img")];
    addEventListener("click", (click) => {
        const before = pair();
        window.painted = new Promise((resolve) => {
            requestAnimationFrame(function frame() {
                const shown = pair().every((image) => !before.includes(image) && image.naturalWidth > 0);
                if (shown) setTimeout(() => resolve(performance.now() - click.timeStamp));
                else requestAnimationFrame(frame);
            });
        });
    }, true);
}"""
VOTE_TIMES_SCRIPT = """() => performance.getEntriesByType("resource")
    .filter((entry) => new URL(entry.name).pathname.endsWith("/votes")).map((entry) => entry.duration)"""


def measure_paint_times(browser, url, viewport, votes):
    page = browser.new_page(viewport=viewport)
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    network.send(
        "Network.emulateNetworkConditions",
        {"offline": False, "latency": DELAY_MS, "downloadThroughput": -1, "uploadThroughput": -1},
    )
    page.goto(url)
    page.locator("#pair[data-ready]").wait_for()
    page.evaluate(WATCH_PAINT_SCRIPT)
    times = []
    for number in range(votes):
        page.wait_for_timeout(THINKING_MS)
        page.locator("#vote-right" if number % 2 else "#vote-left").click()
        times.append(page.evaluate("window.painted"))
    page.locator('#pair[data-unsent="0"]').wait_for()
    round_trips = page.evaluate(VOTE_TIMES_SCRIPT)
    page.close()
    if len(round_trips) != votes or min(round_trips) < DELAY_MS - 5:
        raise RuntimeError(f"the votes were not all sent, or not delayed: {round_trips}")
    return sorted(times), statistics.median(round_trips)


def main(votes):
    with servers.run_facemash("--demo") as server, sync_playwright() as playwright:
        browser = chromium.launch_browser(playwright, chromium.BROWSERS)
        for name, viewport in (("phone", chromium.PHONE), ("desktop", chromium.DESKTOP)):
            times, round_trip = measure_paint_times(browser, f"{server.url}/b/demo/", viewport, votes)
            print(
                f"{name}: click to paint, median {statistics.median(times):.0f} ms, "
                f"slowest of {votes} {times[-1]:.0f} ms (target: under {TARGET_MS} ms); "
                f"a vote's round trip {round_trip:.0f} ms"
            )
        browser.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    main(8 if parser.parse_args().quick else 40)
