from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from replay.models import Replay, Upload
from replay.work import jobs
from tests.kit.runs import busy


def upload(client, file=None):
    response = client.post("/api/replays", {"files": SimpleUploadedFile(*(file or busy()))})
    return response.status_code, response.json().get("error")


def test_uploads_are_limited_by_the_hour_and_refused_ones_count(people, settings):
    settings.UPLOADS_PER_HOUR = 1

    assert upload(people.owner, ("notes.txt", b"["))[0] == 400
    assert upload(people.owner) == (429, "You have used up your uploads: the limit is 1 an hour. Try again in 60 min.")
    assert upload(people.colleague)[0] == 202
    Upload.objects.update(at=timezone.now() - timedelta(minutes=61))
    assert upload(people.owner)[0] == 202


def test_a_user_runs_only_so_many_replays_at_a_time(people, settings):
    settings.CONCURRENT_RUNS = 1
    upload(people.owner)

    status, error = upload(people.owner)
    assert status == 429
    assert "at a time" in error
    jobs.drain()
    assert upload(people.owner)[0] == 202


def test_a_full_account_fails_its_run_and_refuses_uploads_until_something_is_deleted(people, settings):
    settings.STORAGE_MB = 1
    upload(people.owner)
    hoard = Replay.objects.create(name="hoard", owner=people.owner.user, status="done", size=1_000_000)
    jobs.drain()

    refusal = "Your replays would take more than your 1 MB. Delete some first."
    assert Replay.objects.get(status="failed").error == refusal
    assert upload(people.owner) == (429, refusal)
    hoard.delete()
    assert upload(people.owner)[0] == 202


def test_reading_that_takes_too_much_memory_is_refused(db, client, settings):
    settings.READ_MEMORY_MB = 30

    status, error = upload(client, busy(30_000))
    assert status == 400
    assert "more than 30 MB of memory" in error
    assert not Replay.objects.exists()
