"""The production stack: docker-compose.yml's own commands, on real Redis and PostgreSQL."""

import json
import os
import re
import runpy
import shutil
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import pytest
from django.core.management import call_command
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.kit.runs import busy, endless
from tests.kit.servers import CYCLESCOPE, Site, environment
from tests.kit.stacks import COMPOSE, missing

PRODUCTION = {"CYCLESCOPE_URL": "https://cyclescope.example.com", "CYCLESCOPE_SECRET_KEY": os.urandom(32).hex()}


def cyclescope(*words, **variables):
    return subprocess.run([*CYCLESCOPE, *words], env=environment(**variables), capture_output=True, text=True)


def test_djangos_deployment_check_is_clean():
    checked = cyclescope("manage", "check", "--deploy", "--fail-level=WARNING", **PRODUCTION)

    assert checked.stdout == "System check identified no issues (0 silenced).\n", checked.stderr


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({}, "CYCLESCOPE_URL"),
        ({"CYCLESCOPE_URL": "https://cyclescope.example.com"}, "CYCLESCOPE_SECRET_KEY"),
        ({"CYCLESCOPE_URL": "cyclescope.example.com"}, "CYCLESCOPE_URL"),
        ({**PRODUCTION, "CYCLESCOPE_PROXY_USER_HEADER": "X-User"}, "CYCLESCOPE_TRUSTED_PROXIES"),
        ({"CYCLESCOPE_STORAGE_MB": "2GB"}, "CYCLESCOPE_STORAGE_MB"),
        ({"DATABASE_URL": "postgresql://user:slash/inside@host/database"}, "DATABASE_URL"),
    ],
)
def test_the_server_does_not_start_with_unsafe_or_wrong_settings(variables, named):
    # The port cannot exist, so nothing listens even if the refusal breaks.
    refused = cyclescope("web", "--host", "0.0.0.0", "--port", "70000", **variables)

    assert refused.returncode == 2
    assert named in refused.stderr


def test_settings_are_taken_as_people_write_them(monkeypatch):
    key = "$" + "k" * 60
    given = {
        "CYCLESCOPE_URL": " https://Cyclescope.example.com:443/ ",
        "CYCLESCOPE_SECRET_KEY": key,
        "CYCLESCOPE_STORAGE_MB": "",
        "DATABASE_URL": "postgresql://user:a+b%2Fc@%2Frun%2Fpostgresql/database?sslmode=require",
    }
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    read = runpy.run_path(COMPOSE.parent / "dashboard/settings.py")
    database = read["DATABASES"]["default"]

    assert (read["ORIGIN"], read["SECRET_KEY"], read["STORAGE_MB"]) == (PRODUCTION["CYCLESCOPE_URL"], key, 2000)
    assert (database["PASSWORD"], database["HOST"]) == ("a+b/c", "/run/postgresql")
    assert database["OPTIONS"]["sslmode"] == "require"


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")


def test_compose_passes_on_every_setting_and_the_manual_lists_them():
    root = COMPOSE.parent
    read = set(re.findall(r'"(CYCLESCOPE_\w+)"', (root / "dashboard/settings.py").read_text())) - {"CYCLESCOPE_PROCESS"}

    assert read <= set(re.findall(r"CYCLESCOPE_\w+", (root / "docs/deployment.md").read_text()))
    assert read - {"CYCLESCOPE_DATA"} <= set(re.findall(r"CYCLESCOPE_\w+", COMPOSE.read_text()))


@pytest.mark.chaos
def test_the_compose_file_is_valid_and_has_no_default_secret():
    if not shutil.which("docker-compose"):
        missing("docker-compose is not installed")
    secrets = {**PRODUCTION, "POSTGRES_PASSWORD": "test"}

    def config(**variables):
        words = [
            "docker-compose",
            "--file",
            COMPOSE,
            "--env-file",
            os.devnull,
            "--profile=record",
            "config",
            "--format",
            "json",
        ]
        return subprocess.run(words, env=environment(**variables), capture_output=True, text=True)

    services = json.loads(config(**secrets).stdout)["services"]
    assert set(services) == {"migrate", "web", "worker", "sweeper", "recorder", "postgres", "redis"}
    for name in secrets:
        assert name in config(**secrets | {name: ""}).stderr


@pytest.mark.chaos
def test_what_one_web_process_takes_the_other_streams_and_no_file_is_left(team):
    first, second = team.sites
    replay_id = first.upload(busy(), wait=False)

    assert second.messages(replay_id)[-1]["status"] == "done"
    assert second.report(replay_id) == first.report(replay_id)
    assert [path for name in team.names("web") for path in (team.root / name).rglob("*")] == []


@pytest.mark.chaos
def test_sockets_follow_sharing_and_revoking_closes_them(team):
    owner, colleague, stranger = team.site, team.sign_up("colleague")[1], Site(team.urls[1])
    replay_id = owner.upload(endless(), wait=False)

    def share(**change):
        return owner.http.patch(f"/api/replays/{replay_id}/sharing", json=change).json()

    def assert_refused(site, query=""):
        with pytest.raises(InvalidStatus, match="403"), site.socket(replay_id, query):
            pass

    def assert_closed_by(socket, **change):
        socket.recv()
        share(**change)
        with pytest.raises(ConnectionClosed) as closed:
            while True:
                socket.recv(timeout=30)
        assert closed.value.rcvd.code == 4403

    assert_refused(colleague)
    share(team=True)
    assert_refused(stranger)
    with colleague.socket(replay_id) as socket:
        assert_closed_by(socket, team=False)
    key = share(link=True)["link"].partition("?")[2]
    with stranger.socket(replay_id, key) as socket:
        assert_closed_by(socket, link=False)
    assert_refused(stranger, key)
    with owner.socket(replay_id) as socket:
        assert "status" in json.loads(socket.recv())
    owner.http.delete(f"/api/replays/{replay_id}")
    assert key not in team.log("web-1")


@pytest.mark.chaos
def test_logs_are_json_and_the_health_command_tells_the_living_from_the_dead(team, tmp_path):
    team.site.http.get("/api/replays")
    line = json.loads(team.log("web-0").splitlines()[-1])

    assert line.items() >= {"level": "info", "path": "/api/replays", "status": 200, "user": "owner"}.items()
    assert cyclescope("health", "--port", team.urls[0].rpartition(":")[2]).returncode == 0
    assert cyclescope("health", TMPDIR=team.root / "worker-0").returncode == 0
    assert cyclescope("health", TMPDIR=tmp_path).returncode == 1


@pytest.mark.chaos
def test_a_strangers_upload_is_refused_before_it_is_saved(team):
    assert refusal_of_a_body_never_sent(team.urls[0], 5_000_000) == 401
    assert refusal_of_a_body_never_sent(team.urls[0], 5_000_000_000, team.site.headers) == 413


def refusal_of_a_body_never_sent(url, size, headers=None):
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
        connection.request("POST", "/api/replays", headers={"Content-Length": size, **(headers or {})})
        return connection.getresponse().status
