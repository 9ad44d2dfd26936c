"""One log, as log stores export it and as older releases of Kueue wrote it."""

import csv
import io
import json
import re

import pytest

from scheduler_core.intake.logs import lines, reshaping
from scheduler_core.intake.logs.controller import useful_lines
from tests.kit.logs import RANKER, Log, at_default_verbosity, play, sample
from tests.kit.reading import read_files, refusal

CLASSIC = sample("classic-reclaim", "kueue")
CONSOLE = sample("flavors-and-misconfig", "kueue")
NO_CANDIDATES = "Workload requires preemption, but there are no candidate workloads allowed for preemption"
POD = "kueue-controller-manager-7d9c8b7f5d-x2k4q"


def each_line(rewrite):
    return lambda log: "\n".join(rewrite(n, line) for n, line in enumerate(log))


def table(log):
    text = io.StringIO()
    csv.writer(text).writerows([("timestamp", "@logStreamName", "message"), *((n, POD, s) for n, s in enumerate(log))])
    return text.getvalue()


def loki(log):
    stream = {"stream": {"pod": POD}, "values": [[str(n), line] for n, line in enumerate(log)]}
    return json.dumps({"status": "success", "data": {"result": [stream]}})


def cloud_entry(line):
    return {"jsonPayload": dict(sorted(json.loads(line).items())), "resource": {"labels": {"pod_name": POD}}}


OF_ANY_LINE = {
    "docker": each_line(lambda n, line: json.dumps({"log": f"{line}\n", "stream": "stderr"})),
    "fluent bit": each_line(lambda n, line: json.dumps({"log": line, "kubernetes": {"pod_name": POD}})),
    "a wrapper in a wrapper": each_line(lambda n, line: json.dumps({"message": json.dumps({"log": line})})),
    "text before a wrapper": each_line(lambda n, line: f"[pod/{POD}] {n} " + json.dumps({"log": line})),
    "logcli": each_line(lambda n, line: f'2026-01-01T00:00:{n % 60:02}Z {{app="kueue"}} {line}'),
    "grafana's text": each_line(lambda n, line: f"{n}\t2026-01-01T00:00:00.{n}Z\t{line}"),
    "stern": each_line(lambda n, line: f"{POD} manager 01-01 00:00:{n % 60:02} {line}"),
    "grafana": lambda log: json.dumps([{"line": line, "fields": {"pod": POD}} for line in log]),
    "cloudwatch": lambda log: json.dumps({"events": [{"message": line} for line in log]}, indent=4),
    "loki": loki,
    "csv": table,
}
OF_JSON_LINES = {
    "jq": each_line(lambda n, line: json.dumps(json.loads(line), indent=2)),
    "a sink": each_line(lambda n, line: json.dumps(cloud_entry(line))),
    "stern's extjson": each_line(lambda n, line: f'{{"pod": "{POD}", "message": {line}}}'),
    "as text and parsed": each_line(lambda n, line: json.dumps({"log": line, "parsed": json.loads(line)})),
    "gcloud": lambda log: json.dumps([*map(cloud_entry, log)], indent=2),
}


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize(
    ("log", "form"),
    [
        *(pytest.param(CLASSIC, form, id=name) for name, form in (OF_ANY_LINE | OF_JSON_LINES).items()),
        *(pytest.param(CONSOLE, form, id=f"console in {name}") for name, form in OF_ANY_LINE.items()),
    ],
)
def test_an_exported_log_gives_the_same_history(log, form, order, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(reshaping, "_LOOKAHEAD", 30_000)
    plain = [line for line in log.decode().splitlines() if line.startswith(("{", "20"))][:700]

    history = read_files(form(plain[::order])).history

    assert history == read_files("\n".join(plain)).history
    assert history.cycles


def test_a_wrapper_keeps_replicas_apart():
    leader = Log().create("a").admit("a").create("b").head("b").requeue("NoFit")
    follower = Log(at=0.001).create("a").status("a", "admitted", "pending").create("b")
    entries = [{"pod": pod, "log": line} for pod, log in (("a", leader), ("b", follower)) for line in log.lines]
    entries.sort(key=lambda entry: json.loads(entry["log"])["ts"])

    assert play(json.dumps(entries)).frames == play(bytes(leader)).frames


def test_a_line_that_docker_cut_into_pieces_is_whole_again():
    [line] = Log().line("Workload create event", workload="team/a", status="pending", other="x" * 40_000).lines
    pieces = [json.dumps({"log": line[start : start + 16384]}) for start in range(0, len(line), 16384)]

    assert play("\n".join(pieces)).final.waiting == ["team/a"]


def test_a_dump_that_quotes_a_log_is_no_log():
    namespace = {"kind": "Namespace", "metadata": {"name": "a", "annotations": {"a": Log().create("a").lines[0]}}}

    assert [item.key for item in read_files(json.dumps(namespace)).objects] == ["a"]


def test_a_console_log_with_spaces_for_tabs_gives_the_same_history():
    assert read_files(CONSOLE.expandtabs()).history == read_files(CONSOLE).history


def test_a_log_that_is_too_long_to_turn_round_is_refused(monkeypatch):
    monkeypatch.setattr(lines, "MAX_REVERSED_LINES", 100)

    assert "Export it oldest first" in refusal(b"\n".join(reversed(CLASSIC.splitlines())))


@pytest.mark.parametrize("name", ["classic-reclaim", "flavors-and-misconfig", "fair-sharing-small", "topology"])
def test_the_lines_that_a_capture_keeps_give_the_same_history(name):
    log = sample(name, "kueue")

    assert read_files(b"".join(useful_lines(io.BytesIO(log)))).history == read_files(log).history


def as_written_by(minor, log, dump):
    """What that release logs in place of each line, by its scheduler.go and preemption.go."""
    uids = {item["metadata"]["name"]: item["metadata"].get("uid") for item in json.loads(dump)["items"]}
    records = [json.loads(line) for line in log.splitlines() if line.startswith(b"{")]
    unfit = {(r["schedulingCycle"], r["workload"]["name"]) for r in records if r.get("requeueReason") == "NoFit"}
    for record in records:
        message = record["msg"]
        if message == "Event occurred":
            if record["reason"] == "PreemptedWorkload" and minor < 17:
                continue
            subject = record["object"] | {"kind": record.pop("kind"), "uid": uids.get(record["object"]["name"], "u")}
            record |= {"msg": record.pop("note"), "object": subject}
        elif message == "Obtained heads" and minor < 17:
            continue
        elif message == "Attempting to schedule workload" and minor < 17:
            if minor < 11 or (record["schedulingCycle"], record["workload"]["name"]) in unfit:
                continue
        elif record.get("requeueReason") in ("NoFit", "PreemptionNoCandidates"):
            if record["requeueReason"] == "PreemptionNoCandidates":
                yield record | {"msg": NO_CANDIDATES}
            record["requeueReason"] = ""
        if minor < 11 and "schedulingCycle" in record:
            record["attemptCount"] = record.pop("schedulingCycle")
        yield record


def as_console(record):
    columns = [record.pop(key) for key in ("ts", "level", "logger", "caller", "msg") if key in record]
    return "\t".join([*columns, json.dumps(record)])


@pytest.mark.parametrize("encode", [json.dumps, as_console])
@pytest.mark.parametrize("minor", [9, 13, 17])
@pytest.mark.parametrize("name", ["classic-reclaim", "fair-sharing-small"])
def test_an_older_releases_log_gives_the_same_preemptions(name, minor, encode):
    log, dump = at_default_verbosity(sample(name, "kueue")), sample(name, "after")
    expected = play(dump, log, full=True)

    played = play(dump, "\n".join(map(encode, as_written_by(minor, log, dump))), full=True)

    def outcomes(each):
        return {(n, e.workload, e.outcome) for n, cycle in each.cycles.items() for e in cycle.entries}

    def preemptions(each):
        return sorted((victim, by, why) for _, victim, phase, by, why in each.decisions if phase == "evicting")

    assert preemptions(played) == preemptions(expected)
    assert played.evictions == expected.evictions != {}
    assert outcomes(played) == outcomes(expected)
    assert played.agreement["reproduced"] == expected.agreement["reproduced"]


def test_an_older_releases_loop_is_found():
    log = at_default_verbosity(sample("fair-sharing-loop", "kueue"))

    played = play("\n".join(map(json.dumps, as_written_by(13, log, sample("fair-sharing-loop", "after")))))

    assert played.evictions == {RANKER: 54}
    assert [each.kind for each in played.findings] == ["preemption-loop"]


def test_v1beta1_topology_assignments_are_read():
    domains = {"levels": ["rack"], "domains": [{"values": ["r2"], "count": 1}, {"values": ["r1"], "count": 2}]}
    log = bytes(Log().create("a").admit("a")).decode()
    log = re.sub('"resourceUsage"', f'"topologyAssignment": {json.dumps(domains)}, "resourceUsage"', log)

    [grant] = read_files(log).history.heads[0].pod_sets

    assert [(each.values, each.count) for each in grant.topology] == [(("r1",), 2), (("r2",), 1)]
