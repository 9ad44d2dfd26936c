import os
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.test import Client

from tests.service.stacks import Missing, Team

ORIGIN = "http://testserver"
# Short enough to wait for. One test keeps the defaults.
IMPATIENT = {"CYCLESCOPE_LEASE_SECONDS": 3}


def missing(reason):
    """Skip on a developer's machine. In CI a skipped test would pass unnoticed."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def team():
    try:
        stack = Team(**IMPATIENT)
    except Missing as error:
        missing(str(error))
    with stack:
        yield stack


@pytest.fixture
def people(db, settings):
    """Login turned on, with a browser for each of the cast."""
    settings.ACCOUNTS, settings.ORIGIN = True, ORIGIN

    def browser(username=None):
        client = Client(enforce_csrf_checks=True, headers={"Origin": ORIGIN})
        client.user = username and User.objects.create_user(username, password=f"the password of {username}")
        if username:
            client.force_login(client.user)
        return client

    return SimpleNamespace(owner=browser("owner"), colleague=browser("colleague"), stranger=browser())
