from playwright.sync_api import expect

from tests.browser.conftest import wait_until_done
from tests.kit.weeks import save_week


def test_from_an_upload_to_the_overview_to_usage_to_a_plan(page, upload, tmp_path, check_accessibility):
    dump, watch, change = save_week(tmp_path)
    upload(dump, watch)
    expect(page.locator("#overview .lead")).to_contain_text("workloads wait for")
    expect(page.locator("#overview")).to_contain_text("pretrain")

    page.locator("#actions").get_by_role("button", name="Usage").click()
    expect(page.locator("#answer .lead")).to_contain_text("792 workloads arrived")
    expect(page.locator("#answer .js-plotly-plot")).to_have_count(7)
    check_accessibility()
    page.select_option("[name=by]", "priority")
    page.fill("[name=from]", "2d")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#held th").first).to_have_text("Priority")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert download.value.path().read_text().splitlines()[1].startswith('1000,"2026-03-06T')

    page.get_by_role("link", name="Plan", exact=True).click()
    page.set_input_files("[name=files]", change)
    page.get_by_role("button", name="Plan with these").click()
    expect(page.locator("#answer .lead")).to_contain_text("close to the real cluster. With the change it falls")
    expect(page.locator("#waits tr", has_text="pretrain")).to_contain_text("gains")
    expect(page.locator("#waits .js-plotly-plot")).to_have_count(1)
    check_accessibility()


def test_a_waiting_job_has_a_start_and_one_click_carries_on(page, open_example):
    open_example("busy-week")
    page.locator("#waiting").get_by_role("button", name="eval-15").click()
    expect(page.locator("#start")).to_contain_text("Estimated: eval-15")

    page.get_by_role("tab", name="Summary").click()
    page.get_by_role("button", name="Carry on with estimated run times").click()
    expect(page.locator("#source")).to_have_text("Estimated")
    wait_until_done(page)
    expect(page.locator("#panel")).to_contain_text("With estimated run times, the replay settles")
