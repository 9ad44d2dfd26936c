import os

import pytest

from tests.servers import Up
from tests.service.stacks import IMPATIENT, Team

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


@pytest.fixture
def stored(db):
    """Store a cluster and run it in this process: `replay = stored(cluster)`."""
    from replay import jobs, store

    def create(cluster, owner=None, name="test"):
        replay = store.create(cluster, name, owner)
        jobs.drain()
        replay.refresh_from_db()
        assert replay.status == "done", replay.error
        return replay

    return create
