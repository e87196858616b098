import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MILLISECONDS = 90_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]
expect.set_options(timeout=PATIENCE_MILLISECONDS)


@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """A fresh tab. The test fails if a script throws, breaks the security policy, or asks another host."""
    faults = []
    with browser.new_context() as context:
        tab = context.new_page()
        tab.set_default_timeout(PATIENCE_MILLISECONDS)
        tab.on("pageerror", lambda error: faults.append(error.message))
        # Chromium logs each refusal by the API too, and tests provoke those.
        tab.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        tab.on("request", lambda sent: "//127.0.0.1:" in sent.url or sent.url[:5] == "data:" or faults.append(sent.url))
        yield tab
    assert faults == []


@pytest.fixture
def signed_in(page, keyed_server, api_key):
    page.add_init_script(f"sessionStorage.setItem('decoct-api-key', '{api_key}')")
    page.goto(keyed_server.url)
    expect(page.locator("#welcome")).to_be_visible()
    return page


@pytest.fixture
def plants(sdk, plants_csv):
    return sdk.upload(plants_csv)


@pytest.fixture
def quick_job(sdk, plants):
    """Runs a job that takes a moment."""

    def run(**options):
        quick = {"method": "bdc", "m": 9, "effort": "low", "evaluate": False, "output": "rows"}
        return sdk.wait(sdk.submit(plants.id, **quick | options).id)

    return run
