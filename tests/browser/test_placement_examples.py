"""The node layer's two examples, as a user meets them."""

import re

from playwright.sync_api import expect

ARGO, VOLCANO = "argo-preferred-affinity", "volcano-serial-binds"


def findings(page):
    return page.get_by_role("region", name="Findings")


def cells(scope, name):
    return scope.get_by_role("row", name=re.compile(f"^{name} ")).first.locator("th, td")


def what_if(page, words):
    page.get_by_role("button", name="What if…").click()
    page.get_by_role("dialog").get_by_role("button", name=words).click()
    expect(page.locator("#figures")).to_be_visible()


def test_the_argo_example_shows_its_pods_its_five_options_and_its_node_table(page, open_example, check_accessibility):
    open_example(ARGO)
    panel = page.locator("#panel")
    expect(panel).to_contain_text("98 pods")
    expect(cells(panel, "sleep-large")).to_have_text(["sleep-large", "74", "0", "74"])
    expect(findings(page)).to_contain_text("which loses 4 in 5 draws")
    expect(findings(page)).to_contain_text("Invalid label values in a node affinity")
    expect(page.get_by_role("region", name="Node group sizes")).to_contain_text("pool-var-b2-120")

    page.get_by_role("link", name="Cycle 2").first.click()
    expect(panel).to_contain_text("drawn at random from 5 options (one possible draw)")
    expect(cells(panel, "pool-var-r2-120")).to_have_text(["pool-var-r2-120", "69", "1", "46", "1.034"])
    expect(cells(panel, "pool-var")).to_have_text(["pool-var", "49", "3", "16", "0.611"])
    expect(panel).to_contain_text("pool-fix (weight 59) is no option: at its maximum of 1 node.")

    page.get_by_role("button", name=re.compile(r"^pool-preference-sleep-large")).first.click()
    expect(panel).to_contain_text("0/9 nodes are available: 1 Insufficient cpu, 9 Insufficient memory.")
    expect(panel).to_contain_text("sleep-large")

    page.get_by_role("region", name="Pods", exact=True).get_by_role("button", name=re.compile(r"^small-1\(0\)")).press(
        "Enter"
    )
    expect(panel).not_to_contain_text("sleep-large")  # The last pod's panel has that button too.
    panel.get_by_role("button", name="Nodes against plugins").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("The state of the nodes").select_option("untouched")
    expect(cells(dialog, "pool-var-b2-30-node-1").last).to_have_text("625")
    expect(cells(dialog, "pool-var-b2-15-node-1").last).to_have_text("619")
    check_accessibility()


def test_the_argo_examples_fixes_are_proven_and_lead_to_a_comparison(page, open_example):
    open_example(ARGO)
    page.get_by_role("button", name="Find the fix").first.click()
    expect(page.get_by_text("2 fixes proven by replay")).to_be_visible()
    expect(page.locator(".fixes").first).to_contain_text('"^pool-var$"')

    page.get_by_role("button", name="Compare").first.click()
    expect(cells(page.locator("#figures"), "Pods placed").last).to_have_text("98 of 98")
    expect(cells(page.locator("#figures"), "Nodes added").last).to_have_text("74 in pool-var-r2-120")


def test_run_times_and_the_expander_can_be_changed_in_a_form(page, open_example):
    open_example(ARGO)
    page.get_by_role("tab", name="Input").click()
    page.get_by_role("button", name="Change the assumptions").click()
    page.get_by_label("sleep-small").fill("2400")
    page.get_by_label("Expander").select_option("least-waste")
    page.get_by_role("button", name="Replay and compare").click()
    expect(page.locator("#figures")).to_be_visible()
    page.get_by_role("link", name="The fork, from the start").click()

    expect(findings(page)).to_contain_text("added 16 nodes to pool-var (weight 49)")
    expect(page.locator("#panel")).to_contain_text("48 min 10 s")


def test_the_volcano_example_shows_each_attempt_conflict_and_bind(page, open_example, new_page, check_accessibility):
    open_example(VOLCANO)
    expect(findings(page)).to_contain_text("10 rounds, 19 attempts and 9 conflicts. All 10 are bound.")
    lanes = page.get_by_role("region", name="Volcano's agent scheduler").locator(".lane-name")
    expect(lanes).to_have_text(["Worker 1", "Worker 2", "Binder"])

    page.get_by_role("link", name="Cycle 1").first.click()
    expect(page.locator("#panel")).to_contain_text("Bound to ci-worker, whose BindGeneration goes from 0 to 1.")
    expect(page.locator("#panel")).to_contain_text("Conflict: generation 0 has had its bind")
    page.locator("#panel").get_by_role("button", name="batch-pod-1").click()
    expect(page.locator("#why-title")).to_have_text("batch-pod-1")
    check_accessibility()

    colleague = new_page()
    colleague.goto(page.url)
    expect(colleague.locator("#panel")).to_contain_text("one candidate, ci-worker, because of the shard. Conflict")


def test_the_volcano_examples_what_ifs_give_nine_of_ten_and_the_cure(page, open_example):
    outcomes = {
        "each pod is waited for 120 s": ("Bound by the deadline", "9 of 10"),
        "already-on-node race": ("Pods placed", "9 of 10"),
        "Put all 4 worker nodes": ("Bind conflicts", "0"),
    }
    for words, (measure, value) in outcomes.items():
        open_example(VOLCANO)
        what_if(page, words)

        expect(cells(page.locator("#figures"), measure).last).to_have_text(value)
