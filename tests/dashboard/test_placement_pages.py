import pytest

from replay.models import Replay
from replay.storage import store
from tests.kit.nodes import gang, node, pod
from tests.kit.reading import cluster_of


def test_a_kueue_replay_offers_to_place_pods_and_its_fork_shows_the_gang(stored, client):
    replay = stored(cluster_of(gang(3, "2500m")))
    assert "Place the pods too" in client.get(f"/r/{replay.id}/whatif/form").text

    edit = {"type": "SetScenario", "fields": {"placePods": True}}
    answer = client.post(f"/r/{replay.id}/whatif/forks", {"edits": [edit]}, "application/json")
    placing = stored(store.cluster(Replay.objects.get(id=answer.json()["id"])))
    about = {"workload": "dev/train", "cycle": 1}

    assert "no node for 1 of its 3 pods" in client.get(f"/r/{placing.id}/placement/warning", about).text
    assert "2 Insufficient cpu" in client.get(f"/r/{placing.id}/placement/gang", about).text


def test_the_table_shows_the_whole_tie_and_keeps_names_as_text(stored, client):
    tainted = node("c", spec={"taints": [{"key": "<b>", "effect": "NoSchedule"}]})
    replay = stored(cluster_of(node("a"), node("b"), tainted, pod("p")))
    table = client.get(f"/r/{replay.id}/placement/nodes", {"pod": "dev/p"}).text

    assert "2 tie for first place" in table
    assert "&lt;b&gt;:NoSchedule" in table


@pytest.mark.parametrize(
    ("query", "status"), [("why?pod=x", 404), ("nodes?pod=dev/p&cycle=0", 404), ("why?pod=dev/p&cycle=x", 400)]
)
def test_a_bad_request_gets_a_clear_answer(stored, client, query, status):
    answer = client.get(f"/r/{stored(cluster_of(node('a'), pod('p'))).id}/placement/{query}")

    assert (answer.status_code, list(answer.json())) == (status, ["error"])
