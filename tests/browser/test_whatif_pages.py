import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import wait_until_done
from tests.kit.kueue import dump, queue, running, with_flavor, workload, written
from tests.kit.paths import SAMPLES
from tests.kit.reading import listed
from tests.kit.topology import fabric, on_nodes

CAPTURE = SAMPLES / "pages/fair-sharing-loop.yaml.gz"


def open_form(page, section=None):
    page.get_by_role("button", name="What if…").click()
    if section:
        page.get_by_role("dialog").get_by_text(section).click()


def headline(page):
    return page.locator(".comparison h1")


def figure(page, label):
    return page.locator("#figures tr", has_text=label).locator("td + td")


def test_from_upload_to_explanation_to_fix_to_comparison(page, new_page, upload, check_accessibility):
    upload(CAPTURE)
    loop = page.locator(".finding[data-kind=preemption-loop]")

    loop.get_by_role("button", name="ranker", exact=True).click()
    expect(page.locator(".why .lead")).to_contain_text("pretrain")

    loop.get_by_role("button", name="Find the fix").click()
    fix = loop.locator(".fix", has_text="PrioritizePreemptorWorkloads")
    fix.locator("summary").click()
    expect(fix).to_contain_text("product/ranker is evicted, and left waiting.")
    expect(fix.locator("pre")).to_contain_text("PrioritizePreemptorWorkloads: true")
    check_accessibility()

    fix.get_by_role("button", name="Compare").click()
    expect(headline(page)).to_contain_text("The loop is gone")
    expect(page.locator("#divergence tr", has_text="research/pretrain")).to_contain_text("is admitted with 5 GPUs")
    expect(page.locator("#shares .legendtext", has_text="research in")).to_have_count(2)
    expect(page.locator("#workloads tbody", has_text="ranker").locator(".badge")).to_have_text(["looping", "waiting"])
    check_accessibility()

    colleague = new_page()
    colleague.goto(page.url)
    colleague.locator("#divergence").get_by_role("link").last.click()
    expect(colleague.locator("#notices")).to_contain_text("Turn on the feature gate PrioritizePreemptorWorkloads")


@pytest.mark.parametrize(
    ("example", "preset", "verdict", "shown"),
    [
        ("fair-sharing-loop", "LessThanInitialShare", "It still loops.", "Every cycle decides the same"),
        ("dra-stale-requests", "between cycles", '"Over-admission on a stale charge" is gone.', "it is charged 8 GPUs"),
    ],
)
def test_a_preset_takes_two_clicks(page, open_example, example, preset, verdict, shown):
    open_example(example)

    open_form(page)
    page.get_by_role("button", name=preset).click()

    expect(headline(page)).to_have_text(verdict)
    expect(page.locator(".comparison")).to_contain_text(shown)


def test_changes_to_two_queues_and_a_new_job_make_one_fork_from_a_cycle(
    page, open_example, check_accessibility, complaints
):
    open_example("fair-sharing-loop")
    open_form(page, "Quotas, weights and policies")
    quota = page.get_by_role("textbox", name="nominalQuota of nvidia.com/gpu")

    page.get_by_label("Queue or cohort").select_option("Cohort org")
    expect(quota).to_have_value("10")
    quota.fill("plenty")
    page.get_by_label("Cycle to fork from").fill("5")
    page.get_by_role("button", name="Replay and compare").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("must be a quantity")
    assert "400" in complaints.pop()
    quota.fill("15")
    page.get_by_label("Queue or cohort").select_option("ClusterQueue research")
    expect(quota).to_have_value("0")
    page.get_by_role("textbox", name="weight").fill("2")
    check_accessibility()
    page.get_by_text("Jobs: change a priority").click()
    page.get_by_label("Submit a job named").fill("probe")
    page.get_by_role("button", name="Replay and compare").click()

    expect(page.locator("#divergence h2")).to_contain_text("cycle 5")
    expect(page.locator(".run").last.locator("p")).to_contain_text(
        ["from 10 to 15", "from 1 to 2", "Submit product/probe"]
    )
    expect(figure(page, "Waiting at the end")).to_have_text(["1", "0"])


def test_an_objects_yaml_can_be_edited(page, open_example):
    open_example("fair-sharing-loop")
    open_form(page, "Edit the YAML")
    editor = page.get_by_label("Objects to create or replace")

    page.get_by_label("Start from").fill("ClusterQueue research")
    editor.focus()
    expect(editor).not_to_be_empty()
    editor.fill(editor.input_value().replace("reclaimWithinCohort: Any", "reclaimWithinCohort: Never"))
    page.get_by_role("button", name="Replay and compare").click()

    expect(figure(page, "Evictions")).to_have_text(["15", "0"])


def test_a_pending_job_is_told_what_would_admit_it(page, open_example):
    open_example("flavors-and-misconfig")
    page.get_by_placeholder("Find a job").fill("rc2-smoke")
    page.get_by_role("option").filter(has_text="rc2-smoke").first.click()

    page.locator("[data-find-fix]").click()

    waiting, change = (page.get_by_role("dialog").locator(".fix").nth(place) for place in (0, 1))
    expect(waiting).to_contain_text("Wait until release/rc2-full-suite")
    expect(change).to_contain_text("kubectl patch")
    expect(change).to_contain_text("release/rc2-smoke is admitted in cycle")


def test_a_shrunk_dump_can_be_downloaded_and_shows_the_finding_again(page, open_example, upload, tmp_path):
    open_example("flavors-and-misconfig")

    page.locator(".finding[data-kind=head-of-line-blocking]").get_by_role("button", name="Shrink it").click()
    expect(page.get_by_role("dialog")).to_contain_text("down to 3 workloads")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download shrunk.yaml").click()
    download.value.save_as(tmp_path / "shrunk.yaml")
    upload(tmp_path / "shrunk.yaml")

    expect(page.locator(".finding")).to_have_attribute("data-kind", "head-of-line-blocking")


def test_a_node_fails_at_a_cycle_and_its_pods_move(page, upload, tmp_path):
    items = fabric(r1=1, r2=1), queue("a", 9), on_nodes(running("a/job", 1), "r1")
    (tmp_path / "dump.json").write_text(json.dumps(dump(*items, events=[{"at": 400, "apply": workload("a/late", 1)}])))
    upload(tmp_path / "dump.json")

    open_form(page, "Failures: a pod or a node")
    page.get_by_label("Fail the node").fill("r1")
    page.get_by_role("dialog").locator("button.primary").click()

    expect(page.locator(".comparison")).to_contain_text("Fail the node r1")
    expect(page.locator("#workloads tbody", has_text="late").locator(".badge")).to_have_text(["running", "waiting"])


def test_a_fork_in_the_middle_of_a_loop_is_judged_from_there_and_can_be_forked_again(page, open_example):
    open_example("fair-sharing-loop")
    quota = page.get_by_role("textbox", name="nominalQuota of nvidia.com/gpu")

    for old, new, verdict in (("0", "6", "The loop is gone"), ("6", "0", "B falls into a loop|It still loops")):
        open_form(page, "Quotas, weights and policies")
        page.get_by_label("Queue or cohort").select_option("ClusterQueue product")
        expect(quota).to_have_value(old)
        quota.fill(new)
        page.get_by_label("Cycle to fork from").fill("15")
        page.get_by_role("button", name="Replay and compare").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(re.compile(verdict))
        page.get_by_role("link", name="The fork, from cycle 15").click()
        wait_until_done(page)

    page.locator("#notices").get_by_role("link").first.click()
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("button", name="1 fork").click()
    expect(page.get_by_role("dialog")).to_contain_text("from cycle 15")


def test_other_run_times_work_twice_and_a_priority_needs_a_name(page, open_example):
    open_example("flavors-and-misconfig")

    for old, new in (("", "50"), ("50", "500")):
        open_form(page, "Delays, run times")
        expect(page.get_by_label("Other run times")).to_have_value(old)
        page.get_by_label("Other run times").fill(new)
        page.get_by_role("button", name="Replay and compare").click()
        expect(page.locator("#workloads")).to_contain_text("finished")
        page.get_by_role("link", name="The fork, from").click()
        wait_until_done(page)

    open_form(page, "Jobs: change a priority")
    page.locator("[name=newPriority]").fill("5")
    page.get_by_role("button", name="Replay and compare").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text(
        "Name the job that is to get the new priority."
    )


def test_the_arrows_reorder_jobs_that_come_at_the_same_time(page, server):
    jobs = listed(
        with_flavor(queue("a", 1), written("a/one", 1), written("a/two", 1)), submitAt={"a/one": 5, "a/two": 5}
    )
    page.goto(f"/r/{server.upload(('jobs.json', json.dumps(jobs).encode()))}")
    open_form(page, "Delays, run times")

    page.get_by_role("button", name="Submit a/two earlier").click()
    page.get_by_role("button", name="Replay and compare").click()

    expect(page.locator("[data-workload='a/two'] .badge")).to_have_text(["waiting", "running"])


def test_a_waiting_job_is_shrunk_from_its_why_tab(page, example_url):
    page.goto(f"{example_url('flavors-and-misconfig')}?selected=workload:release/job-rc2-full-suite-c6451")

    page.locator("#panel").get_by_role("button", name="Shrink it").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Manifests for a test cluster").click()

    expect(page.get_by_role("dialog")).to_contain_text("rc2-full-suite is pending")
    assert "kind: Job" in download.value.path().read_text()
