import os
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.test import Client

from tests.kit.clusters import KubeCluster
from tests.kit.servers import Up
from tests.kit.stacks import IMPATIENT, Team

# Playwright leaves an event loop running in the main thread, which Django takes for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real `cyclescope up` for the whole session."""
    with Up(tmp_path_factory.mktemp("data")) as up:
        yield up


@pytest.fixture(scope="session")
def team():
    """The production stack, with login. Tests that use it are marked `chaos`."""
    with Team(**IMPATIENT) as stack:
        yield stack


@pytest.fixture(scope="session")
def kube(tmp_path_factory):
    """A real kube-apiserver. Tests that use it are marked `cluster`."""
    with KubeCluster(tmp_path_factory.mktemp("kube")) as cluster:
        yield cluster


@pytest.fixture
def stored(db):
    """Store a cluster and run it in this process: `replay = stored(cluster)`."""
    from replay.work import jobs, replays

    def create(cluster, owner=None, name="test"):
        replay = replays.create(cluster, name, owner)
        jobs.drain()
        replay.refresh_from_db()
        assert replay.status == "done", replay.error
        return replay

    return create


@pytest.fixture
def people(db, settings):
    """Login turned on, with a browser for each of the cast."""
    origin = "http://testserver"
    settings.ACCOUNTS, settings.ORIGIN = True, origin

    def browser(username=None):
        client = Client(enforce_csrf_checks=True, headers={"Origin": origin})
        client.user = username and User.objects.create_user(username, password=f"the password of {username}")
        if username:
            client.force_login(client.user)
        return client

    return SimpleNamespace(owner=browser("owner"), colleague=browser("colleague"), stranger=browser())
