"""One replay's appetite is no other replay's problem."""

import signal

import pytest

from replay.work import replays
from tests.kit.reading import read_files
from tests.kit.runs import busy, endless, restless
from tests.kit.servers import FINAL, until
from tests.kit.stacks import Local, alive, family, job_processes, kill

pytestmark = [pytest.mark.chaos, pytest.mark.slow]


def test_a_replay_past_its_memory_fails_alone(tmp_path):
    with Local(tmp_path, CYCLESCOPE_RUN_MEMORY_MB=130) as stack:
        state = stack.wait(stack.upload(endless(), wait=False))

        assert (state["status"], state["error"]) == (
            "failed",
            "It needed more than 130 MB of memory (CYCLESCOPE_RUN_MEMORY_MB).",
        )
        stack.upload(busy())


def test_a_replay_past_its_time_fails_with_no_shortened_report(tmp_path):
    with Local(tmp_path, CYCLESCOPE_RUN_SECONDS=1) as stack:
        state = stack.wait(stack.upload(endless(), wait=False))

        assert (state["status"], state["hasReport"]) == ("failed", False)
        assert "CYCLESCOPE_RUN_SECONDS" in state["error"]
        until(lambda: not job_processes(stack.pids("worker")), 10)


def test_a_replay_whose_process_keeps_dying_fails_after_a_few_tries(tmp_path):
    with Local(tmp_path) as stack:
        workers = stack.pids("worker")
        replay_id = stack.upload(endless(), wait=False)
        until(lambda: kill(job_processes(workers)) or stack.state(replay_id)["status"] in FINAL)

        assert stack.state(replay_id)["error"] == "Gave up after 4 tries: its process was killed by signal 9."
        assert stack.pids("worker") == workers
        stack.upload(busy())


def test_long_replays_in_every_place_let_a_short_one_through(tmp_path):
    with Local(tmp_path, CYCLESCOPE_WORKER_PLACES=2, CYCLESCOPE_LONG_JOB_SECONDS=1) as stack:
        long = [stack.upload(endless(), wait=False) for _ in range(2)]
        until(lambda: all(stack.state(replay_id)["cycles"] for replay_id in long))
        stack.upload(busy())

        states = [stack.state(replay_id) for replay_id in long]
        assert sorted(state["status"] for state in states) == ["queued", "running"]
        running, waiting = sorted(states, key=lambda state: state["status"], reverse=True)
        stack.http.post(f"/api/replays/{running['id']}/cancel")
        until(lambda: stack.state(waiting["id"])["cycles"] > waiting["cycles"], what="the other long one to resume")


@pytest.mark.parametrize("how", ["ctrl-c", "kill -9"])
def test_stopping_up_stops_everything_and_replays_survive(tmp_path, how):
    with Local(tmp_path) as stack:
        finished = stack.upload(busy())
        report = stack.report(finished)
        running = stack.upload(restless(cycles=12_000), wait=False)
        until(lambda: stack.state(running)["cycles"])
        everything = family(stack.process.pid)
        for process in everything if how == "ctrl-c" else everything[:1]:
            process.send_signal(signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)

        until(lambda: not any(map(alive, everything)), 20, "every process to end")
        assert stack.process.wait() == (0 if how == "ctrl-c" else -9)
        stack.start()
        assert stack.report(finished) == report
        assert stack.wait(running)["status"] == "done"


def test_a_big_cluster_never_takes_a_place_that_is_kept_for_short_jobs(db, monkeypatch):
    small, big = read_files(busy()[1]), read_files(busy(60)[1])
    monkeypatch.setattr(replays, "LONG_CLUSTER_BYTES", 10_000)

    assert [replays.create(each, "a", None).jobs.get().long for each in (small, big)] == [False, True]
