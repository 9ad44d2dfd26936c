"""The recorder of docker-compose.yml, on PostgreSQL."""

import json
import subprocess

import pytest
from websockets import InvalidStatus
from websockets.sync.client import connect

from tests.kit.clusters import KubeCluster, kueue_crds
from tests.kit.recorders import LiveWindow
from tests.kit.servers import CYCLESCOPE, environment, until
from tests.kit.stacks import IMPATIENT, Team


@pytest.mark.cluster
def test_a_history_in_postgresql_survives_crashes_and_is_its_owners_alone(tmp_path):
    with KubeCluster(tmp_path) as kube, Team(webs=1, workers=1, CYCLESCOPE_CHECK_SECONDS=2, **IMPATIENT) as team:
        kube.apply(*kueue_crds("v1beta2"))
        kueue, site, [colleague] = LiveWindow(kube, lab=4), team.site, team.sign_up("colleague")
        team.kubeconfig = kube.kubeconfig()
        team.start("recorder")
        [cluster] = site.http.get("/api/clusters").json()["clusters"]
        route = f"/api/clusters/{cluster['id']}"
        until(lambda: site.http.get(route).json()["status"] == "recording")
        command = [*CYCLESCOPE, "record", "--kubeconfig", team.kubeconfig]
        second = subprocess.run(command, env=environment(**team.variables), capture_output=True, text=True, timeout=60)
        assert (second.returncode, "Another recorder" in second.stderr) == (2, True)

        team.stop("postgres")
        kueue.start(kueue.next(), "lab/a").delete(kueue.next(), "lab/a")
        until(lambda: "The database cannot store anything" in team.log("recorder"))
        team.start("postgres")
        until(lambda: "Everything is being recorded" in team.log("recorder"))
        team.stop("recorder")
        kueue.start(kueue.next(), "lab/a").delete(kueue.next(), "lab/a").start(kueue.next(), "lab/b")
        team.start("recorder")

        compared = 'cyclescope_cluster_decisions_compared_total{cluster="admin",decision="admission"'
        until(
            lambda: any(
                each.startswith(compared) and each.endswith(" 3.0")
                for each in site.http.get("/metrics").text.splitlines()
            )
        )
        team.command("window", "-o", str(tmp_path / "window.json"))
        usage = json.loads(team.command("usage", str(tmp_path / "window.json"), "--json"))
        assert (usage["total"]["workloads"], usage["total"]["admissions"]) == (3, 3)
        assert "saw nothing" not in " ".join(usage["limits"])
        assert len(site.http.get(f"{route}/workloads?name=LAB/A").json()["workloads"]) == 2
        assert site.wait(site.http.post(f"{route}/replays").json()["id"])["status"] == "done"

        address = f"{site.url.replace('http', 'ws')}/ws/clusters/{cluster['id']}"
        assert "cyclescope_cluster" not in colleague.http.get("/metrics").text
        with pytest.raises(InvalidStatus):
            connect(address, additional_headers=colleague.headers, proxy=None)
        site.http.patch(f"{route}/sharing", json={"team": True}).raise_for_status()
        with connect(address, additional_headers=colleague.headers, proxy=None) as socket:
            assert json.loads(socket.recv(60))["name"] == "admin"
            site.http.delete(route).raise_for_status()
            until(lambda: socket.close_code == 4403)
        assert team.processes["recorder"].wait(60) == 2
        assert "its history was deleted" in team.log("recorder")
