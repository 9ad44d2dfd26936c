"""The page of a replay, as an on-call engineer uses it."""

import json
import re
from urllib.parse import parse_qs, urlparse

from playwright.sync_api import expect

from tests.browser.conftest import wait_until_done
from tests.kit.kueue import API
from tests.kit.paths import EXAMPLES, SAMPLES
from tests.kit.runs import busy
from tests.kit.servers import until

CAPTURE = SAMPLES / "pages" / "fair-sharing-loop.yaml.gz"


def query(page):
    return {name: values[0] for name, values in parse_qs(urlparse(page.url).query).items()}


def lane(page, name):
    return page.locator(".lane-name").filter(has=page.get_by_text(name, exact=True))


def endless():
    """An admission check says Retry half a million times, so the run lasts until it is cancelled."""
    name, data = busy(1, 1, runSeconds={}, cycleCap=10**6, checkAnswers={"research/job-0": ["Retry"] * 500_000})
    items = json.loads(data)["items"]
    next(item for item in items if item["kind"] == "ClusterQueue")["spec"]["admissionChecksStrategy"] = {
        "admissionChecks": [{"name": "budget"}]
    }
    check = {"apiVersion": API, "kind": "AdmissionCheck", "metadata": {"name": "budget"}}
    check |= {"spec": {"controllerName": "budget"}, "status": {"conditions": [{"type": "Active", "status": "True"}]}}
    return name, json.dumps({"apiVersion": "v1", "kind": "List", "items": [*items, check]}).encode()


def test_a_real_capture_shows_its_loop_and_a_link_opens_on_the_same_view(page, upload, new_page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    upload(CAPTURE)
    expect(page.locator(".finding").first).to_have_attribute("data-kind", "preemption-loop")
    expect(page.locator("#folds")).to_contain_text("the same 3 cycles, for ever")
    expect(page.locator("#evicted")).to_contain_text("ranker preempted by pretrain")

    page.locator(".finding").first.get_by_role("link", name="Cycle").click()
    expect(page.locator("#panel .lead").first).to_have_text("pretrain preempts ranker.")
    expect(page.locator(".head", has_text="Preempting")).to_contain_text(
        re.compile(r"Victim\s*ranker.*Spared\s*sweep", re.S)
    )
    page.get_by_role("button", name="Next decision").click()
    expect(page.locator("#panel .lead").first).to_have_text("ranker is admitted.")
    expect(page.locator("#shares tbody tr").first).to_have_text(re.compile(r"product\s+nvidia.com/gpu\s+0\s+→ 600"))
    title = page.locator("#cycle-title").inner_text()
    lane(page, "ranker").get_by_text("ranker").click()
    page.get_by_role("tab", name="Cycle").click()
    page.get_by_role("button", name="Zoom in").click()
    page.get_by_role("button", name="Copy link").click()

    colleague = new_page()
    colleague.goto(page.evaluate("navigator.clipboard.readText()"))

    expect(colleague.locator("#cycle-title")).to_have_text(title)
    expect(lane(colleague, "ranker")).to_have_attribute("aria-current", "true")
    expect(colleague.locator("#track-shares .trace")).to_have_count(2)
    assert query(colleague) == query(page)
    assert query(page).keys() == {"selected", "tab", "from", "to"}
    assert colleague.locator("#cursor").bounding_box()["x"] == page.locator("#cursor").bounding_box()["x"]


def test_cycles_arrive_while_a_long_run_goes_on_and_after_its_socket_drops(page, server):
    sockets = []
    page.route_web_socket("**/ws/**", lambda socket: sockets.append((socket, socket.connect_to_server())))
    page.goto(f"/r/{server.upload(endless(), wait=False)}")

    expect(page.locator("#progress")).to_contain_text(re.compile(r"Replaying: [1-9]"))
    expect(page.locator(".lane-name").first).to_be_visible()
    for end in sockets[0]:
        end.close()
    while len(sockets) < 2:
        page.wait_for_timeout(20)
    seen = page.locator("#cycle-count").inner_text()
    expect(page.locator("#cycle-count")).not_to_have_text(seen)
    page.get_by_role("button", name="Cancel the run").click()

    expect(page.locator("#progress")).to_contain_text("Cancelled after")
    assert not sockets[1][0].url.endswith("after=0")


def test_keys_step_through_the_cycles_and_back_and_forward_retrace_them(page, open_example):
    open_example("fair-sharing-tree")
    title = page.locator("#cycle-title")

    for key, cycle in [("[", 1), ("ArrowRight", 2), ("Shift+ArrowRight", 3), ("ArrowRight", 4), ("ArrowLeft", 3)]:
        page.keyboard.press(key)
        expect(title).to_have_text(f"Cycle {cycle}")
        expect(page.locator("#cursor-flag")).to_have_text(str(cycle))
    page.go_back()
    expect(title).to_have_text("Cycle 4")
    page.go_forward()
    expect(title).to_have_text("Cycle 3")

    page.keyboard.press("Space")
    expect(page).to_have_url(re.compile(r"/cycles/([5-9]|\d\d)"))
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Play", exact=True)).to_have_attribute("aria-pressed", "false")


def test_the_pointer_picks_marks_and_zooms_and_pans_every_track(page, open_example):
    open_example("fair-sharing-loop")
    expect(page.locator("#cursor-flag")).to_have_text("1")
    plot, row = page.locator("#overlay").bounding_box(), lane(page, "ranker").bounding_box()

    def x(seconds):
        return plot["x"] + plot["width"] * (seconds / 29 + 0.04) / 1.08

    page.mouse.move(x(20), row["y"] + 10)
    expect(page.locator("#tooltip")).to_contain_text("Preempted by pretrain, in cycle 21")
    page.mouse.click(x(20), row["y"] + 10)
    expect(page).to_have_url(re.compile(r"/cycles/21\?selected=workload:product/ranker&tab=why"))

    def drag(start, end, y):
        page.mouse.move(start, y)
        page.mouse.down()
        page.mouse.move(end, y, steps=3)
        page.mouse.up()

    drag(x(10), x(20), page.locator("#axis").bounding_box()["y"] + 10)
    expect(page).to_have_url(re.compile(r"from=(9\.9|10)"))
    drag(plot["x"] + 10 + plot["width"] / 2, plot["x"] + 10, row["y"] + 10)
    expect(page).to_have_url(re.compile(r"from=(14\.9|15)"))
    chart = page.locator("#track-shares .chart-picture")
    until(lambda: chart.evaluate("plot => plot.layout?.xaxis.range[0] > 9"), what="Plotly to draw the new window")
    page.keyboard.press("0")
    expect(page).not_to_have_url(re.compile("from="))


def test_one_click_or_a_search_leads_to_why_a_job_waits(page, open_example):
    open_example("flavors-and-misconfig")

    page.locator("#waiting").get_by_role("button", name="typo-queue").click()
    expect(page.locator("#panel")).to_contain_text("LocalQueue")
    expect(page.get_by_role("tab", name="Why")).to_have_attribute("aria-selected", "true")

    page.keyboard.press("/")
    page.keyboard.type("giant\n")
    expect(lane(page, "giant-run")).to_have_attribute("aria-current", "true")
    expect(page.locator("#panel h2").first).to_contain_text("giant-run")

    page.keyboard.press("/")
    page.keyboard.type("release\n")
    expect(page.get_by_role("tab", name="Quota")).to_have_attribute("aria-selected", "true")

    page.get_by_label("Filter lanes by name").fill("rc2")
    expect(page.locator(".lane-name > span")).to_have_text(["release", "rc2-docs-build", "rc2-full-suite", "rc2-smoke"])
    expect(page).to_have_url(re.compile("filter=rc2"))
    page.get_by_label("Filter lanes by name").fill("nothing")
    expect(page.get_by_text("No lane matches.").filter(visible=True)).to_have_count(1)
    expect(page.locator("#track-pods")).to_be_hidden()


def test_the_charts_and_the_cohort_tree_give_the_numbers_of_the_cycle(page, example_url):
    page.goto(f"{example_url('fair-sharing-tree')}/cycles/1?tab=quota")

    expect(page.locator("#track-shares")).to_contain_text("Dominant resource: nvidia.com/gpu")
    expect(page.locator("#track-shares .reading", has_text="scavenger")).to_have_text("scavenger (weight 0)∞")
    ads = page.locator(".tree > li", has=page.get_by_role("button", name="ads"))
    expect(ads).to_contain_text("Borrows 20 from search and acme")
    ads.get_by_role("button").click()
    expect(ads.locator(".holders dd")).to_have_text(["4 GPUs"] * 6)
    expect(page.locator("#track-usage .reading").first).to_have_text("In use24")
    expect(page.locator("#track-usage .reading", has_text="Nominal")).to_have_text("Nominal quota4")


def test_a_link_to_a_cycle_that_does_not_exist_says_so(page, example_url, complaints):
    page.goto(f"{example_url('fair-sharing-loop')}/cycles/99?tab=nonsense&from=9&to=1&of=x&scope=")

    expect(page.locator("#panel")).to_contain_text("This replay has no such cycle")
    expect(lane(page, "ranker")).to_be_visible()
    assert "404" in complaints.pop()


def test_names_from_a_dump_stay_text(page, server):
    name = "<img src=x onerror=alert(1)><b>%{y}"
    dump = (EXAMPLES / "fair-sharing-loop.yaml").read_text()
    dump = re.sub(r": (product|ranker|h100)$", f': "{name}"', dump, flags=re.M)
    page.goto(f"/r/{server.upload((f'{name}.yaml', dump.encode()))}")
    wait_until_done(page)

    expect(page.locator("#track-shares .trace")).to_have_count(2)
    for tab in ("Summary", "Cycle", "Quota"):
        page.get_by_role("tab", name=tab).click()
        expect(page.locator("#panel")).to_contain_text(name)
    expect(page.locator("#track-shares")).to_contain_text(name)
    expect(page.locator("main img")).to_have_count(0)


def test_every_tab_and_dialog_passes_axe_and_the_theme_is_remembered(page, open_example, check_accessibility):
    open_example("fair-sharing-tree")
    expect(page.locator("#track-usage .trace").first).to_be_attached()
    expect(page.locator("#waiting")).to_be_visible()
    check_accessibility()
    page.get_by_role("tab", name="Summary").focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".head").first).to_be_visible()
    check_accessibility()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".tree")).to_be_visible()
    page.keyboard.press("/")
    expect(page.get_by_role("listbox")).to_be_visible()
    check_accessibility()
    page.keyboard.press("Escape")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    check_accessibility()
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Switch between light and dark").click()
    page.goto("/")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
