"""Headless Chromium, with every request for anything but the page itself stopped and noted."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
WIDE = {"width": 1280, "height": 900}
NARROW = {"width": 360, "height": 740}


@contextmanager
def launched():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def watched_tab(browser, home, **options):
    """A tab, and a list that collects its console errors and outside requests."""
    faults = []

    def stop(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    with browser.new_context(**{"viewport": WIDE} | options) as context:
        context.route(lambda url: not url.startswith((home, "blob:", "data:")), stop)
        tab = context.new_page()
        tab.on("console", lambda m: faults.append(m.text) if m.type in ("error", "warning") else 0)
        tab.on("pageerror", lambda error: faults.append(str(error)))
        yield tab, faults
