"""What the node layer had to assume, in sentences for the report."""

from collections.abc import Iterable, Iterator

from scheduler_core.nodes.argo.plan import WorkflowPlan
from scheduler_core.nodes.argo.run import REACTION_SECONDS
from scheduler_core.nodes.autoscaler.groups import ASSUMED_MAXIMUM
from scheduler_core.nodes.autoscaler.scale_up import Autoscaler
from scheduler_core.nodes.kube.ledger import NodeLedger
from scheduler_core.nodes.volcano.scheduler import ROUND_SECONDS
from scheduler_core.objects.argo import Workflow
from scheduler_core.trace.assumptions import Assumption

_SAMPLED_FROM_NODES = 100


def assumptions(ledger: NodeLedger, autoscaler: Autoscaler, plans: list[WorkflowPlan]) -> list[Assumption]:
    schedulers = {shape.scheduler for shape in ledger.shape_by_id}
    found = [*_argo(ledger, plans)]
    if schedulers & ledger.setup.profiles.keys():
        found += _kube(ledger)
    if ledger.setup.agent.name in schedulers:
        found += _agent(ledger)
        if autoscaler.groups:
            found.append(
                Assumption(
                    "agent-not-scaled",
                    "The autoscaler is replayed for kube-scheduler's pods only, and not for the agent scheduler's.",
                )
            )
    if autoscaler.scans or autoscaler.orders:
        found += _autoscaler(ledger, autoscaler)
    return list(dict.fromkeys(found))


def some(names: Iterable[str], shown: int = 4) -> str:
    """`a, b and c`, or `a, b, c, d and 7 more`."""
    listed = list(names)
    if len(listed) > shown + 1:
        listed[shown:] = [f"{len(listed) - shown:,} more"]
    return " and ".join(filter(None, [", ".join(listed[:-1]), *listed[-1:]]))


def _kube(ledger: NodeLedger) -> Iterator[Assumption]:
    yield Assumption(
        "kube-scheduler",
        "Pods are placed as kube-scheduler v1.36 would, in no time. Of nodes that tie, the first by name is taken; "
        "the real pick is random. Retries that would fail in the same way are not shown.",
    )
    if len(ledger.fleet.hosts) >= _SAMPLED_FROM_NODES and ledger.setup.kube.percentage_of_nodes_to_score < 100:
        yield Assumption(
            "every-node-scored",
            "Every node is scored. With 100 nodes or more the real scheduler scores a sample, and may pick another.",
        )
    if any(shape.spread_by_default for shape in ledger.shape_by_id):
        yield Assumption(
            "default-spreading",
            "Pods of a ReplicaSet or StatefulSet get the default spreading among those that have the same labels.",
        )


def _agent(ledger: NodeLedger) -> Iterator[Assumption]:
    agent, scenario = ledger.setup.agent, ledger.cluster.scenario
    yield Assumption(
        "agent-rounds",
        f"Volcano's agent scheduler runs in rounds of {ROUND_SECONDS * 1000:g} ms: the workers take their snapshots, "
        "then the binder handles their results. Real counts of attempts and conflicts depend on thread timing.",
    )
    if agent.deployment is None:
        yield Assumption(
            "agent-settings",
            f"The agent scheduler's Deployment is not in the input: assumed 1 worker, sharding mode {agent.sharding}.",
        )
    if scenario.bind_seconds:
        yield Assumption(
            "bind-rate",
            f"Supposed, and not Volcano's behaviour: a node accepts one bind every {scenario.bind_seconds:g} s. "
            "In Volcano's source the BindGeneration rises in memory, at once.",
        )
    if scenario.deadline_seconds is not None:
        whom = "each pod in turn" if scenario.deadline_for == "pod" else "the whole batch"
        yield Assumption(
            "bind-deadline", f"Supposed: a client waits {scenario.deadline_seconds:g} s for {whom} to be bound."
        )
    if scenario.race_pod:
        yield Assumption("injected-race", f"Injected fault: the already-on-node race strikes {scenario.race_pod}.")


def _autoscaler(ledger: NodeLedger, autoscaler: Autoscaler) -> Iterator[Assumption]:
    scenario, expanders = ledger.cluster.scenario, autoscaler.expanders
    yield Assumption(
        "scale-ups",
        f"The cluster autoscaler's new nodes are ready together, {scenario.provision_seconds:g} s after a scale-up. "
        "No scale-up fails, and scale-down is not replayed.",
    )
    if expanders.guess:
        yield Assumption(
            "expander", f"The autoscaler's expander is a guess: {expanders.names[0]}, because {expanders.guess}."
        )
    if autoscaler.has_drawn:
        yield Assumption(
            "random-expander",
            f"Where the autoscaler picks at random, the replay shows one possible draw (seed {scenario.seed}).",
        )
    if unknown := [group.name for group in autoscaler.groups if group.max_size is None]:
        yield Assumption(
            "node-group-sizes",
            f"Only node labels reveal {some(unknown)}. Each is taken to autoscale up to {ASSUMED_MAXIMUM} nodes; "
            "the Scenario's maxNodes and autoscale change that.",
        )
    if described := [group.name for group in autoscaler.groups if group.model is None and group.described]:
        yield Assumption(
            "node-sizes",
            f"With no member to copy, the nodes of {some(described)} have their advertised size, with none reserved.",
        )


def _argo(ledger: NodeLedger, plans: list[WorkflowPlan]) -> Iterator[Assumption]:
    scenario = ledger.cluster.scenario
    real = {workflow.key for workflow in ledger.cluster.all(Workflow)}
    times: dict[str, set[float | None]] = {}
    for plan in plans:
        if plan.workflow.key not in real:
            yield Assumption(
                "workflow-template",
                f"{plan.workflow.key} is a template, which runs nothing by itself. It is replayed as submitted once.",
            )
        for step in plan.pods:
            if step.template not in scenario.template_seconds and not step.daemon:
                times.setdefault(step.template or "an inline template", set()).add(step.seconds)
    for template, found in sorted(times.items()):
        if known := sorted(seconds for seconds in found if seconds is not None):
            spans = some("ever" if each == float("inf") else f"{each:g} s" for each in known)
            yield Assumption("step-times", f"Pods of {template} run for {spans}, inferred from its sleep.")
    if unknown := sorted(template for template, found in times.items() if None in found):
        yield Assumption(
            "unknown-step-times",
            f"It is not known how long the pods of {some(unknown)} run: {scenario.step_seconds:g} s is assumed.",
        )
    if any(plan.pods for plan in plans):
        yield Assumption(
            "steps-succeed",
            f"Every Argo step succeeds, and the controller notices {REACTION_SECONDS} s after its pod has ended.",
        )
