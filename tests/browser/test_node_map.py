"""The Nodes tab."""

import json

from playwright.sync_api import expect

from tests.kit.kueue import dump, queue, running, workload
from tests.kit.topology import fabric, in_one, on_nodes


def open_map(page, server, *items, selected):
    replay_id = server.upload(("dump.json", json.dumps(dump(*items)).encode()))
    page.goto(f"/r/{replay_id}/cycles/1?tab=nodes&selected=workload:{selected}")


def test_each_node_has_its_occupants_and_the_reason_that_binds(page, server, check_accessibility):
    holders = [on_nodes(running("a/big", 6), "a1"), on_nodes(running("a/small", 1, count=2), "a2")]
    nodes = fabric(slots=2, a1=8, a2=8, b1=8, b2=8)
    nodes[-1]["spec"] = {"unschedulable": True}

    open_map(
        page, server, nodes, queue("a", 24), holders, in_one("rack", workload("a/job", 4, count=3)), selected="a/job"
    )

    expect(page.locator("#map-chosen")).to_contain_text("the roomiest rack (b) takes only 2")
    expect(page.locator("#map-nodes tbody tr")).to_have_text(
        [
            "a16 of 8 GPUs big 6 not enough GPUs",
            "a22 of 8 GPUs, 2 of 2 pods small 2 no pod slot left",
            "b10 of 8 GPUs room for 2 pods",
            "b2cordoned",
        ]
    )
    check_accessibility()
    page.locator("#map-nodes").get_by_role("button", name="big").click()
    expect(page.locator("#map-nodes .chosen")).to_contain_text("has 1 pod")


def test_five_thousand_nodes_open_a_group_at_a_time(page, server):
    nodes = fabric(**{f"{'abcde'[number // 1000]}{number:04}": 8 for number in range(5000)})

    open_map(
        page,
        server,
        nodes,
        queue("a", 99),
        on_nodes(running("a/job", 6), "c2345"),
        workload("a/huge", 9),
        selected="a/job",
    )

    expect(page.locator(".map-groups button")).to_have_count(5)
    page.locator(".map-groups .given").click()
    expect(page.locator(".map-groups button")).to_have_count(40)
    page.locator(".map-groups .given").click()
    expect(page.locator("#map-nodes .chosen")).to_contain_text("c2345")
    page.reload()
    expect(page.locator(".map-trail")).to_contain_text("c/c2325 to c2349")


def test_a_pending_pod_sees_which_nodes_turn_it_down(page, example_url):
    page.goto(f"{example_url('argo-preferred-affinity')}/cycles/1")
    page.get_by_role("tab", name="Nodes").click()
    page.get_by_label("Find a job").fill("large-1")
    page.keyboard.press("Enter")
    expect(page.locator("#map-chosen")).to_be_visible()
    page.locator("#cycle-number").fill("1")
    page.keyboard.press("Enter")

    expect(page.locator("#map-chosen")).to_contain_text("is pending, and needs 5 cores")
    expect(page.locator("#map-nodes")).to_contain_text("Insufficient")
