from playwright.sync_api import expect


def test_from_an_old_releases_loop_to_the_upgrade_that_ends_it(page, open_example, check_accessibility):
    open_example("zero-weight-loop")
    loop = page.locator(".finding[data-kind=preemption-loop]")
    expect(page.locator("#panel")).to_contain_text("Kueue v0.13.4 (detected)")
    expect(loop).to_contain_text("Fixed in v0.13.5, by #6925.")

    loop.get_by_role("link", name="See what the upgrade changes").click()
    expect(page.locator("#answer .lead")).to_contain_text("Going from Kueue v0.13.4 to v0.13.5 ends the finding")
    expect(page.locator("#workloads tr", has_text="speech/align")).to_contain_text("#6925")
    check_accessibility()

    page.get_by_label("From Kueue v0.13.4 (detected) to").select_option("v0.19.2")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#answer .lead")).to_contain_text("to v0.19.2")
    page.get_by_role("button", name="Show both replays").click()
    expect(page.locator(".comparison h1")).to_contain_text("The loop is gone")
