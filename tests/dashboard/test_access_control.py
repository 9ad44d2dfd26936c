"""Every route, whoever added it, as the owner, a colleague, a link's holder and a stranger."""

import re
from ipaddress import ip_network

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from dashboard.security.identity import new_token
from replay.models import Blob, Job, RecordedCluster, Replay
from tests.kit.reading import read_files
from tests.kit.runs import busy

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
# What answers without login, other than by a link.
PUBLIC = {"static/<path:name>", "api/<slug:name>.json", "account/login", "account/logout"}
OWNERS_ONLY = [("PATCH", ""), ("DELETE", ""), ("POST", "/cancel"), ("GET", "/sharing"), ("PATCH", "/sharing")]


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        yield from routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


def address(route, subject):
    return "/" + re.sub(r"<(\w+:)?(\w+)>", lambda part: subject.id if part[2] == f"{subject.NOUN}_id" else "1", route)


def replay_routes():
    found = [route for route in routes() if "replay_id>" in route]
    assert len(found) > 15
    return found


def statuses(client, route, replay):
    """The answer to each method, and whether anything that is stored changed."""
    answers = {}
    for method in METHODS:
        with transaction.atomic():
            before = everything_stored()
            response = client.generic(method, address(route, replay), "{}", "application/json")
            answers[method] = response.status_code, everything_stored() != before
            transaction.set_rollback(True)
    return answers


def everything_stored():
    replays = Replay.objects.values_list("id", "name", "status", "shared_with_team", "link_key")
    clusters = RecordedCluster.objects.values_list("id", "name", "shared_with_team", "link_key")
    return list(replays), list(clusters), list(Job.objects.values_list("id", "status"))


def share(people, replay, **change):
    return people.owner.patch(f"/api/replays/{replay.id}/sharing", change, "application/json").json()


@pytest.fixture
def replay(people, stored):
    return stored(read_files(busy()[1]), people.owner.user, name="Private matters")


def test_a_stranger_gets_nothing_from_any_route(people, replay):
    share(people, replay, team=True, link=True)

    for route in set(routes()) - PUBLIC:
        assert set(statuses(people.stranger, route, replay).values()) == {(401, False)}, route


def test_to_a_colleague_a_private_replay_does_not_exist(people, replay):
    for route in replay_routes():
        assert set(statuses(people.colleague, route, replay).values()) == {(404, False)}, route
    for listing in ("/", "/api/replays"):
        assert b"Private matters" in people.owner.get(listing).content
        assert b"Private matters" not in people.colleague.get(listing).content


def test_the_owner_is_never_refused_and_the_team_may_do_all_but_manage(people, replay):
    share(people, replay, team=True)

    for route in replay_routes():
        owners, colleagues = (statuses(client, route, replay) for client in (people.owner, people.colleague))
        for method in METHODS:
            assert owners[method][0] not in (401, 403, 500), (method, route)
            assert colleagues[method] in (owners[method], (403, False)), (method, route)
    for method, tail in OWNERS_ONLY:
        assert people.colleague.generic(method, f"/api/replays/{replay.id}{tail}").status_code == 403
    assert people.colleague.get(f"/r/{replay.id}/cycles/1").status_code == 200


@pytest.mark.parametrize(("who", "refusal"), [("stranger", 401), ("colleague", 404)])
def test_a_link_reads_but_changes_nothing_until_it_is_revoked(people, replay, who, refusal):
    holder = getattr(people, who)
    link = share(people, replay, link=True)["link"]
    assert holder.get(link).status_code == holder.get(f"/api/replays/{replay.id}/report").status_code == 200

    for route in replay_routes():
        answers = statuses(holder, route, replay)
        assert answers.pop("GET")[1] is False, route
        assert set(answers.values()) <= {(403, False), (405, False)}, route

    share(people, replay, link=False)
    assert share(people, replay, link=True)["link"] != link
    assert holder.get(link).status_code == refusal
    for route in replay_routes():
        assert set(statuses(holder, route, replay).values()) == {(refusal, False)}, route


def test_a_link_opens_only_its_own_replay(people, replay, stored):
    other = stored(read_files(busy()[1]), people.owner.user)
    key = share(people, replay, link=True)["link"].partition("key=")[2]

    assert people.stranger.get(f"/r/{replay.id}?key={key}").status_code == 200
    assert people.stranger.get(f"/r/{other.id}?key={key}").status_code == 401
    assert people.stranger.get(f"/r/{other.id}?key=").status_code == 401


def test_a_browser_is_sent_to_sign_in_and_then_back(people, replay):
    permalink = f"/r/{replay.id}/cycles/2"
    login = people.stranger.get(permalink, headers={"Accept": "text/html"})["Location"]
    credentials = {"username": "owner", "password": "the password of owner"}

    assert people.stranger.post(login, credentials | {"password": "wrong"}).status_code == 200
    assert people.stranger.post(login, credentials)["Location"] == permalink


def test_a_cookie_alone_changes_nothing(people, replay):
    del people.owner.defaults["HTTP_ORIGIN"]
    route = f"/api/replays/{replay.id}"

    assert people.owner.delete(route).status_code == 403
    assert people.owner.delete(route, headers={"Origin": "https://other.example"}).status_code == 403
    assert Replay.objects.exists()


def test_a_token_acts_as_its_owner_until_it_is_revoked(people, replay):
    secret = people.owner.post("/account", {"name": "pipeline"}).context["secret"]
    script = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})
    revoke = f"/account/tokens/{people.owner.user.tokens.get().id}/revoke"

    assert script.patch(f"/api/replays/{replay.id}", {"name": "New"}, "application/json").json()["name"] == "New"
    assert script.post("/account", {"name": "another"}).status_code == 403
    assert secret.encode() not in people.owner.get("/account").content
    assert people.colleague.post(revoke).status_code == 404
    people.owner.post(revoke)
    assert script.get(f"/api/replays/{replay.id}").status_code == 401


def test_a_locked_user_loses_both_session_and_tokens(people):
    script = Client(headers={"Authorization": f"Bearer {new_token(people.owner.user, 'test')}"})
    call_command("lockuser", "owner")

    assert script.get("/api/replays").status_code == people.owner.get("/api/replays").status_code == 401
    with pytest.raises(CommandError, match="no user 'nobody'"):
        call_command("lockuser", "nobody")


def test_a_sign_on_header_counts_only_from_a_trusted_proxy(people, replay, settings):
    settings.PROXY_USER_HEADER, settings.TRUSTED_PROXIES = "X-Forwarded-User", [ip_network("10.0.0.0/24")]

    def status(user, peer):
        return Client(headers={"X-Forwarded-User": user}, REMOTE_ADDR=peer).get(f"/r/{replay.id}").status_code

    assert status("owner", "10.0.0.7") == 200
    assert status("owner", "10.0.1.7") == status("", "10.0.0.7") == status("owner,newcomer", "10.0.0.7") == 401
    assert status("newcomer", "10.0.0.7") == 404
    assert not User.objects.get(username="newcomer").has_usable_password()
    assert people.stranger.get("/account/login").status_code == 404


def test_with_no_login_only_loopback_is_served(db):
    assert Client(REMOTE_ADDR="192.0.2.1").get("/api/replays").status_code == 403
    assert Client(REMOTE_ADDR="::1").get("/api/replays").status_code == 200


def test_deleting_a_replay_frees_its_storage_and_keeps_its_forks(people, replay):
    fork = Replay.objects.create(name="fork", owner=people.colleague.user, parent=replay)

    assert people.owner.delete(f"/api/replays/{replay.id}").status_code == 204
    assert list(Replay.objects.values_list("id", "parent")) == [(fork.id, None)]
    assert not Blob.objects.exists()


def test_probes_and_scrapes_reach_a_process_at_its_own_address(people):
    def status(path, token=""):
        return Client(headers={"Host": "10.0.0.7:8000", "Authorization": f"Bearer {token}"}).get(path).status_code

    token = new_token(people.owner.user, "Prometheus")
    assert status("/healthz") == status("/metrics", token) == 200
    assert status("/metrics") == status("/metrics", token + "x") == status("/api/replays", token) == 400


def test_a_revoked_link_says_so_and_tells_nothing_of_the_replay(people, replay):
    link = share(people, replay, link=True)["link"]
    share(people, replay, link=False)

    revoked, made_up = (people.stranger.get(url, headers={"Accept": "text/html"}) for url in (link, "/r/none?key=x"))

    assert revoked.status_code == made_up.status_code == 404
    assert revoked.context["message"] == made_up.context["message"]
    assert "its owner has turned it off" in revoked.context["message"]


def test_only_the_owner_and_holders_get_the_key_for_their_links(people, replay):
    link = share(people, replay, link=True, team=True)["link"]
    people.stranger.get(link)

    viewers = (people.owner, people.stranger, people.colleague)
    keys = [each.get(f"/r/{replay.id}/timeline/state").json()["linkKey"] for each in viewers]

    assert keys == [link.rpartition("=")[2]] * 2 + [""]


def test_a_reload_makes_no_second_token(people):
    form = {"name": "pipeline", "form": people.owner.get("/account").context["form"]}

    first, again = (people.owner.post("/account", form) for _ in range(2))
    people.owner.post("/account", form | {"form": first.context["form"]})

    assert (again.status_code, people.owner.user.tokens.count()) == (302, 2)
