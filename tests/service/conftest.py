from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.test import Client

ORIGIN = "http://testserver"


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
