from playwright.sync_api import expect

from tests.kit.paths import SAMPLES


def ask_about(page, name):
    page.get_by_placeholder("Find a job").fill(name)
    page.get_by_role("option").filter(has_text=name).first.click()
    expect(page.locator("#why-title")).to_have_text(name)


def test_a_blocked_job_leads_to_its_blocker_and_to_what_would_admit_that(page, open_example, check_accessibility):
    open_example("flavors-and-misconfig")

    ask_about(page, "rc2-smoke")
    answer = page.locator(".why .lead")
    expect(answer).to_contain_text("waits behind rc2-full-suite, which cannot be admitted")
    answer.get_by_role("button", name="rc2-full-suite").click()

    expect(answer).to_contain_text("needs 8 GPUs in flavor on-demand, with only 4 available")
    expect(page.locator(".why")).to_contain_text("Wait until release/rc1-regression finishes.")
    check_accessibility()


def test_a_victim_finds_its_preemption_and_the_link_shows_a_colleague_the_same(page, new_page, open_example):
    open_example("flavors-and-misconfig")

    ask_about(page, "batch-embed")
    page.locator(".why li", has_text="It was preempted by").get_by_role("link").click()
    expect(page.locator(".why .lead")).to_contain_text("priority 1,000 beats 100")
    colleague = new_page()
    colleague.goto(page.url)

    expect(colleague.locator(".why .lead")).to_contain_text("was preempted in cycle 1 by nightly-scoring")


def test_an_uploaded_report_says_which_node_label_is_missing(page, upload):
    upload(SAMPLES / "explain/kueue-5039.yaml")

    page.locator("#panel [data-select^='workload:']").first.click()

    expect(page.locator(".why .lead")).to_contain_text("lack the label example.com/site, the top level")
