import pytest

from tests.kit.kueue import cluster, fair_sharing_loop, flavor, queue, workload

pytestmark = pytest.mark.django_db


def why(client, replay, **parameters):
    return client.get(f"/r/{replay.id}/explain/why", parameters)


def test_names_and_cycles_are_links(client, stored):
    replay = stored(fair_sharing_loop())

    html = why(client, replay, workload="product/ranker", cycle=1).text

    assert f'<a href="/r/{replay.id}/cycles/1" data-cycle="1"' in html
    assert 'data-select="workload:research/pretrain"' in html


def test_text_from_the_input_stays_text(client, stored):
    taint = {"key": "<b>key</b>", "value": '"><img src=x>', "effect": "NoSchedule"}
    replay = stored(cluster(flavor("default", nodeTaints=[taint]), queue("a", 4), workload("a/job", 1)))

    html = why(client, replay, workload="a/job").text

    assert "&lt;b&gt;key&lt;/b&gt;=&quot;&gt;&lt;img src=x&gt;" in html
    assert "<img" not in html
    assert "<b>" not in html


@pytest.mark.parametrize(
    ("parameters", "status", "error"),
    [
        ({"workload": "a/other"}, 404, "This replay has no workload a/other."),
        ({"workload": "a/job", "cycle": 2}, 404, "This replay has no cycle 2."),
        ({"workload": "a/job", "cycle": -1}, 404, "This replay has no cycle -1."),
        ({"workload": "a/job", "cycle": "soon"}, 400, "cycle must be a number."),
    ],
)
def test_a_bad_question_gets_its_cause(client, stored, parameters, status, error):
    response = why(client, stored(cluster(queue("a", 4), workload("a/job", 1))), **parameters)

    assert (response.status_code, response.json()["error"]) == (status, error)
