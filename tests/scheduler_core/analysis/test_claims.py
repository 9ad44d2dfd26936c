"""Every claim about a generated cluster holds in a longer replay, which is neither folded nor asked for findings."""

import gzip
import json
import random
import re
from collections import Counter

import pytest
from msgspec.structs import replace

from scheduler_core.analysis.experiments.compare.comparison import compare
from scheduler_core.analysis.experiments.edits import SetScenario
from scheduler_core.analysis.experiments.fixes.one_click import one_click
from scheduler_core.analysis.experiments.fixes.search import QUICK_BUDGET
from scheduler_core.analysis.experiments.fixes.suggest import Remedies, suggest
from scheduler_core.analysis.experiments.forking import fork
from scheduler_core.analysis.experiments.shrink.attachment import attachment_for
from scheduler_core.analysis.explain import explain
from scheduler_core.analysis.run import run
from scheduler_core.clock.step import frames
from scheduler_core.cluster import Cluster
from scheduler_core.objects.workloads import Workload, WorkloadStatus
from scheduler_core.trace.frames import Options
from tests.kit.explanations import notes, section
from tests.kit.kueue import FAIR, cohort, dump, queue, running, workload
from tests.kit.paths import SAMPLES
from tests.kit.reading import read_dump, read_files

LONG = 400  # Cycles. What still happens in the second half goes on for ever, in clusters as small as these.


class Longer:
    def __init__(self, source):
        scenario = replace(source.scenario, max_cycles=LONG, cycle_cap=None)
        self.admitted, self.tried, self.evicted, self.looping = set(), set(), Counter(), set()
        cycle = 0
        for frame in frames(replace(source, scenario=scenario), Options(full=True)):
            cycle = frame.cycle.cycle if frame.cycle else cycle
            for entry in frame.cycle.entries if frame.cycle else ():
                self.tried.add(entry.workload)
                self.admitted |= {entry.workload} if entry.outcome == "admitted" else set()
            for change in frame.before + frame.after:
                if change.phase == "evicting" and change.reason != "Initial":
                    self.evicted[change.workload] += 1
                    self.looping |= {change.workload} if cycle > LONG // 2 else set()
        self.final = frame.ending.final

    def runs(self, key):
        return key not in self.looping and (
            key in self.final.running or key in self.admitted & set(self.final.finished)
        )


def contended(draw):
    """A few queues in one cohort that are full, with a shape that often loops."""
    names, total = ["a", "b", "c"][: draw.randint(2, 3)], draw.randint(8, 12)
    policies = {"cohort": "all", "reclaim": draw.choice(["Any", "Any", "LowerPriority"]), "within": "LowerPriority"}
    items = [cohort("all", total), *(queue(name, draw.choice([0] * 7 + [2]), **policies) for name in names)]
    small = draw.randint(3, 4)
    items += [running("a/small", small), running("b/big", total - small - draw.randint(0, 1), priority=9)]
    items += [workload("a/new", draw.randint(total - 6, total - 4), priority=9)]
    items += [
        workload(f"{draw.choice(names)}/w{n}", draw.randint(1, 14), draw.randint(0, 9))
        for n in range(draw.randint(0, 2))
    ]
    scenario = {"evictionSeconds": draw.choice([0, 2]), "maxCycles": draw.choice([None, 12, 30])}
    return dump(*items, [FAIR] if draw.random() < 0.8 else [], **scenario)


def clusters(seed):
    draw, lines = random.Random(seed), gzip.decompress((SAMPLES / "kueue-answers.jsonl.gz").read_bytes()).splitlines()
    return [*(json.loads(line)["dump"] for line in draw.sample(lines, 4)), *(contended(draw) for _ in range(6))]


def changed(document, documents):
    return read_files(document, {"apiVersion": "v1", "kind": "List", "items": documents})


def remedies(document, replayed):
    for key in replayed.ending.final.waiting[:2]:
        for fix in Remedies(replayed.input, key, QUICK_BUDGET).every().fixes:
            yield "remedy", Longer(changed(document, fix.documents)).runs(key), (key, fix.summary)
            if fix.summary.startswith("Wait until") and replayed.ending.reason == "settled":
                (scenario,) = fix.documents
                events = scenario["spec"]["events"]
                for place in range(len(replayed.input.scenario.events), len(events)):
                    fewer = scenario | {"spec": scenario["spec"] | {"events": events[:place] + events[place + 1 :]}}
                    yield "needed", not Longer(changed(document, [fewer])).runs(key), (key, fix.summary)


def loops(replayed):
    return [each for each in replayed.findings if each.kind == "preemption-loop"]


def cures(document, replayed):
    for finding in suggest(replayed.input, replace(replayed.report, findings=loops(replayed)[:1])).findings:
        for fix in finding.fixes:
            after = Longer(changed(document, fix.documents))
            yield "cure", after.looping.isdisjoint(finding.facts.victims), fix.summary
            yield "settles", not (fix.result.startswith("The replay settles") and after.looping), fix.summary


def verdicts(_, replayed):
    source = replayed.input
    edits = [each.edits for each in one_click(source, replayed.findings)[:3]] if loops(replayed) else []
    edits += [(SetScenario({"evictionSeconds": 30}, "Slower"),)] if edits else []
    for each, cycle in ((each, cycle) for each in edits for cycle in (None, replayed.ending.cycles // 2)):
        forked = fork(source, each, replayed.moment(cycle)[0] if cycle else None).cluster
        headline, looping = compare(replayed, run(forked)).headline, Longer(forked).looping
        if headline.startswith("The loop is gone") or "until B settles" in headline:
            yield "gone", not looping, (each, cycle)
        elif headline == "It still loops.":
            yield "still loops", bool(looping), (each, cycle)


def nevers(_, replayed):
    source, longer = replayed.input, Longer(replayed.input)

    def is_hopeless(key):
        """As it and the queues are at the end, and with no other workload."""
        landed = [source.scenario.events[index].apply for index in replayed.end.applied]
        last = {(each.kind, each.key): each for each in (*source.objects, *filter(None, landed))}
        alone = [each for each in last.values() if not isinstance(each, Workload)]
        alone.append(replace(last["Workload", key], status=WorkloadStatus()))
        return key not in Longer(Cluster(objects=tuple(alone), scenario=replace(source.scenario, events=()))).admitted

    for finding in replayed.findings:
        if finding.facts.cause == "never-fits":
            yield from (("never fits", is_hopeless(key), key) for key in finding.workloads)
        if finding.kind == "preemption-loop" and "for ever" in finding.summary:
            yield "for ever", longer.looping >= set(finding.facts.victims), finding.summary
    for key in replayed.ending.final.waiting[:6]:
        answer = explain(replayed, key)
        ending = section(answer, "Its story")[-1]
        if "No amount of waiting" in notes(answer):
            yield "never fits", is_hopeless(key), key
        if replayed.is_complete and "never evicted" in ending:
            yield "never evicted", not longer.evicted[key], key
        if replayed.is_complete and "never tried" in ending:
            yield "never tried", key not in longer.tried, key


def shrunk(_, replayed):
    longer = Longer(replayed.input)
    for finding in (each for each in loops(replayed)[:1] if longer.looping & set(each.workloads)):
        yield "shrunk loop", bool(Longer(read_files(attachment_for(replayed.input, finding).dump)).looping), finding
    for key in [each for each in replayed.ending.final.waiting if each not in longer.admitted | set(longer.evicted)][
        :1
    ]:
        if len(replayed.input.objects) < 40:
            attachment = attachment_for(replayed.input, key)
            yield "shrunk wait", key in Longer(read_files(attachment.dump)).final.waiting, key
            rules = [
                set(re.findall(r"\b\w+(?=: (?:Never|Lower))", text))
                for text in (explain(replayed, key).lead, attachment.summary.split("\n")[2])
            ]
            yield "shrunk cause", rules[0] == rules[1], (key, rules)


@pytest.mark.parametrize(
    ("claims", "seeds", "kinds"),
    [
        (remedies, 3, {"remedy", "needed"}),
        (cures, 12, {"cure", "settles"}),
        (verdicts, 12, {"gone", "still loops"}),
        (nevers, 15, {"never fits", "for ever", "never evicted"}),
        (shrunk, 4, {"shrunk loop", "shrunk wait", "shrunk cause"}),
    ],
)
def test_every_claim_holds(claims, seeds, kinds):
    made = [
        (kind, holds, seed, place, about)
        for seed in range(seeds)
        for place, document in enumerate(clusters(seed))
        for kind, holds, about in claims(document, run(read_dump(document)))
    ]

    assert [each for each in made if not each[1]] == []
    assert {each[0] for each in made} >= kinds
