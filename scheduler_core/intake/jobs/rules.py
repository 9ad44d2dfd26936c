"""Whether Kueue queues a job, and where: the rules of its webhooks and of ReconcileGenericJob.

A job that names a queue in vain is not queued. Each `Mistake` says why, and what would correct it.
"""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.intake.jobs.frameworks import FRAMEWORKS
from scheduler_core.intake.jobs.job import POD_GROUP, PREFIX, QUEUE_NAME, GenericJob
from scheduler_core.intake.jobs.priorities import PriorityClasses
from scheduler_core.intake.problems import Remarks
from scheduler_core.kueue.gates import can_set_gate
from scheduler_core.kueue.releases import release_of
from scheduler_core.kueue.settings import settings_for
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration, Installation
from scheduler_core.objects.meta import LabelSelector, Requirement
from scheduler_core.objects.pods import Namespace, PriorityClass
from scheduler_core.objects.queues import LocalQueue, WorkloadPriorityClass
from scheduler_core.objects.scenario import ScenarioSpec
from scheduler_core.objects.selectors import selects
from scheduler_core.objects.workloads import PriorityClassRef

_NAME_LABEL = "kubernetes.io/metadata.name"
_SPARK_GATE = "SparkApplicationIntegration"
_NO_QUOTA = "It holds no quota: it runs outside any queue, or never starts if it was created suspended."


class Mistake(NamedTuple):
    topic: str
    title: str
    sentence: str  # `{}` stands for the job, here and in the remedy.
    remedy: str = ""  # Empty if no correction is known.
    objects: tuple[Object, ...] = ()  # What the remedy changes, besides the job.
    priority_class: PriorityClassRef | None = None  # The one that the remedy gives the job.


class Treatment(NamedTuple):
    """What Kueue does with one job."""

    queue: str | None = None  # Empty if Kueue holds the job without a LocalQueue, and None if it makes no Workload.
    meant: str | None = None  # The LocalQueue that it would be in without its mistakes.
    mistakes: tuple[Mistake, ...] = ()
    as_pods: bool = False  # Kueue leaves the job alone, and queues the pods that have a queue name.


class QueueingRules:
    def __init__(
        self, objects: Iterable[Object], installation: Installation, release: ScenarioSpec, remarks: Remarks
    ) -> None:
        """`release` has the Scenario's fields that choose Kueue's behaviour."""
        self.classes = PriorityClasses(remarks)
        self._remarks = remarks
        self._installation = installation
        self._release = release
        self._configuration = Configuration()
        self._settings = settings_for(self._configuration, release)
        self._default_queues: set[str] = set()
        self._namespaces: dict[str, Namespace] = {}
        for item in objects:
            self.learn(item)

    def learn(self, item: Object) -> None:
        if isinstance(item, Configuration):
            self._configuration = item
            self._settings = settings_for(item, self._release)
        elif isinstance(item, WorkloadPriorityClass | PriorityClass):
            self.classes.learn(item)
        elif isinstance(item, LocalQueue) and item.metadata.name == "default":
            self._default_queues.add(item.metadata.namespace)
        elif isinstance(item, Namespace):
            self._namespaces[item.key] = item

    def class_of(self, job: GenericJob) -> PriorityClassRef | None:
        return self.classes.class_of(job, self._settings.default_priority_class)

    def treatment(self, job: GenericJob) -> Treatment:
        named = self._named_queue(job)
        queue = named or self._fallback_queue(job)
        of_pods = next(filter(None, (role.template.metadata.labels.get(QUEUE_NAME) for role in job.roles)), None)
        as_pods = bool(of_pods) and queue is None and not job.suspended and self._queues_pods()
        # A Deployment is nothing but its pods, so its pod template is a right place for the name.
        if job.kind == "Deployment" and of_pods and not (queue and self._is_integrated(job.kind)):
            blockers = self._blockers(replace(job, kind="Pod"), job)
            return Treatment(None if blockers else of_pods, of_pods, blockers)
        if as_pods and any(POD_GROUP in role.template.metadata.labels for role in job.roles):
            return Treatment(as_pods=True)
        meant, misplaced = (None, None) if named else self._misplaced_name(job, of_pods, queue, as_pods)
        meant = meant or queue
        if meant is None:
            return Treatment()
        blockers = self._blockers(job, job)
        if queue == "default" and not named and not blockers and not misplaced:
            sentence = "With no queue name, {} went to the LocalQueue named default."
            self._remarks.assume("default-queue", sentence, job.subject)
        return Treatment(None if blockers else queue, meant, (*filter(None, [misplaced]), *blockers), as_pods)

    def _named_queue(self, job: GenericJob) -> str | None:
        meta = job.metadata
        if queue := meta.labels.get(QUEUE_NAME):
            return queue
        # Manifests in the old API that use the old annotation were most likely written for an old release.
        seems_old = self._release.kueue_version is None and self._installation.api_version.endswith("v1beta1")
        if (seems_old or not self._settings.queue_from_label_only) and (queue := meta.annotations.get(QUEUE_NAME)):
            sentence = (
                f"{QUEUE_NAME} is an annotation on {{}}. The replay honours it, as Kueue did before v0.15. "
                "Since then Kueue reads it only as a label, and would leave the job outside any queue."
            )
            self._remarks.assume("queue-annotation", sentence, job.subject)
            return queue
        return None

    def _fallback_queue(self, job: GenericJob) -> str | None:
        """For a job that names none."""
        has_default = job.metadata.namespace in self._default_queues and self._settings.default_local_queue
        if not (has_default or self._configuration.manage_jobs_without_queue_name) or not self._is_integrated(job.kind):
            return None
        if has_default and not self._respects_selector(job):
            return "default"
        return ("default" if has_default else "") if self._is_selected(job.metadata.namespace) else None

    def _misplaced_name(
        self, job: GenericJob, of_pods: str | None, queue: str | None, as_pods: bool
    ) -> tuple[str | None, Mistake | None]:
        """The queue that the job names where Kueue does not look."""
        home = "spec.jobTemplate.metadata.labels" if job.kind == "CronJob" else "metadata.labels"
        if meant := job.metadata.annotations.get(QUEUE_NAME):
            topic, fault = "queue-annotation", "is an annotation of {}, and since v0.15 Kueue reads it only as a label"
        elif meant := job.cron_queue:
            topic, fault = "queue-on-cron-job", "is a label of {} itself, and its Jobs do not get it"
        elif meant := of_pods:
            topic, fault = "queue-on-template", "is on the pod template of {}, so Kueue does not queue the job"
        if not meant or meant == queue:
            return None, None
        if as_pods:
            result = "It queues the job's pods instead, each as soon as it is created."
        elif queue is None:
            result = _NO_QUOTA
        else:
            result = "The job goes to the LocalQueue named default." if queue else "Kueue holds the job with no queue."
        remedy = f"Put {QUEUE_NAME}: {meant} in {home} of {{}}."
        return meant, Mistake(topic, "A queue name is in the wrong place", f"{QUEUE_NAME} {fault}. {result}", remedy)

    def _blockers(self, seen_as: GenericJob, job: GenericJob) -> tuple[Mistake, ...]:
        """Why Kueue makes no Workload for a job that has a queue."""
        return tuple(filter(None, [self._integration(seen_as), self._namespace(seen_as), self._priority_class(job)]))

    def _queues_pods(self) -> bool:
        listed = self._configuration.integrations.frameworks
        return FRAMEWORKS["Pod"] in listed if listed else self._settings.pods_queued_by_default

    def _framework(self, kind: str) -> str:
        # Until it had an integration of its own, a RayService was queued through its RayCluster.
        if kind == "RayService" and not self._settings.ray_services:
            kind = "RayCluster"
        return FRAMEWORKS["Job" if kind == "CronJob" else kind]

    def _is_integrated(self, kind: str) -> bool:
        listed = self._configuration.integrations.frameworks
        return not listed or self._framework(kind) in listed

    def _integration(self, job: GenericJob) -> Mistake | None:
        config, needed = self._configuration, self._framework(job.kind)
        listed, title = config.integrations.frameworks, "Kueue does not manage this kind of job"
        is_spark = job.kind == "SparkApplication"
        if (job.kind == "TrainJob" and not self._settings.train_jobs) or (
            is_spark and not can_set_gate(release_of(self._release), _SPARK_GATE)
        ):
            sentence = (
                f"Kueue ignores {{}}, because the cluster's release has no integration for that kind. {_NO_QUOTA}"
            )
            return Mistake("framework-too-new", title, sentence)
        if not listed and needed != FRAMEWORKS["Job"]:
            sentence = (
                "The input has no integrations.frameworks, so that list was taken to be left out, and to have {}."
            )
            self._remarks.assume("no-frameworks", sentence, needed)
        # The integration of the pod's owner brings that of pods with it.
        if not listed or f"{PREFIX}pod-suspending-parent" in job.metadata.annotations:
            return None
        lacks_gate = is_spark and not self._settings.spark_applications
        if needed in listed and not lacks_gate:
            return None
        faults, steps = [], []
        if needed not in listed:
            alone = " (with no such list, it is batch/job alone)" if listed == (FRAMEWORKS["Job"],) else ""
            faults.append(f"integrations.frameworks lacks {needed}{alone}")
            steps.append(f"add {needed} to integrations.frameworks")
            config = replace(config, integrations=replace(config.integrations, frameworks=(*listed, needed)))
        if lacks_gate:
            faults.append(f"the feature gate {_SPARK_GATE} is off")
            steps.append(f"turn on the feature gate {_SPARK_GATE}")
            config = replace(config, feature_gates=config.feature_gates | {_SPARK_GATE: True})
        sentence = f"Kueue ignores {{}}, because {' and '.join(faults)}. {_NO_QUOTA}"
        return Mistake("framework-off", title, sentence, f"In Kueue's Configuration, {' and '.join(steps)}.", (config,))

    def _selector(self) -> LabelSelector:
        own = self._configuration.namespace or self._installation.namespace
        others = Requirement(key=_NAME_LABEL, operator="NotIn", values=("kube-system", own))
        return self._configuration.managed_jobs_namespace_selector or LabelSelector(match_expressions=(others,))

    def _respects_selector(self, job: GenericJob) -> bool:
        """Whether the selector also counts for a job that has a queue name."""
        return job.kind == "Pod" or self._settings.selector_always_respected

    def _is_selected(self, name: str, selector: LabelSelector | None = None) -> bool:
        selector = selector or self._selector()
        if namespace := self._namespaces.get(name):
            return selects(selector, namespace.metadata.labels | {_NAME_LABEL: name})
        by_name = LabelSelector(
            match_labels={key: value for key, value in selector.match_labels.items() if key == _NAME_LABEL},
            match_expressions=tuple(each for each in selector.match_expressions if each.key == _NAME_LABEL),
        )
        is_selected = selects(by_name, {_NAME_LABEL: name})
        if is_selected and by_name != selector:
            sentence = (
                "The input lacks the Namespace {}, so its labels were taken to match managedJobsNamespaceSelector."
            )
            self._remarks.assume("namespace-labels", sentence, name)
        return is_selected

    def _namespace(self, job: GenericJob) -> Mistake | None:
        name, title = job.metadata.namespace, "Kueue does not manage a job's namespace"
        if self._respects_selector(job) and not self._is_selected(name):
            is_given = self._configuration.managed_jobs_namespace_selector is not None
            default = "" if is_given else ", which by default leaves out kube-system and Kueue's own namespace"
            sentence = (
                f"Kueue makes no Workload for {{}}, because the namespace {name} does not match "
                f"managedJobsNamespaceSelector{default}. The job holds no quota, and never starts if it is suspended."
            )
            return Mistake("unmanaged-namespace", title, sentence, *self._labelled(name))
        options = self._configuration.integrations.pod_options
        if job.kind == "Pod" and not (
            self._is_selected(name, options.namespace_selector or LabelSelector())
            and selects(options.pod_selector or LabelSelector(), job.roles[0].template.metadata.labels | job.labels)
        ):
            sentence = "Kueue ignores {}, because a selector in integrations.podOptions does not match it."
            return Mistake("unmanaged-pod", "Kueue does not manage a pod", sentence)
        return None

    def _labelled(self, name: str) -> tuple[str, tuple[Object, ...]]:
        """The remedy of labelling the namespace, if that would do."""
        selector, namespace = self._selector(), self._namespaces.get(name)
        choices = {
            each.key: each.values[0] for each in selector.match_expressions if each.operator == "In" and each.values
        }
        given = (namespace.metadata.labels if namespace else {}) | {_NAME_LABEL: name}
        added = {key: value for key, value in (choices | selector.match_labels).items() if given.get(key) != value}
        if namespace is None or _NAME_LABEL in added or not selects(selector, given | added):
            return "", ()
        labels = ", ".join(f"{key}={value}" for key, value in added.items())
        metadata = replace(namespace.metadata, labels=namespace.metadata.labels | added)
        return f"Label the namespace {name} with {labels}.", (replace(namespace, metadata=metadata),)

    def _priority_class(self, job: GenericJob) -> Mistake | None:
        wanted = self.class_of(job)
        # A job that runs, or a pod that was given a priority, shows that its class exists.
        is_proven = job.started or any(role.template.spec.priority is not None for role in job.roles)
        if wanted is None or self.classes.has(wanted) or not self.classes.are_given or is_proven:
            return None
        sentence = (
            f"Kueue makes no Workload for {{}}, because the {wanted.kind} {wanted.name} is not among the input's "
            "priority classes. The job stays suspended and holds no quota."
        )
        remedy, meant = "", self.classes.meant_by(wanted)
        if meant:
            where = (
                f"the label {PREFIX}priority-class" if meant.kind == "WorkloadPriorityClass" else "priorityClassName"
            )
            other_kind = f" {meant.name} is a {meant.kind}, which a job names with {where}."
            sentence += f" Did you mean {meant.name}?" if meant.kind == wanted.kind else other_kind
            remedy = f"In {{}}, name the {meant.kind} {meant.name} with {where}, in place of the missing class."
        return Mistake("missing-priority-class", "A job's priority class does not exist", sentence, remedy, (), meant)
