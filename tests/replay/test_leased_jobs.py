from datetime import timedelta

import django.db
import pytest
from django.utils import timezone

from replay.models import Job, Replay
from replay.work import jobs, leases, replays, sweeper, tasks
from scheduler_core.cluster import Cluster


@jobs.kind("square")
def square(job):
    if job.params["n"] < 0:
        raise jobs.Failure("No negative numbers.")
    return job.params["n"] ** 2


@jobs.kind("squares")
def squares(job):
    return job.gather(square, [{"n": n} for n in job.params["numbers"]])


@jobs.kind("broken")
def broken(job):
    raise KeyError("gpu")


@pytest.fixture
def replay(db):
    return Replay.objects.create(name="test", status="done")


def let_time_pass():
    Job.objects.update(due=timezone.now() - timedelta(seconds=1))


def test_a_job_is_claimed_once_however_often_its_task_is_delivered(replay):
    job = jobs.submit(replay, square, {"n": 3})

    assert leases.claim() == leases.Lease(job.id, 1)
    assert leases.claim() is None


def test_the_same_job_is_not_queued_twice(replay):
    first = jobs.submit(replay, square, {"n": 3, "m": 1})
    jobs.drain()
    second = jobs.submit(replay, square, {"m": 1, "n": 3})

    assert (second.id, second.status, jobs.result(second)) == (first.id, "done", b"9")


def test_a_worker_that_wakes_after_losing_its_lease_writes_nothing(replay):
    job = jobs.submit(replay, square, {"n": 3})
    stalled = leases.claim()
    let_time_pass()
    sweeper.sweep()
    leases.claim()

    with pytest.raises(leases.LeaseLost), stalled.held():
        pass
    stalled.fail("too late")
    job.refresh_from_db()
    assert (job.status, job.epoch) == ("running", 2)


def test_the_sweeper_leaves_a_live_lease_alone(replay):
    jobs.submit(replay, square, {"n": 3})
    lease = leases.claim()
    sweeper.sweep()

    assert lease.renew()


def test_a_replay_that_keeps_killing_its_worker_fails_after_its_tries(db):
    replay = replays.create(Cluster(), "poison", None)
    tries = 0
    while leases.claim():
        tries += 1
        let_time_pass()
        sweeper.sweep()
        let_time_pass()

    replay.refresh_from_db()
    assert (tries, replay.status, replay.error) == (4, "failed", "Gave up after 4 tries: its worker stopped answering.")


def test_gather_gives_results_in_order_with_none_for_a_failure(replay):
    job = jobs.submit(replay, squares, {"numbers": [3, -1, 2, 3]})
    jobs.drain()

    job.refresh_from_db()
    assert jobs.result(job) == b"[9,null,4,9]"
    assert job.children.get(status="failed").error == "No negative numbers."


def test_cancelling_a_job_cancels_its_children_and_it_can_be_asked_for_again(replay):
    job = jobs.submit(replay, squares, {"numbers": [1, 2]})
    jobs.execute(leases.claim())
    jobs.cancel(job)
    assert list(Job.objects.values_list("status", flat=True)) == ["cancelled"] * 3

    jobs.submit(replay, squares, {"numbers": [1, 2]})
    jobs.drain()
    assert jobs.result(jobs.find(replay, squares, {"numbers": [1, 2]})) == b"[1,4]"


def test_a_bug_in_a_side_job_fails_that_job_and_not_the_replay(replay):
    job = jobs.submit(replay, broken)
    jobs.drain()

    job.refresh_from_db()
    replay.refresh_from_db()
    assert (job.status, replay.status) == ("failed", "done")
    assert "KeyError" in job.error


def test_a_new_replay_goes_ahead_of_side_jobs_and_long_ones(replay):
    long = replays.create(Cluster(), "long", None).jobs.get()
    Job.objects.update(long=True)
    side = jobs.submit(replay, square, {"n": 1})
    new = replays.create(Cluster(), "new", None).jobs.get()

    assert [leases.claim().job_id for _ in range(3)] == [new.id, side.id, long.id]


def test_a_job_that_brings_its_worker_down_does_not_use_up_its_neighbours_tries(replay):
    culprit, neighbour = (jobs.submit(replay, square, {"n": n}) for n in (1, 2))
    while leases.ready().exists():
        places = [tasks.JobAttempt(), tasks.JobAttempt()]
        running = {lease.job_id: lease for place in places if (lease := place.claim())}
        if culprit.id not in running:
            jobs.execute(running[neighbour.id])
        for place in places:
            place.free_places()
        let_time_pass()
        sweeper.sweep()
        let_time_pass()

    assert dict(Job.objects.values_list("id", "status")) == {culprit.id: "failed", neighbour.id: "done"}


@pytest.mark.parametrize(("days", "left"), [(0, {"old", "new", "running"}), (30, {"new", "running"})])
def test_old_replays_are_deleted_only_if_retention_is_on(db, settings, days, left):
    settings.RETENTION_DAYS = days
    for name, status, age in [("old", "done", 31), ("new", "done", 29), ("running", "running", 31)]:
        replay = Replay.objects.create(name=name, status=status)
        Replay.objects.filter(id=replay.id).update(created=timezone.now() - timedelta(age))
    sweeper.tidy()

    assert set(Replay.objects.values_list("name", flat=True)) == left


@jobs.kind("outage")
def outage(job):
    raise getattr(django.db, job.params["error"])("could not extend file: Disk quota exceeded")


@pytest.mark.parametrize("error", ["OperationalError", "InterfaceError", "InternalError"])
def test_a_database_that_cannot_write_leaves_the_job_to_be_tried_again(replay, error):
    job = jobs.submit(replay, outage, {"error": error})
    with pytest.raises(django.db.Error):
        jobs.drain()

    job.refresh_from_db()
    assert (job.status, job.error) == ("running", "")
