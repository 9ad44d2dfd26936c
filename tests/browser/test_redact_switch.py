"""Changing one's mind after a drop, which starts the upload at once."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import wait_until_done
from tests.kit.paths import EXAMPLES

LOOP = EXAMPLES / "fair-sharing-loop.yaml"


def names(server):
    return [each["name"] for each in server.http.get("/api/replays").json()["replays"]]


def drop_and_click(page, name, selector, moment):
    """Clicks from within the page, so that the click comes before the server's answer however slow the test is."""
    page.goto("/")
    page.evaluate(
        """([selector, moment]) => {
            const watcher = new MutationObserver(() => {
                if (!document.querySelector("#sending").textContent.includes(moment)) return;
                watcher.disconnect();
                document.querySelector(selector).click();
            });
            watcher.observe(document.querySelector("#sending"), { childList: true, subtree: true });
        }""",
        [selector, moment],
    )
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "text/yaml", "buffer": LOOP.read_bytes()})


@pytest.mark.parametrize("moment", ["Uploading", "Reading"])
def test_ticking_redact_after_the_drop_leaves_only_a_redacted_replay(moment, page, server):
    drop_and_click(page, "ticked.yaml", "[name=redact]", moment)

    wait_until_done(page)
    expect(page.locator("h1")).to_have_text("Redacted replay")
    assert "pretrain" not in page.locator("body").inner_text()
    assert "ticked.yaml" not in names(server)


def test_cancelling_while_the_server_reads_leaves_no_replay(page, server):
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        drop_and_click(page, "cancelled.yaml", "#sending button", "Reading")

    expect(page.locator("#sending")).to_be_hidden()
    assert "cancelled.yaml" not in names(server)
