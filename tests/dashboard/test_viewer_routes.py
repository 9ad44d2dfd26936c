"""The routes behind the page, without a browser."""

import pytest
from msgspec.structs import replace

from dashboard.viewer import timelines
from dashboard.viewer.examples import EXAMPLES
from replay.models import Replay
from replay.storage import store
from replay.work import jobs

ROUTES = [
    "cycles/1",
    "panels/summary",
    "panels/cycles/1",
    "panels/quota",
    "panels/quota?cycle=1&selected=queue:none&resource=none",
    "panels/input",
    "timeline/activity",
    "timeline/lanes?offset=-5&limit=0&scope=none&selected=workload:none",
    "timeline/lanes?from=-1e9&to=1e9&pixels=1&show=evicted",
    "timeline/shares",
    "timeline/usage?of=none",
    "timeline/near?at=3",
    "timeline/cycles/1",
    "timeline/search",
]


@pytest.fixture
def loop(stored):
    return stored(EXAMPLES["fair-sharing-loop"].cluster())


def failing(client, replay):
    return [route for route in ROUTES if client.get(f"/r/{replay.id}/{route}").status_code != 200]


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("fair-sharing-loop", "preemption-loop"),
        ("flavors-and-misconfig", "head-of-line-blocking"),
        ("fair-sharing-tree", "timing-dependent"),
        ("dra-stale-requests", "stale-requests"),
        ("recorded-loop", "preemption-loop"),
        ("topology", "misconfiguration"),
        ("volcano-serial-binds", "serialized-binds"),
        ("argo-preferred-affinity", "preference-ignored"),
    ],
)
def test_each_example_shows_its_finding_and_every_route_answers_before_and_after_its_run(client, db, name, finding):
    replay = Replay.objects.get(id=client.post(f"/examples/{name}").url.rpartition("/")[2])
    assert failing(client, replay) == []

    jobs.drain()

    assert failing(client, replay) == []
    assert finding in [each["kind"] for each in client.get(f"/r/{replay.id}/timeline/state").json()["findings"]]


def test_a_replay_whose_index_is_lost_shows_the_same_from_its_frames(client, loop):
    indexed = client.get(f"/r/{loop.id}/timeline/lanes").json()
    store.put_blob(loop, "timeline", b"of a later release")
    timelines._follower.cache_clear()

    assert client.get(f"/r/{loop.id}/timeline/lanes").json() == indexed
    assert indexed["total"] == 5


def test_a_folded_cycle_has_an_inspector_that_names_its_original(client, loop):
    html = client.get(f"/r/{loop.id}/panels/cycles/21").content.decode()

    assert "pretrain preempts ranker." in html
    assert 'data-cycle="7"' in html
    assert client.get(f"/r/{loop.id}/timeline/cycles/21").json()["at"] == 20
    assert [client.get(f"/r/{loop.id}/cycles/{number}").status_code for number in (0, 21, 30, 31)] == [
        404,
        200,
        200,
        404,
    ]


def test_the_inspector_shows_an_edit_in_flight_and_the_stale_charge_that_it_leaves(client, stored):
    replay = stored(EXAMPLES["dra-stale-requests"].cluster())

    edited, admitted = (client.get(f"/r/{replay.id}/panels/cycles/{number}").content.decode() for number in (5, 8))

    assert "held the heads: LimitRange research/" in edited
    assert "2 pods: 4 GPUs, 8 cores on h100" in admitted
    assert "It now asks for 8 GPUs" in admitted


def test_the_page_says_when_the_cap_was_hit(client, stored):
    cluster = EXAMPLES["fair-sharing-tree"].cluster()
    replay = stored(replace(cluster, scenario=replace(cluster.scenario, cycle_cap=5)))

    assert client.get(f"/r/{replay.id}/timeline/state").json()["capped"]
    assert "hits its cap after 5 cycles" in client.get(f"/r/{replay.id}/panels/summary").content.decode()


@pytest.mark.parametrize("query", ["from=x", "from=5&to=5", "to=inf", "pixels=nan", "offset=1e99"])
def test_a_malformed_window_is_refused(client, loop, query):
    assert client.get(f"/r/{loop.id}/timeline/lanes?{query}").status_code == 400


def test_a_permalink_brings_its_place_and_asks_early_for_its_inspector(client, loop):
    response = client.get(f"/r/{loop.id}/cycles/4", {"selected": 'workload:a/"b'})

    assert (response.context["state"]["cursor"]["previous"], response.context["state"]["cursor"]["at"]) == (3, 3)
    assert f'href="/r/{loop.id}/panels/cycles/4?selected=workload%3Aa%2F%22b"' in response.text
    assert 'rel="preload"' not in client.get(f"/r/{loop.id}/cycles/4?tab=why").text
