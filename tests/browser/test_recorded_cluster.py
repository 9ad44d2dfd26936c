"""The page of a recorded cluster."""

import gzip
import re
import shutil

import pytest
from playwright.sync_api import expect

from scheduler_core.objects.times import parse_time
from tests.browser.conftest import wait_until_done
from tests.kit.clusters import KubeCluster, kueue_crds
from tests.kit.paths import SAMPLES
from tests.kit.recorders import LiveWindow
from tests.kit.servers import Up


@pytest.mark.cluster
def test_from_the_live_page_to_the_preemption_of_a_deleted_job(new_page, check_accessibility, tmp_path):
    with KubeCluster(tmp_path) as kube:
        kube.apply(*kueue_crds("v1beta2"))
        kueue = LiveWindow(kube, spec={"preemption": {"withinClusterQueue": "LowerPriority"}}, lab=4)
        options = ("--record", "--kubeconfig", kube.kubeconfig())
        with Up(tmp_path / "data", options=options, CYCLESCOPE_CHECK_SECONDS=2) as server:
            page = new_page(server.url)
            page.goto("/")
            page.get_by_role("navigation", name="Recorded clusters").get_by_role("link").click()
            expect(page.locator("#standing .badge")).to_have_text("Recording")

            kueue.start(kueue.next(), "lab/train", gpus=4).create(kueue.next(), "lab/urgent", gpus=4, priority=9)
            expect(page.locator(".cluster-figures")).to_contain_text(re.compile(r"running\s*1\s*waiting\s*1"))
            kueue.preempt(kueue.next(), "lab/train", "lab/urgent").admit(kueue.next(), "lab/urgent")
            kueue.delete(kueue.next(), "lab/train")
            expect(page.locator("#evictions")).to_contain_text("lab/train was preempted by lab/urgent")
            expect(page.locator("#agreement")).to_contain_text("reproduced 2 of 2 admissions and 1 of 1 preemption")

            page.get_by_role("searchbox").fill("train")
            page.get_by_role("button", name="Find").click()
            expect(page.locator("header .badge")).to_have_text("Deleted")
            check_accessibility(page)
            page.locator("li", has_text="It was preempted by lab/urgent").get_by_role("button").click()
            expect(page).to_have_url(re.compile(r"/r/\w+/cycles/2\?"))
            expect(page.get_by_text("train was preempted in cycle")).to_contain_text("priority 9 beats 0")
            page.close()


def test_a_drag_over_the_strip_opens_that_stretch(new_page, check_accessibility, tmp_path):
    with (
        gzip.open(SAMPLES / "histories/format-1.sqlite3.gz") as kept,
        (tmp_path / "cyclescope.sqlite3").open("wb") as file,
    ):
        shutil.copyfileobj(kept, file)
    with Up(tmp_path) as server:
        [cluster] = server.http.get("/api/clusters").json()["clusters"]
        page = new_page(server.url)
        page.goto(cluster["url"])
        page.locator("#findings summary").first.click()
        expect(page.locator("#findings details").first).to_contain_text("evicted")
        area = page.locator("#strip .nsewdrag").first
        area.scroll_into_view_if_needed()
        check_accessibility(page)

        box = area.bounding_box()
        page.mouse.move(box["x"] + box["width"] * 0.3, box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 0.8, box["y"] + 30, steps=5)
        page.mouse.up()
        expect(page.get_by_label("To", exact=True)).not_to_have_value("")
        page.get_by_role("button", name="Open this stretch").click()
        wait_until_done(page)

        recorded = server.report(re.findall(r"/r/(\w+)", page.url)[0])["recorded"]
        length = cluster["until"] - cluster["since"]
        assert parse_time(recorded["start"]) - cluster["since"] == pytest.approx(0.3 * length, abs=1.5)
        assert parse_time(recorded["end"]) - cluster["since"] == pytest.approx(0.8 * length, abs=2)
        page.goto(cluster["url"])
        page.get_by_role("button", name="Delete the history").click()
        page.get_by_role("dialog").get_by_role("button", name="Delete").click()
        expect(page.get_by_role("heading", name="Recent replays")).to_be_visible()
        assert server.http.get("/api/clusters").json() == {"clusters": []}
        page.close()
