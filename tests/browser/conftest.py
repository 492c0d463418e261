"""Fixtures for the browser tests."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.db import connections
from playwright.sync_api import expect, sync_playwright

from tests.browser import chromium
from tests.browser.relay import Relay

TIMEOUT_MS = 60_000


@pytest.fixture(scope="package")
def browser(django_db_setup):
    """Package-scoped, because Playwright runs an event loop in this thread for as long as it is open."""
    if not chromium.find_executable():
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=TIMEOUT_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        browser = chromium.launch_browser(playwright)
        yield browser
        browser.close()
        connections.close_all()  # Django opens separate connections under an event loop


@pytest.fixture
def new_page(browser, live_server, transactional_db):
    """Return a function that opens a page in a new browser context, given the context's options. Script
    errors, CSP violations and status 500 fail the test.
    """
    contexts, errors = [], []

    def record_console_error(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            errors.append(message.text)

    def record_failed_response(response):
        if response.status == 500 or (response.status >= 400 and "/static/" in response.url):
            errors.append(f"{response.status} from {response.url}")

    def open_page(**options):
        context = browser.new_context(
            **{"base_url": live_server.url, "viewport": chromium.DESKTOP, "locale": "en-GB", **options}
        )
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        context.on("console", record_console_error)
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on("response", record_failed_response)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def relay(live_server):
    with Relay(live_server) as relay:
        yield relay
        relay.shutdown()


@pytest.fixture(scope="session")
def axe():
    """Return a function that asserts that axe-core finds no violation on a page, in both colour schemes."""
    engine = Axe()
    # By default axe fetches the style sheets itself, which can violate the page's CSP.
    options = {"resultTypes": ["violations"], "preload": False}

    def assert_accessible(page):
        for theme in ("dark", "light"):
            page.emulate_media(color_scheme=theme, reduced_motion="reduce")
            results = engine.run(page, options=options)
            assert not results.violations_count, f"{page.url}, {theme}: {results.generate_report()}"

    return assert_accessible


@pytest.fixture
def other_site(tmp_path):
    """Return a function that serves HTML and returns its URL on 127.0.0.1.

    The live server is on localhost, so browsers treat an iframe of it as third-party.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=server.serve_forever, args=[0.05], daemon=True).start()

    def serve_html(html):
        (tmp_path / "index.html").write_text(html)
        return f"http://127.0.0.1:{server.server_port}/"

    yield serve_html
    server.shutdown()
    server.server_close()
