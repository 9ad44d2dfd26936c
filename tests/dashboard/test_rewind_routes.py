import pytest

from replay.models import Replay
from replay.storage import store
from replay.work import jobs
from tests.kit.logs import capture


def ask(client, replay, wish):
    return client.post(f"/r/{replay.id}/recorded/rewind", wish, content_type="application/json")


def test_a_rewind_is_a_linked_simulated_replay_and_is_made_once(client, stored):
    recorded = stored(capture("classic-reclaim", "after", "kueue"))

    answer = ask(client, recorded, {"to": "64"})
    jobs.drain()

    child = Replay.objects.get(id=answer.json()["id"])
    assert (answer.status_code, child.parent, child.status) == (202, recorded, "done")
    assert "recorded" not in store.summary(child)
    assert ask(client, recorded, {"to": "64"}).json() == answer.json() != ask(client, recorded, {"to": "dump"}).json()


def test_a_folded_cycle_has_a_permalink_with_kueues_number(stored):
    recorded = stored(capture("classic-reclaim", "kueue"))

    cycle = store.moment(recorded, 30)[1].cycle

    assert (cycle.cycle, cycle.logged_as, cycle.entries) == (30, 30, store.moment(recorded, 2)[1].cycle.entries)


@pytest.mark.parametrize(
    ("wish", "message"),
    [
        ({"to": "1"}, "needs a dump"),
        ({"to": "dump"}, "no dump to replay"),
        ({"finding": 3}, "no such recorded finding"),
        ({"to": 1}, "Send JSON"),
        ("{", "Send JSON"),
    ],
)
def test_what_cannot_be_started_is_refused_and_leaves_nothing(client, stored, wish, message):
    recorded = stored(capture("topology", "kueue"))

    answer = ask(client, recorded, wish)

    assert (answer.status_code, message in answer.json()["error"]) == (400, True)
    assert Replay.objects.count() == 1
