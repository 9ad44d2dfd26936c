"""The answers that people needed in real reports and on a real cluster."""

import pytest

from tests.kit.explanations import ask, lead, notes, replayed, section, ways
from tests.kit.paths import EXAMPLES, SAMPLES

MISCONFIGURED = EXAMPLES / "flavors-and-misconfig.yaml.gz"
TOPOLOGY = EXAMPLES / "topology.yaml.gz"
DRA = SAMPLES / "explain/dra.json.gz"


def report(number):
    return SAMPLES / f"explain/kueue-{number}.yaml"


ANSWERS = [
    (report(2681), "run-2", "ClusterQueue elm is within its own quota, which protects it whatever the priority"),
    (report(3779), "ferry-small", "can preempt nobody, since under fair sharing ferry would have a share of 500"),
    (
        report(4028),
        "vision-train",
        "must borrow 2 cores and 2 GiB of memory, which the cohort cannot spare, and borrowWithinCohort: Never",
    ),
    (report(4809), "guest-half", "StrictFIFO, so it holds the idle quota in every cycle"),
    (report(5039), "placed", "lack the label example.com/site, the top level of Topology campus, although Kueue's"),
    (
        report(5289),
        "left-two",
        "A Cohort's quota adds to its queues' and is no cap: cohort pair has 4 cores of its own",
    ),
    (report(14543), "north-new", "This is a loop"),
    (MISCONFIGURED, "typo-queue", "LocalQueue gpus, which does not exist in namespace training. Did you mean gpu?"),
    (MISCONFIGURED, "v100-repro", "points to ClusterQueue v100-pool, and that does not exist"),
    (MISCONFIGURED, "paused-run", "LocalQueue training/paused, which is stopped (stopPolicy: Hold)"),
    (MISCONFIGURED, "b200-bench", "references missing ResourceFlavor b200"),
    (MISCONFIGURED, "legacy-vgg", "ClusterQueue maintenance, which admits nothing because it is stopped"),
    (MISCONFIGURED, "first-finetune", "does not match the namespaceSelector of ClusterQueue training (team=ml)"),
    (MISCONFIGURED, "giant-run", "needs 64 GPUs in flavor on-demand, and ClusterQueue training can never give it"),
    (MISCONFIGURED, "h100-no-toleration", "does not tolerate the taint dedicated=h100:NoSchedule of flavor h100"),
    (MISCONFIGURED, "wants-a-gpu", "ClusterQueue analytics has no quota for nvidia.com/gpu"),
    (
        MISCONFIGURED,
        "over-limitrange",
        "a max of 16 cores for each Container, and one of its containers has a limit of 24",
    ),
    (MISCONFIGURED, "batch-embed", "It was preempted by nightly-scoring in cycle 1"),
    (MISCONFIGURED, "rc2-full-suite", "stays the head in every cycle, and blocks rc2-docs-build and rc2-smoke"),
    (MISCONFIGURED, "rc2-smoke", "waits behind rc2-full-suite, which cannot be admitted, in the StrictFIFO"),
    (MISCONFIGURED, "rc2-docs-build", "although it would fit now"),
    (MISCONFIGURED, "deactivated-run", "is deactivated (spec.active: false)"),
    (MISCONFIGURED, "awaiting-budget", "the admission check budget-approval"),
    (MISCONFIGURED, "elastic-backfill", "It gets 7 of its 12 pods"),
    (MISCONFIGURED, "vit-sweep", "gets flavor spot because it would have to borrow in flavor on-demand"),
    (DRA, "too-many-gpus", "needs 20 GPUs in flavor dra-nodes, and ClusterQueue genai can never give it more than 16"),
    (DRA, "fpga-align", "DeviceClass fpga.example.com"),
    (DRA, "whole-node", "allocationMode: All"),
    (DRA, "flexible-gpu", "firstAvailable"),
    (DRA, "missing-template", "ResourceClaimTemplate eight-gpus"),
    (DRA, "shared-claim", "names a ResourceClaim directly"),
    (DRA, "md-sim-b200", "device selector"),
    (
        TOPOLOGY,
        "needs-4-node-rack",
        "4 pods of 8 GPUs in one rack, and the roomiest rack (block-a/rack-1) takes only 3",
    ),
    (TOPOLOGY, "bad-level", "the topology level cloud.example.com/zone, which flavor h100-tas does not have"),
    (TOPOLOGY, "scaling-law-run", "has the quota, but needs 2 pods of 8 GPUs in one rack"),
]


@pytest.mark.parametrize(("path", "name", "answer"), ANSWERS, ids=[name for _, name, _ in ANSWERS])
def test_the_answer_comes_before_the_evidence(path, name, answer):
    explanation = ask(replayed(path), name)

    assert answer in f"{lead(explanation)} {notes(explanation)}"
    assert explanation.warnings == []


def test_a_victim_chosen_by_map_order_is_told_so():
    replay = replayed(report(10131))

    eviction = ask(replay, "jade-burst", ask(replay, "jade-burst").preempted_in)

    assert "Kueue picks by map order here, between choices that are equally legal" in notes(eviction)


def test_weightless_queues_have_one_eviction_and_then_calm():
    replay = replayed(report(6774))

    victim = ask(replay, "moth-2")

    assert "both have weight 0" in lead(victim)
    assert section(victim, "Its story")[-1] == "In all: evicted once. Then the replay ends, since nothing else is due."


def test_missing_node_labels_are_proven_to_be_the_cause():
    assert ways(replayed(report(5039)), "placed-aaaaa") == [
        "Put the label example.com/site on every node of flavor wired."
    ]


def test_nodes_that_take_no_pod_are_counted_by_cause():
    lines = section(ask(replayed(TOPOLOGY), "needs-4-node-rack"), "Topology")

    assert "1 node cordoned, which Kueue leaves out." in lines
    assert "1 node not ready, which Kueue leaves out." in lines
    assert any(line.startswith("1 node with the taint") for line in lines)


def test_a_request_over_the_limit_range_would_be_admitted_at_its_max():
    assert ways(replayed(MISCONFIGURED), "over-limitrange")[0].endswith("requests and limits of at most 16 cores.")


def test_a_stale_charge_is_named_with_both_amounts():
    explanation = ask(replayed(EXAMPLES / "dra-stale-requests.yaml"), "finetune")

    assert "Kueue still counts 4 GPUs, although it now needs 8 GPUs" in notes(explanation)
    assert explanation.warnings == []


def test_a_check_that_is_pending_in_the_dump_leads_the_answer():
    answer = ask(replayed(SAMPLES / "recorded/flavors-and-misconfig/after.json.gz"), "awaiting-budget")

    assert lead(answer).endswith("the admission check budget-approval is Pending, according to the dump.")
    assert "in the real cluster it may still be waiting" in notes(answer)


def test_the_victim_of_a_loop_has_to_finish_and_not_only_to_stop():
    remedies = ways(replayed(SAMPLES / "pages/fair-sharing-loop.yaml.gz"), "pretrain")

    assert remedies[0] == "Wait until product/ranker finishes."


def test_a_flavor_is_not_called_chosen_if_its_topology_fails():
    [heading] = next(each for each in ask(replayed(report(5039)), "placed").sections if "Flavors" in each.title).blocks[
        :1
    ]

    assert heading.verdict == "The quota fits"


def test_a_generated_name_keeps_its_number():
    assert ask(replayed(report(6774)), "gnat").name == "gnat-1"
