"""Faults in the middle of a run, with real processes. The run must end as if nothing had happened."""

import json
import signal
import time
from contextlib import suppress

import pytest
import redis
from websockets.exceptions import WebSocketException

from tests.kit.runs import busy, restless
from tests.kit.servers import FINAL, until
from tests.kit.stacks import IMPATIENT, Local, Team, job_processes

pytestmark = pytest.mark.chaos

LONG = restless(cycles=12_000)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Local(tmp_path_factory.mktemp("chaos"), **IMPATIENT) as stack:
        yield stack


@pytest.fixture(params=["local", "team"])
def stack(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def undisturbed(local):
    return local.report(local.upload(LONG))


class Victim:
    """A run that has stored some of its cycles, and a viewer who reconnects like the page does."""

    def __init__(self, stack):
        self.stack, self.seen, self.status = stack, [], None
        self.id = stack.site.upload(LONG, wait=False)
        self.follow(until_cycle=2)
        assert not stack.site.state(self.id)["hasReport"], "the run is too short to be disturbed"

    def follow(self, until_cycle=float("inf"), seconds=120):
        deadline = time.monotonic() + seconds
        while self.status not in FINAL and len(self.seen) < until_cycle:
            assert time.monotonic() < deadline, f"stuck at cycle {len(self.seen)}"
            cursor = self.seen[-1] if self.seen else 0
            with suppress(OSError, WebSocketException), self.stack.site.socket(self.id, f"after={cursor}") as socket:
                while len(self.seen) < until_cycle:
                    message = json.loads(socket.recv(timeout=5))
                    self.seen += [summary["cycle"] for summary in message.get("cycles", [])]
                    self.status = message.get("status", self.status)

    def assert_unharmed(self, undisturbed):
        self.follow()
        assert self.status == "done", self.stack.site.state(self.id)
        assert self.seen == [cycle["cycle"] for cycle in undisturbed["cycles"]]
        assert self.stack.site.report(self.id) == undisturbed


@pytest.mark.parametrize("service", ["worker", "web"])
def test_kill_9_of_one_kind_of_process(stack, undisturbed, service):
    victim = Victim(stack)
    stack.crash(service)

    victim.assert_unharmed(undisturbed)


def test_kill_9_of_everything(stack, undisturbed):
    victim = Victim(stack)
    stack.crash_everything()

    victim.assert_unharmed(undisturbed)


def test_a_full_disk(stack, undisturbed):
    victim = Victim(stack)
    stack.fill_disk()
    try:
        refused = stack.site.http.post("/api/replays", files={"files": busy()})
        until(lambda: not job_processes(stack.pids("worker")), what="the run to hit the full disk")
    finally:
        stack.free_disk()

    assert refused.status_code in (503, 507)
    assert "error" in refused.json()
    victim.assert_unharmed(undisturbed)


def test_redis_restarted_empty(team, undisturbed):
    victim = Victim(team)
    team.stop("redis")
    uploaded_meanwhile = team.site.upload(busy(), wait=False)
    team.start("redis")

    victim.assert_unharmed(undisturbed)
    assert team.site.wait(uploaded_meanwhile, seconds=30)["status"] == "done"


def test_postgresql_restarted(team, undisturbed):
    victim = Victim(team)
    team.stop("postgres", how=signal.SIGINT)
    team.start("postgres")

    victim.assert_unharmed(undisturbed)
    until(lambda: all(site.http.get("/healthz").is_success for site in team.sites), 30)


def test_tasks_delivered_twice(team, undisturbed):
    broker = redis.Redis.from_url(team.variables["REDIS_URL"])
    team.stop(*team.names("worker"))
    queued = team.site.upload(busy(), wait=False)
    task = until(lambda: broker.lindex("celery", 0))
    broker.lpush("celery", task, task)
    team.start(*team.names("worker"))
    victim = Victim(team)
    broker.lpush("celery", *[task] * 8)

    victim.assert_unharmed(undisturbed)
    assert team.site.wait(queued)["status"] == "done"
    # A worker that is stopped with a message in hand has kombu print a plain line about it.
    logged = (line for name in team.names("worker") for line in team.log(name).splitlines())
    lines = [json.loads(line) for line in logged if not line.startswith("Restoring")]
    starts = [line["replay"] for line in lines if line["message"] == "job running"]
    assert (starts.count(queued), starts.count(victim.id)) == (1, 1)


def test_a_worker_that_froze_and_wakes_up_again_does_no_harm(team, undisturbed):
    victim = Victim(team)
    (worker,) = [pid for pid in team.pids("worker") if job_processes([pid])]
    (job,) = job_processes([worker])
    frozen = [job, job.parent().parent()]
    for process in frozen:
        process.suspend()
    try:
        victim.follow(until_cycle=team.site.state(victim.id)["cycles"] + 1)
    finally:
        for process in frozen:
            process.resume()

    victim.assert_unharmed(undisturbed)


def test_a_reader_that_stalls_loses_nothing_and_holds_up_nobody(stack, undisturbed):
    victim = Victim(stack)
    with stack.site.socket(victim.id, max_queue=1, compression=None, ping_interval=None) as stalled:
        victim.assert_unharmed(undisturbed)
        seen = [summary["cycle"] for message in stalled for summary in json.loads(message).get("cycles", [])]

    assert seen == victim.seen


def test_with_the_default_lease_work_resumes_within_30_seconds(tmp_path, undisturbed):
    with Local(tmp_path) as stack:
        victim = Victim(stack)
        stack.crash("worker")
        victim.follow(until_cycle=stack.state(victim.id)["cycles"] + 1, seconds=30)

        victim.assert_unharmed(undisturbed)


def test_postgresql_that_cannot_grow_a_table_is_an_outage_and_no_bug():
    # A stack of its own: only an empty table is sure to have to grow before PostgreSQL writes its log.
    with Team(webs=1, workers=0) as stack:
        stack.fill_disk()
        refused = stack.site.http.post("/api/replays", files={"files": busy()})

    assert refused.status_code == 503
    assert "disk is full" in refused.json()["error"]
