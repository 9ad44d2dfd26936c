"""Renaming, exporting, deleting, signing in and sharing, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import wait_until_done
from tests.kit.runs import busy


def choose(page, action):
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("button", name=action).click()


def test_a_replay_is_renamed_exported_deleted_and_imported_again(server, page, upload, check_accessibility, complaints):
    replay_id = server.upload(busy())
    page.goto(f"/r/{replay_id}")
    choose(page, "Rename")
    check_accessibility()
    page.get_by_role("dialog").get_by_label("Name").fill("<b>Tuesday</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Tuesday</b>")
    wait_until_done(page)

    with page.expect_download() as download:
        choose(page, "Export as a file")
    exported = download.value.path()
    choose(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    page.wait_for_url("/")
    assert server.http.get(f"/api/replays/{replay_id}").status_code == 404
    # The page may have asked for something between the delete and its leaving.
    complaints[:] = [each for each in complaints if "status of 404" not in each]

    upload(exported)
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Tuesday</b>")


@pytest.mark.chaos
def test_an_owner_signs_in_and_shares_a_link_that_opens_on_the_same_cycle(
    team, new_page, check_accessibility, complaints
):
    permalink = f"/r/{team.site.upload(busy())}/cycles/2"
    owner, guest = new_page(team.urls[0]), new_page(team.urls[0])
    owner.goto(permalink)
    check_accessibility(owner)
    owner.get_by_label("Username").fill("owner")
    owner.get_by_label("Password").fill("the password of owner")
    owner.get_by_role("button", name="Sign in").click()
    owner.get_by_role("button", name="Share").click()
    owner.get_by_label("Anyone with the link").check()
    link = owner.locator("dialog pre").inner_text()
    check_accessibility(owner)

    owner.context.grant_permissions(["clipboard-read", "clipboard-write"])
    owner.keyboard.press("Escape")
    owner.get_by_role("button", name="Copy link").click()
    assert owner.evaluate("navigator.clipboard.readText()") == link
    owner.get_by_role("button", name="Share").click()
    guest.goto(link)
    expect(guest.get_by_role("heading", name="Cycle 2")).to_be_visible()
    expect(guest.get_by_role("button", name="Share")).to_have_count(0)

    owner.get_by_label("Anyone with the link").uncheck()
    expect(owner.locator("dialog pre")).to_have_count(0)
    guest.goto(link)
    expect(guest.locator("main")).to_contain_text("This link no longer works")
    assert "404" in complaints.pop()
    owner.goto("/account")
    check_accessibility(owner)
