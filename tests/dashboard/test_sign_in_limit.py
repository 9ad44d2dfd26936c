from datetime import timedelta

from axes.models import AccessAttempt
from django.core.management import call_command
from django.db.models import F
from django.test import Client


def sign_in(name="owner", password="wrong", **request):
    form = {"username": name, "password": password.replace("right", f"the password of {name}"), "next": "/r/a?key=k3y"}
    return Client().post("/account/login", form, **request)


def guess(times):
    return [sign_in(REMOTE_ADDR=f"192.0.2.{n}", headers={"User-Agent": str(n)}).status_code for n in range(times)]


def test_five_wrong_passwords_from_anywhere_lock_that_name_for_a_while(people):
    assert guess(6) == [200] * 4 + [429] * 2

    refused = sign_in(password="right", headers={"Accept": "text/html"})
    assert (refused.status_code, refused["Retry-After"]) == (429, "900")
    assert b"Try again in 15 minutes" in refused.content
    assert sign_in("colleague", "right").status_code == 302
    assert people.owner.get("/api/replays").status_code == 200

    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert sign_in(password="right").status_code == 302


def test_signing_in_or_an_administrator_clears_the_count(people):
    guess(4)
    assert sign_in(password="right").status_code == 302
    assert guess(5) == [200] * 4 + [429]
    call_command("axes_reset_username", "owner")
    assert sign_in(password="right").status_code == 302


def test_a_failed_attempt_stores_neither_its_password_nor_a_links_key(people):
    sign_in(password="hunter2")
    stored = str(AccessAttempt.objects.values().get())

    assert "hunter2" not in stored
    assert "k3y" not in stored
