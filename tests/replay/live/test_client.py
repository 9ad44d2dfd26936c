"""The client against a real kube-apiserver."""

import json
import os
import sys
from contextlib import closing
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
import yaml
from kubernetes.config import incluster_config

from replay.live import client
from replay.live.client import CONFIG_MAPS, ApiError, ApiServer
from scheduler_core.intake import Refused
from tests.kit.clusters import crd
from tests.kit.reading import item

pytestmark = pytest.mark.cluster


def note(name, **data):
    return item("ConfigMap", name, "notes", api="v1", data=data)


@pytest.fixture
def server(kube):
    kube.apply(item("Namespace", "notes", api="v1"), *(note(name) for name in "abcde"))
    with closing(ApiServer(kube.kubeconfig())) as connected:
        yield connected


def may_read(server):
    with closing(server):
        try:
            return bool(next(server.pages(CONFIG_MAPS)))
        except ApiError as error:
            assert error.is_forbidden
            return False


def test_the_pages_of_a_list_show_one_moment_and_a_watch_goes_on_from_it(kube, server, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    pages = server.pages(CONFIG_MAPS, "notes")
    first = next(pages)
    kube.apply(note("f"), note("a", changed="yes"))
    kube.delete(note("f"))

    listed = [[each["metadata"]["name"] for each in page.items()] for page in (first, *pages)]
    watch = server.watch(CONFIG_MAPS, first.resource_version, 1, lambda: None, fieldSelector="metadata.namespace=notes")
    events = [each for each in watch if each.type != "BOOKMARK"]

    assert listed == [["a", "b"], ["c", "d"], ["e"]]
    changes = [(each.type, each.object["metadata"]["name"]) for each in events]
    assert changes == [("ADDED", "f"), ("MODIFIED", "a"), ("DELETED", "f")]


def test_a_watch_from_a_forgotten_version_says_so(kube, server):
    kube.apply(crd("example.com", "Note", ["v1"], False))
    [notes] = server.endpoints("example.com/v1")
    next(server.pages(notes))

    with pytest.raises(ApiError) as caught:
        list(server.watch(notes, "1", 1, lambda: None))

    assert caught.value.is_expired


def test_an_exec_plugin_gives_the_token_and_runs_again_once_it_has_expired(kube, tmp_path):
    version, token = "client.authentication.k8s.io/v1", tmp_path / "token.json"

    def issue(user):
        status = {"token": user, "expirationTimestamp": "2020-01-01T00:00:00Z"}
        token.write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))

    plugin = {"apiVersion": version, "command": sys.executable, "args": ["-c", f"print(open({str(token)!r}).read())"]}
    issue("nobody")
    server = ApiServer(kube.kubeconfig("plugin", credentials={"exec": plugin}))
    issue("admin")

    assert may_read(server)


def test_the_first_kubeconfig_names_the_context_unless_one_is_given(kube, monkeypatch, tmp_path):
    paths = [tmp_path / "absent", kube.kubeconfig("nobody", namespace="own"), kube.kubeconfig("admin")]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, paths)))

    assert (ApiServer().namespace, may_read(ApiServer())) == ("own", False)
    assert may_read(ApiServer(context="admin"))
    with pytest.raises(Refused, match=r"no context prod\. Give --context one of its own: admin, nobody"):
        ApiServer(context="prod")


def test_a_kubeconfig_may_impersonate(kube):
    assert not may_read(ApiServer(kube.kubeconfig("as", credentials={"token": "admin", "as": "nobody"})))


def test_a_server_whose_certificate_is_unknown_is_not_read(kube, tmp_path):
    config = kube.config()
    del config["clusters"][0]["cluster"]["certificate-authority"]
    (tmp_path / "config").write_text(yaml.safe_dump(config))

    with closing(ApiServer(tmp_path / "config")) as server, pytest.raises(ApiError, match="certificate verify failed"):
        server.groups()


def test_inside_a_cluster_the_service_account_is_used_and_its_token_is_read_again(kube, monkeypatch, tmp_path):
    (token := tmp_path / "token").write_text("nobody")
    (tmp_path / "namespace").write_text("own")
    host, _, port = kube.url.removeprefix("https://").partition(":")
    variables = {"KUBECONFIG": tmp_path / "absent", "KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(token))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(kube.certificate))
    monkeypatch.setattr(client, "_OWN_NAMESPACE", tmp_path / "namespace")
    server = ApiServer()
    assert (server.host, server.namespace, may_read(server)) == (kube.url, "own", False)

    later = SimpleNamespace(now=lambda: datetime.now() + timedelta(minutes=2))
    monkeypatch.setattr(incluster_config, "datetime", SimpleNamespace(datetime=later, timedelta=timedelta))
    token.unlink()
    with pytest.raises(ApiError, match="the token could not be renewed"):
        server.groups()
    token.write_text("admin")
    assert may_read(server)
