"""Chromium, against the session's real server."""

import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.resources import files
from tempfile import TemporaryDirectory

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.kit.stacks import missing

PATIENCE = 60_000  # Milliseconds. A busy machine is slow, not wrong.
# The headless shell comes first because the tests take less processor time in it.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
NO_BROWSER = "There is no Chromium. This installs one: .venv/bin/playwright install --with-deps --only-shell chromium"

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        executable = next(filter(None, map(shutil.which, BROWSERS)), None)
        if executable is None and not fetch_browser():
            missing(NO_BROWSER)
        yield playwright.chromium.launch(executable_path=executable)


def fetch_browser():
    """Playwright's own, if it is there already or comes within a minute, and starts."""
    playwright = [sys.executable, "-m", "playwright"]
    with suppress(subprocess.SubprocessError), TemporaryDirectory() as folder:
        for words in (["install", "--only-shell", "chromium"], ["screenshot", "about:blank", f"{folder}/blank.png"]):
            subprocess.run([*playwright, *words], capture_output=True, timeout=60, check=True)
        return True
    return False


def pytest_terminal_summary(terminalreporter):
    if any(NO_BROWSER in str(report.longrepr) for report in terminalreporter.stats.get("skipped", [])):
        terminalreporter.write_line(f"The browser tests were skipped. {NO_BROWSER}", yellow=True)


@pytest.fixture
def complaints():
    """Console errors and requests to other hosts. A test that expects some removes them."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def new_page(browser, server, complaints):
    """Opens a page in a browser context of its own, as a colleague would."""
    contexts = []

    def open_page(base_url=server.url, **options):
        options = {"viewport": {"width": 1280, "height": 800}, "base_url": base_url} | options
        contexts.append(context := browser.new_context(**options))
        context.set_default_timeout(PATIENCE)
        ours = (base_url, base_url.replace("http", "ws", 1), "blob:", "data:")

        def check_host(connection):
            if not connection.url.startswith(ours):
                complaints.append(f"request to {connection.url}")

        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("request", check_host)
        page.on("websocket", check_host)
        return page

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture
def page(new_page):
    return new_page()


def wait_until_done(page):
    expect(page.locator("#status")).to_have_attribute("data-status", "done")


@pytest.fixture(scope="session")
def example_url(server):
    """The path of a built-in example's finished replay. Each is run once, so tests must not change it."""
    urls = {}

    def url(name):
        if name not in urls:
            urls[name] = server.http.post(f"/examples/{name}").headers["Location"]
            state = server.wait(urls[name].rpartition("/")[2])
            assert state["status"] == "done", state
        return urls[name]

    return url


@pytest.fixture
def open_example(page, example_url):
    def open_it(name):
        page.goto(example_url(name))
        wait_until_done(page)

    return open_it


@pytest.fixture
def upload(page):
    """Chooses files on the home page, and waits on the replay's page until it is done."""

    def upload_them(*paths):
        page.goto("/")
        page.set_input_files("input[type=file]", paths)
        wait_until_done(page)

    return upload_them


@pytest.fixture
def check_accessibility(page):
    """Runs axe-core over the page as it stands, in both themes."""
    axe = (files("axe_playwright_python") / "axe.min.js").read_text()

    def check(page=page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(axe)
        # Only contrast depends on the theme.
        for scheme, rules in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            found = page.evaluate("rules => axe.run({...rules, resultTypes: ['violations']})", rules)["violations"]
            assert [
                (rule["id"], node["html"], node["failureSummary"]) for rule in found for node in rule["nodes"]
            ] == []

    return check
