"""The timeline on a phone and a laptop, offline, and under the keyboard."""

import json
import re

from playwright.sync_api import expect

from tests.browser.conftest import wait_until_done
from tests.kit.kueue import dump, overtaken
from tests.kit.runs import busy

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
RANKER = "selected=workload:product/ranker"


def test_a_permalink_on_a_phone_opens_on_its_answer_and_nothing_overflows(new_page, example_url):
    page = new_page(**PHONE)
    page.goto(f"{example_url('fair-sharing-loop')}/cycles/1?{RANKER}&tab=why")

    expect(page.locator("#panel")).to_contain_text("was preempted in cycle 1")
    expect(page.locator("#why-title")).to_be_in_viewport()
    assert page.locator("#search").bounding_box()["width"] > 300
    for tab in ("Summary", "Cycle", "Why", "Quota", "Input"):
        page.get_by_role("tab", name=tab).click()
        expect(page.locator("#panel .panel-section > *").first).to_be_visible()
        assert page.evaluate("[document.documentElement, panel].map(each => each.scrollWidth)") == [390, 390], tab


def test_a_pinch_zooms(new_page, example_url):
    page = new_page(**PHONE)
    page.goto(example_url("fair-sharing-loop"))
    wait_until_done(page)
    page.locator("#axis").scroll_into_view_if_needed()
    box, touch = page.locator("#axis").bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + 25

    for kind, apart in (("touchStart", 20), ("touchMove", 40), ("touchMove", 80)):
        fingers = [{"x": x - apart, "y": y, "id": 0}, {"x": x + apart, "y": y, "id": 1}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    # A quarter of 29 s and its margins, around the middle.
    expect(page).to_have_url(re.compile(r"from=10\.\d+&to=18\.\d+"))


def test_the_share_chart_is_above_the_fold_of_a_laptop(new_page, example_url):
    page = new_page(viewport={"width": 1280, "height": 720})
    page.goto(example_url("fair-sharing-tree"))

    expect(page.locator("#track-shares .chart-plot")).to_be_in_viewport(ratio=0.5)


def test_back_stops_play(page, open_example):
    open_example("fair-sharing-loop")
    page.get_by_role("button", name="Play", exact=True).click()
    # Any later cycle will do: each is shown for less time than a busy machine may take to look.
    expect(page.locator("#cycle-number")).to_have_value(re.compile(r"^([3-9]|\d\d)$"))

    page.go_back()

    expect(page.get_by_role("button", name="Play", exact=True)).to_have_attribute("aria-pressed", "false")
    expect(page.locator("#cycle-number")).to_have_value("1")


def test_a_panel_that_failed_offline_comes_back(page, open_example, complaints):
    open_example("fair-sharing-loop")
    page.route("**/panels/quota*", lambda route: route.abort())
    page.get_by_role("tab", name="Quota").click()
    expect(page.locator("#panel .error")).to_have_text("The server cannot be reached.")

    page.unroute("**/panels/quota*")

    expect(page.locator("#panel")).to_contain_text("Borrows 6")
    complaints[:] = [each for each in complaints if "ERR_FAILED" not in each]


def test_search_says_how_many_more_there_are(page, server):
    page.goto(f"/r/{server.upload(busy(25))}")

    page.get_by_label("Find a job").fill("job")

    expect(page.get_by_role("listbox").get_by_role("option").last).to_have_text("And 15 more. Type more of the name.")


def test_space_scrolls_a_panel_and_escape_leaves_the_why_tab(page, example_url):
    page.goto(f"{example_url('fair-sharing-loop')}/cycles/1?{RANKER}&tab=why")
    page.locator("#why-title").click()

    page.keyboard.press("Space")
    page.wait_for_function("() => panel.scrollTop > 0")
    expect(page.get_by_role("button", name="Play", exact=True)).to_have_attribute("aria-pressed", "false")
    page.keyboard.press("Escape")

    expect(page.locator("#cycle-title")).to_have_text("Cycle 1")


def test_the_cycle_tab_gives_the_shares_that_allowed_a_preemption(page, example_url):
    page.goto(f"{example_url('fair-sharing-loop')}/cycles/1")

    expect(page.locator("#fairness")).to_contain_text("a share of 500 once it is admitted, while product has 600")
    expect(page.locator("#fairness")).to_contain_text("raised the preemptor's share from 500 to 800")


def test_the_quota_tab_follows_the_selected_workload(page, example_url):
    page.goto(f"{example_url('flavors-and-misconfig')}?tab=quota&selected=workload:release/job-rc2-full-suite-c6451")

    expect(page.locator("#panel .chosen")).to_contain_text("release")
    expect(page.locator("#quota-resource")).to_have_value("on-demand:nvidia.com/gpu")


def test_the_usage_of_local_queues_is_charted_and_given_as_the_reason(page, server):
    page.goto(f"/r/{server.upload(('dump.json', json.dumps(dump(*overtaken())).encode()))}/cycles/1")

    expect(page.locator("#track-local-usage .reading")).to_have_text(["a/jobs6", "a/light0"])
    expect(page.locator("#panel")).to_contain_text("least recent usage goes first: a/light (0) and a/jobs (6).")
