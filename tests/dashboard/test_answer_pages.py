import pytest

from dashboard.viewer.examples import EXAMPLES
from replay.models import Replay
from replay.storage import store
from replay.work import jobs


@pytest.fixture
def old(stored):
    return stored(EXAMPLES["zero-weight-loop"].cluster())


def test_an_upgrade_is_a_job_with_a_route_and_a_page(client, old):
    route, page = f"/api/replays/{old.id}/upgrade?to=0.14", f"/r/{old.id}/upgrade?to=v0.14.8"

    assert client.get(route).json() == {"status": "none"}
    assert "data-route" in client.get(page).text
    assert client.post(route).status_code == 202
    jobs.drain()
    result = client.get(route).json()["result"]
    assert (result["from"], result["to"], result["firstDifference"]["cycle"]) == ("v0.13.4", "v0.14.8", 4)
    assert "Caused by #6925." in client.get(page).text


def test_a_version_that_cannot_be_read_is_refused_with_the_known_ones(client, old):
    response = client.post(f"/api/replays/{old.id}/upgrade?to=latest")

    assert response.status_code == 400
    assert "v0.13.0 to v0.13.10" in response.json()["error"]


def test_a_stored_replay_and_its_forks_keep_their_release_until_a_fix_upgrades_it(client, old):
    def release_of_fork(body):
        made = client.post(f"/r/{old.id}/whatif/forks?finding=0", body, "application/json").json()
        jobs.drain()
        return client.get(f"/api/replays/{made['id']}/report").json()["kueue"], Replay.objects.get(id=made["id"])

    client.post(f"/r/{old.id}/whatif/fixes?finding=0")
    jobs.drain()
    fixes = client.get(f"/r/{old.id}/whatif/fixes?finding=0").json()["result"]["fixes"]
    upgrade, other = (next(each for each in fixes if ("Upgrade" in each["summary"]) == it) for it in (True, False))

    assert store.findings(old)[0].later_releases.fixed_in == "v0.13.5"
    assert release_of_fork({"fix": other["id"]})[0] == {"version": "v0.13.4", "source": "detected"}
    release, upgraded = release_of_fork({"fix": upgrade["id"]})
    assert (release, store.findings(upgraded)) == ({"version": "v0.13.5", "source": "given"}, [])
