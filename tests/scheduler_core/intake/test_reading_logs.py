import json
import random
import re
from datetime import datetime, timedelta

import msgspec
import pytest

from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused
from scheduler_core.intake.logs import lines
from scheduler_core.intake.redaction.redactor import redact
from scheduler_core.kueue.releases import followed
from scheduler_core.trace.frames import Fold
from tests.kit.logs import PRETRAIN, RANKER, Log, Played, at_default_verbosity, capture, play, sample
from tests.kit.reading import read_files

CLASSIC = sample("classic-reclaim", "kueue")
LOOP = sample("fair-sharing-loop", "kueue")


def prefixed(log, pod):
    return b"".join(
        b"[pod/%s/manager] 2026-12-25T05:00:00.123456789Z %s" % (pod, line) for line in log.splitlines(True)
    )


def later(log, seconds):
    def shift(match):
        return (
            (datetime.fromisoformat(match[0].decode()) + timedelta(seconds=seconds))
            .isoformat("T", "microseconds")
            .encode()
        )

    return re.sub(rb'(?<="ts":")[^Z]{19}(\.\d+)?', shift, log)


def test_the_loops_log_alone_gives_54_evictions_and_the_loop():
    played = Played(capture("fair-sharing-loop", "kueue"))

    assert LOOP.count(b'"msg":"Preempted"') == 66
    assert played.evictions == {RANKER: 54}
    [loop] = played.findings
    assert (loop.kind, loop.source, loop.cycle, loop.workloads) == (
        "preemption-loop",
        "recorded",
        12,
        [PRETRAIN, RANKER],
    )
    assert played.agreement is None


def test_a_cycle_at_default_verbosity_has_its_number_order_victims_and_messages():
    cycle = play(CLASSIC).cycles[1]

    assert cycle.logged_as == 1
    assert [(entry.cluster_queue, entry.outcome, entry.order) for entry in cycle.entries] == [
        ("ranking-prod", "preempting", 1),
        ("research", "skipped", 3),
        ("sandbox", "no-fit", None),
        ("vision", "preempting", 2),
    ]
    assert cycle.entries[3].targets == {"vision/job-seg-train-e1521": "InClusterQueue"}
    assert cycle.entries[0].message.endswith("Pending the preemption of 4 workload(s)")


@pytest.mark.parametrize("name", ["fair-sharing-loop", "fair-sharing-tree", "flavors-and-misconfig", "failover-race"])
def test_default_verbosity_gives_the_same_decisions_in_the_same_cycles(name):
    log = sample(name, "kueue")

    assert play(at_default_verbosity(log)).decisions == play(log).decisions != []


def test_the_console_format_gives_flavors_counts_and_admission_checks():
    played = Played(capture("flavors-and-misconfig", "kueue"))
    grants = {entry.workload: entry.pod_sets for cycle in played.cycles.values() for entry in cycle.entries}

    assert [(each.name, each.flavors["cpu"]) for each in grants["training/mpi-allreduce"]] == [
        ("launcher", "on-demand"),
        ("worker", "spot"),
    ]
    assert grants["analytics/job-elastic-backfill-29578"][0].count == 7
    assert played.story("training/job-awaiting-budget-b3e5d")[-1] == ("reserved", "")
    assert played.cycles[1].shares is None


def test_idle_cycles_fold_unless_all_are_asked_for():
    folded, full = play(CLASSIC), play(CLASSIC, full=True)
    items = folded.section["cycles"]

    spans = [range(each.cycle, (each.through if isinstance(each, Fold) else each.cycle) + 1) for each in items]
    assert [number for span in spans for number in span] == list(full.cycles) == list(range(1, 119))
    assert len(items) < 40
    assert all(
        full.cycles[n].entries == full.cycles[each.cycle - 1].entries
        for each, span in zip(items, spans, strict=True)
        if isinstance(each, Fold)
        for n in span
    )


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda log: prefixed(log, b"kueue-1"),
        lambda log: log.replace(b"\n", b"\r\n"),
        lambda log: log + log,
        lambda log: b"".join(b"2026-12-25T05:00:00.1Z stderr F " + line for line in log.splitlines(True)),
    ],
    ids=["kubectl prefixes", "CRLF", "given twice", "a node's own log file"],
)
@pytest.mark.parametrize("name", ["classic-reclaim", "flavors-and-misconfig"])
def test_the_way_a_log_was_saved_changes_nothing(name, rewrite):
    log = sample(name, "kueue")

    assert play(rewrite(log)).frames == play(log).frames


def test_lines_that_straddle_blocks_are_read(monkeypatch):
    whole = read_files(CLASSIC).history
    monkeypatch.setattr(lines, "BLOCK_BYTES", 311)

    assert read_files(CLASSIC).history == whole


def test_overlapping_files_in_any_order_make_one_record():
    third = len(LOOP) // 3

    assert play(LOOP[third:], LOOP[: 2 * third]).decisions == play(LOOP).decisions


@pytest.mark.parametrize("mix", ["one after the other", "interleaved", "with prefixes"])
def test_a_followers_copy_of_each_change_is_not_counted(mix):
    changes = b"".join(line for line in LOOP.splitlines(True) if b'"msg":"Workload update event"' in line)
    follower = later(changes.replace(b'"leader"', b'"follower"'), 0.3)
    if mix == "interleaved":
        log = b"".join(
            sorted((LOOP + follower).splitlines(True), key=lambda line: datetime.fromisoformat(json.loads(line)["ts"]))
        )
    else:
        log = follower + LOOP if mix == "one after the other" else prefixed(follower, b"b") + prefixed(LOOP, b"a")

    assert play(log).evictions == {RANKER: 54}


def test_after_a_restart_the_numbers_go_on_and_kueues_own_are_kept():
    first = Log().create("a").admit("a").create("b").head("b").requeue("NoFit")
    second = Log(at=60).status("a", "finished", "admitted").admit("b")

    played = play(bytes(second), bytes(first))

    assert [(number, cycle.logged_as) for number, cycle in played.cycles.items()] == [(1, 1), (2, 2), (3, 1)]
    assert (played.final.running, played.final.finished) == (["team/b"], ["team/a"])
    assert "start again once" in played.assumptions


def test_a_log_cut_off_at_both_ends_keeps_its_real_numbers_and_knows_who_was_running():
    piece = LOOP[len(LOOP) // 2 : len(LOOP) // 2 + 400_000]
    cluster = read_files(piece)
    played = Played(cluster)

    numbers = [int(number) for number in re.findall(rb'"schedulingCycle":(\d+),', piece)]
    assert min(played.cycles) in (numbers[0], numbers[0] + 1)
    assert played.story(PRETRAIN)[0] == ("waiting", "Initial")
    assert played.evictions[RANKER] - piece.count(b'"prevStatus":"admitted"') in (0, 1)


def test_a_line_that_is_cut_off_is_reported():
    cluster = read_files(bytes(Log().create("a").admit("a"))[:-10])

    assert "In file1, 1 line was cut off or could not be read, and left out." in map(str, cluster.reading.assumptions)


def test_evictions_that_are_no_preemptions_have_their_reasons():
    log = Log().create("slow").create("off").admit("slow").admit("off").wait(10)
    log.event("slow", "EvictedDueToPodsReadyTimeout", "Exceeded the PodsReady timeout").status(
        "slow", "pending", "admitted"
    )
    log.status("off", "admitted", message="Workload will not be queued because the workload is not active")
    log.event("off", "EvictedDueToDeactivated", "The workload is deactivated").status("off", "pending", "admitted")

    played = play(bytes(log))

    assert played.story("team/slow")[2:] == [("evicting", "PodsReadyTimeout"), ("waiting", "Requeued")]
    assert played.story("team/off")[2:] == [("evicting", "Deactivated"), ("waiting", "Deactivated")]
    assert played.evictions == {"team/off": 1, "team/slow": 1}


def test_an_admission_whose_write_fails_is_no_eviction():
    log = Log().create("a").head("a")
    log.line("Workload assumed in the cache", schedulingCycle=1, workload="team/a").requeue("FailedAfterNomination")

    played = play(bytes(log))

    assert (played.final.waiting, played.evictions) == (["team/a"], {})


def test_a_head_that_was_deleted_in_flight_stays_deleted_and_its_name_can_be_used_again():
    log = Log().create("a").status("a", "pending", message="Workload delete event").head("a").requeue("NoFit")
    assert play(bytes(log)).final.waiting == []
    assert play(bytes(log.create("a").admit("a"))).final.running == ["team/a"]


def test_the_configuration_and_gates_come_from_the_log_when_the_dump_has_none():
    items = [item for item in json.loads(sample("fair-sharing-loop", "after"))["items"] if item["kind"] != "ConfigMap"]

    configuration = read_files(json.dumps({"kind": "List", "items": items}).encode(), LOOP).configuration

    assert configuration.fair_sharing is not None
    assert configuration.feature_gates["VisibilityOnDemand"] is False


def test_a_log_with_no_scheduling_in_it_is_refused_with_the_command_to_run():
    with pytest.raises(Refused, match=r"(?s)file1 shows no scheduling cycle.*kubectl logs"):
        read_files(bytes(Log().line("Starting manager")))


def test_a_log_tells_its_release():
    cluster = read_files(bytes(Log().line("Initializing", gitVersion="v0.15.3").create("a")))

    assert followed(cluster).release.name == "v0.15.3"


def test_nothing_but_the_fields_we_use_is_stored():
    log = Log().line("K8S Client", token="hunter2").create("a")
    log.line("Workload update event", workload="team/a", status="admitted", prevStatus="pending", env="hunter2")
    log.line("Event occurred", object="team/pod", kind="Pod", reason="Pending", note="hunter2")
    cluster = read_files(bytes(log))

    stored = msgspec.json.encode(cluster)

    assert b"hunter2" not in stored
    assert msgspec.json.decode(stored, type=Cluster) == cluster


def test_redaction_hides_the_names_and_keeps_the_agreement():
    hidden = redact(capture("fair-sharing-loop", "after", "kueue", "events", "watch"))
    played = Played(hidden)

    assert not re.search(rb"ranker|pretrain|research|h100", msgspec.json.encode(hidden))
    assert (played.agreement["compared"], played.agreement["reproduced"]) == (116, 116)
    assert played.findings[0].facts.cause == "fill-back"


@pytest.mark.parametrize("seed", range(12))
def test_a_mangled_log_still_gives_a_sound_timeline(seed):
    chance, name = random.Random(seed), ["classic-reclaim", "topology", "fair-sharing-small"][seed % 3]
    mangled = []
    for line in sample(name, "kueue").splitlines(True):
        place, fate = chance.randrange(len(line)), chance.random()
        if fate < 0.05:
            line = (
                line[:place]
                + chance.choice([b"9", b'"', b"\xff", b"-", b"{", b"99999999999999999999"])
                + line[place + 1 :]
            )
        mangled += [line] * (0 if fate > 0.9 else 2 if fate > 0.87 else 1)
    cluster = read_files(sample(name, "after"), b"".join(mangled))

    played = Played(msgspec.json.decode(msgspec.json.encode(cluster), type=Cluster), detail=True)

    times, numbers = [frame.at for frame in played.frames], [each.cycle for each in played.section["cycles"]]
    assert times == sorted(times)
    assert numbers == sorted(set(numbers)) != []
    assert all(used >= 0 for frame in played.frames for balance in frame.balances for used in balance.used)
