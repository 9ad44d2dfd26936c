"""Getting input in: files, pasted text, examples, and the form that changes what was assumed."""

import re

from playwright.sync_api import expect

from tests.browser.conftest import wait_until_done
from tests.kit.runs import busy

QUEUE = """
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: spot}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [cpu]
    flavors: [{name: spot, resources: [{name: cpu, nominalQuota: 4}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: jobs, namespace: default}
spec: {clusterQueue: team}
---
apiVersion: v1
kind: Service
metadata: {name: web}
"""
JOB = """
---
apiVersion: batch/v1
kind: Job
metadata: {name: NAME, labels: {kueue.x-k8s.io/queue-name: jobs}}
spec: {template: {spec: {containers: [{name: main, resources: {requests: {cpu: 3}}}]}}}
"""
JOBS = JOB.replace("NAME", "alpha") + JOB.replace("NAME", "omega")

DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def test_refused_text_stays_in_the_box_and_can_be_mended(page, complaints, check_accessibility):
    broken = (QUEUE + JOBS).replace("nominalQuota: 4", "nominalQuota: <b>four</b>")
    page.goto("/")
    page.get_by_label("Paste YAML or JSON").fill(broken)
    page.get_by_role("button", name="Replay", exact=True).click()

    expect(page.get_by_role("alert")).to_contain_text("<b>four</b>")
    expect(page.get_by_label("Paste YAML or JSON")).to_have_value(broken)
    assert ["400" in complaint for complaint in complaints] == [True]
    complaints.clear()
    check_accessibility()

    page.get_by_label("Paste YAML or JSON").fill(QUEUE + JOBS)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#waiting")).to_contain_text("omega")


def test_several_dropped_files_are_read_together_with_progress_and_can_be_redacted(page):
    held = []
    page.route("**/api/replays", lambda route: held.append(route))
    page.goto("/")
    page.get_by_label("Redact names").check()

    page.evaluate(DROP, {"queue.yaml": QUEUE, "jobs.yaml": JOBS})

    expect(page.locator("#sending")).to_contain_text("2 files")
    expect(page.get_by_role("progressbar")).to_be_visible()
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    wait_until_done(page)
    expect(page.locator(".lane-name:not(.group)")).to_have_count(2)
    assert not re.search("alpha|omega", page.locator("body").inner_text())


def test_the_page_says_what_was_read_and_a_form_changes_what_was_assumed(page, server, check_accessibility):
    page.goto(f"/r/{server.upload(('jobs.yaml', (QUEUE + JOBS).encode()))}")
    expect(page.locator("#waiting")).to_contain_text("omega")
    page.get_by_role("tab", name="Input").click()
    expect(page.locator("#read")).to_contain_text("Job2")
    expect(page.locator("#ignored dl")).to_have_text("Service1")
    expect(page.locator("#assumptions")).to_contain_text("10 seconds apart")
    expect(page.locator("#assumptions")).to_contain_text("fair sharing is off")

    page.get_by_role("button", name="Change the assumptions").click()
    page.get_by_role("button", name="Submit default/omega earlier").click()
    page.get_by_label("Run time of default/omega").fill("25")
    page.get_by_role("spinbutton", name="Requeue").fill("4")
    check_accessibility()
    page.get_by_text("fair sharing and feature gates").click()
    page.get_by_role("combobox", name="Fair sharing").select_option("LessThanInitialShare")
    page.get_by_role("button", name="Replay and compare").click()

    expect(page.locator("#divergence")).to_contain_text("omega")
    report = server.report(page.url.split("/")[4])
    entries = [(cycle["at"], entry) for cycle in report["cycles"] for entry in cycle["entries"]]
    admitted = [(at, entry["workload"]) for at, entry in entries if entry["outcome"] == "admitted"]
    assert admitted == [(0, "default/omega"), (29, "default/alpha")]
    assumed = " ".join(report["assumptions"])
    assert "Fair sharing was switched on" in assumed
    assert not re.search("10 seconds apart|fair sharing is off", assumed)


def test_an_example_takes_one_click_and_is_then_a_recent_replay(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/")
    page.get_by_role("button", name="Copy the command").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("kubectl get ")

    page.locator(".examples").get_by_role("button", name="A stale device charge").click()
    expect(page.locator("[data-kind=stale-requests]")).to_be_visible()
    page.get_by_role("link", name="Cyclescope").click()

    expect(page.locator("#recent tbody tr").first).to_contain_text("A stale device charge")


def test_replays_are_found_by_name_and_deleted_from_the_list(page, server):
    doomed = server.upload(("needle-in-the-list.json", busy()[1]))
    server.upload(busy())
    page.goto("/")

    page.get_by_label("Search the replays by name").fill("NEEDLE-in")
    page.keyboard.press("Enter")
    expect(page.locator("#recent tbody th")).to_have_text(["needle-in-the-list.json"])
    page.get_by_role("button", name="Delete needle").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()

    expect(page.locator("#recent tbody")).to_have_text("No replay has that in its name.")
    assert server.http.get(f"/api/replays/{doomed}").status_code == 404


def test_the_box_numbers_its_lines_and_refused_text_stays_out_of_the_next_drop(page, complaints):
    page.goto("/")
    page.get_by_label("Paste YAML or JSON").fill("kind: Job\nspec: [\n  oops: : :")
    page.get_by_role("button", name="Replay", exact=True).click()
    expect(page.locator("#upload .error")).to_contain_text("line 3")
    expect(page.locator(".line-numbers")).to_have_text("1\n2\n3")
    assert "400" in complaints.pop()

    page.evaluate(DROP, {"queue.yaml": QUEUE, "jobs.yaml": JOBS})

    wait_until_done(page)


def test_a_double_click_makes_one_replay(page):
    posted = []
    page.route("**/examples/*", lambda route: posted.append(route) or route.fulfill(status=204))
    page.goto("/")

    page.locator(".examples").get_by_role("button", name="A stale device charge").dblclick(delay=150)

    page.wait_for_timeout(200)
    assert len(posted) == 1
