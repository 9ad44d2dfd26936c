"""Taking in the documents of one input: each goes to whatever reads its kind.

Only decoded objects are kept, so memory follows what scheduling needs and not the size
of the files. Nothing here looks across objects, except to notice one that comes twice.
"""

from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import msgspec
from msgspec.structs import replace

from scheduler_core.intake import limits
from scheduler_core.intake.commands import GET_WORKLOADS
from scheduler_core.intake.documents import RawDocument, dig, items_of, mappings
from scheduler_core.intake.jobs import replicas
from scheduler_core.intake.jobs.job import QUEUE_NAME, GenericJob, decode_job, job_spec
from scheduler_core.intake.jobs.spec import KindSpec
from scheduler_core.intake.jobs.trainer import RUNTIME_KINDS, TRAINER_GROUP, runtime_key
from scheduler_core.intake.kinds.configuration import SetupSources
from scheduler_core.intake.misnamed import misnamed
from scheduler_core.intake.problems import PARTIAL, Place, Refused, Remarks, too_much
from scheduler_core.intake.schema.checking import check
from scheduler_core.intake.schema.decoding import decode_object, group_of, is_dumped, place_of, stored_kind
from scheduler_core.objects import Object, to_document
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.meta import Time
from scheduler_core.objects.pods import Pod
from scheduler_core.objects.times import parse_time
from scheduler_core.objects.workloads import Workload
from scheduler_core.text.progress import Progress, silent
from scheduler_core.text.wording import clipped, printable

if TYPE_CHECKING:
    from scheduler_core.intake.logs.collector import Collector

_PLACES_OF_QUEUE_NAME = [
    ("metadata", "labels"),
    ("metadata", "annotations"),
    ("spec", "template", "metadata", "labels"),
    ("spec", "jobTemplate", "metadata", "labels"),
]
_OBJECTS_PER_REPORT = 500
_VERSIONS_IN_A_WATCH = 3


class Placed(NamedTuple):
    """A decoded object, and where it is in the files."""

    item: Object | GenericJob
    place: Place


class Collected:
    def __init__(self, remarks: Remarks, progress: Progress = silent) -> None:
        self.remarks = remarks
        self.progress = progress
        self.entries: dict[tuple[str, str], Placed] = {}  # By kind and key, in the order of the files.
        self.scenario: RawDocument | None = None
        self.captures: list[RawDocument] = []  # Each says what a capture could not read.
        self.for_nodes: list[RawDocument] = []
        self.unmodelled: list[RawDocument] = []  # Only the metadata of jobs of other kinds that name a queue.
        self.controllers: list[GenericJob] = []  # From a cluster, and outside Kueue. Not kept once there is a pod.
        self._has_pods = False
        self.runtimes: dict[tuple[str, str], RawDocument] = {}  # Of TrainJobs, by kind and key.
        self.setup = SetupSources(remarks)
        self.logs: Collector | None = None
        self.passed_over: list[str] = []  # Why each skipped file gave nothing, in case all of them do.
        self._count = 0
        self._workloads_of_file: list[Workload] = []

    def add(self, document: RawDocument) -> None:
        self._count += 1
        if self._count > limits.MAX_OBJECTS:
            raise too_much(document.place.file, "the number of objects", limits.MAX_OBJECTS)
        if self._count % _OBJECTS_PER_REPORT == 0:
            self.progress(f"Reading: {self._count:,} objects so far")
        kind = stored_kind(document)
        if kind and kind is not Configuration:
            self.setup.api_versions.add(document.api_version)
            item = decode_object(document, kind, self.remarks)
            self.keep(item, document.place)
            self._has_pods |= type(item) is Pod
            if type(item) is Pod and item.metadata.labels.get("control-plane") == "controller-manager":
                self.setup.add_manager(document)
        elif document.kind == "Scenario" and group_of(document.api_version) in ("", "cyclescope"):
            if self.scenario is not None:
                self.remarks.assume("last-scenario", "There is more than one Scenario. Only the last was used.")
            self.scenario = document
        elif document.kind == "Capture" and group_of(document.api_version) == "cyclescope":
            self.captures.append(document)
        elif document.kind == "Secret":
            self.remarks.ignored["Secret"] += 1
        else:
            body = document.body = document.values()
            if document.kind and isinstance(body, dict) and "kind" not in body:  # Only its list said so.
                body |= {"apiVersion": document.api_version, "kind": document.kind}
            self._add_other(document)

    def add_log(self, name: str, stream: BinaryIO) -> None:
        try:
            self._collector().read_log(name, stream)
        except ValueError as error:
            raise Refused(printable(f"{name}: {error}")) from None

    def end_file(self) -> None:
        """`kubectl get --watch` prints each version of an object, which makes the file a history too."""
        workloads, self._workloads_of_file = self._workloads_of_file, []
        versions = {(each.metadata.uid, each.metadata.resource_version) for each in workloads if each.metadata.uid}
        if max(Counter(uid for uid, _ in versions).values(), default=0) >= _VERSIONS_IN_A_WATCH:
            from scheduler_core.intake.logs.watching import WatchLine  # Like the collector, slow to import.

            for workload in workloads:
                self._collector().add_watch(WatchLine(workload))

    def take_watched(self) -> None:
        """For each kind that no dump brings, the objects that a watch stream ends with stand in."""
        present = self.logs.present() if self.logs else []
        kinds = {kind for kind, _ in self.entries}
        has_queues = "ClusterQueue" in kinds or any(item.kind == "ClusterQueue" for item in present)
        place = Place("the watch stream")
        for item in present:
            if isinstance(item, Configuration):
                self.setup.add(RawDocument(to_document(item), place))
            elif item.kind not in kinds and (has_queues or item.kind != "Workload"):
                self.entries[item.kind, item.key] = Placed(item, place)

    def keep(self, item: Object | GenericJob | None, place: Place) -> None:
        if item is None:
            return
        if type(item) is Workload:
            self._workloads_of_file.append(item)
        generated = item.metadata.generate_name and not item.metadata.name
        identity = (item.kind, f"#{len(self.entries)}" if generated else item.key)
        earlier = self.entries.get(identity)
        if earlier is None or _is_newer(item, earlier.item):
            self.entries[identity] = Placed(item, place)
        if earlier is not None and _content(earlier.item) != _content(item):
            sentence = (
                "Given more than once, with differences: {}. The copy with the highest resourceVersion was used, "
                "or else the last one."
            )
            self.remarks.assume("duplicate-object", sentence, " ".join(identity).strip())

    def _collector(self) -> "Collector":
        if self.logs is None:
            from scheduler_core.intake.logs.collector import Collector

            self.logs = Collector()
        return self.logs

    def _add_other(self, document: RawDocument) -> None:
        body = document.body
        if isinstance(body, list):
            self._add_items(document, {}, body)
        elif not isinstance(body, dict):
            self.remarks.assume(
                "skipped-text", "Text that is no Kubernetes object was left out: {}.", str(document.place)
            )
        elif not isinstance(body.get("kind"), str | None):
            self.remarks.problem(place_of(document), "kind must be text, such as ClusterQueue.")
        elif "items" in body and (document.kind.endswith("List") or not document.kind):
            self._add_list(document)
        elif not document.kind and isinstance(body.get("object"), dict) and isinstance(body.get("type"), str):
            self._add_watched(body, RawDocument(body["object"], document.place))
        elif document.kind == "History" and group_of(document.api_version) == "cyclescope":
            self._add_window(document)
        elif document.kind == "Event":
            self._collector().add_event(body)
        elif document.kind == "Status" and body.get("status") == "Failure":
            message = f"'{clipped(str(body.get('message')), 200)}'"
            self.remarks.assume("kubectl-errors", "kubectl reported errors, so objects may be missing: {}.", message)
        elif document.kind in RUNTIME_KINDS and group_of(document.api_version) == TRAINER_GROUP:
            namespace = dig(body, "metadata", "namespace") or document.namespace or "default"
            self.runtimes[runtime_key(document.kind, str(namespace), str(dig(body, "metadata", "name")))] = document
        elif not self.setup.add(document) and not self._add_job(document):
            self.offer_to_nodes(document)

    def _add_items(self, document: RawDocument, envelope: dict[str, Any], items: list[Any]) -> None:
        documents = (
            RawDocument(item, document.place, namespace=document.namespace) for item in items if item is not None
        )
        for each in items_of(envelope, documents):
            self.add(each)

    def _add_list(self, document: RawDocument) -> None:
        body = document.body
        if not isinstance(body["items"], list | None):
            self.remarks.problem(document.place, "items must be a list. Start each item with a dash.")
            return
        self._add_items(document, body, body["items"] or [])
        if not document.kind and "apiVersion" in body:
            sentence = "{} ends before the `kind: List` that kubectl prints last, so it may be cut off. Save it again."
            self.remarks.notice("misconfiguration", "partial-list", sentence, document.place.file, title=PARTIAL)

    def _add_window(self, document: RawDocument) -> None:
        from scheduler_core.intake.logs.watching import WrittenWindow

        window = check(document.body.get("spec"), WrittenWindow, place_of(document), self.remarks, "spec")
        if window is not None and any(each.span().first > each.span().last for each in (window, *window.gaps)):
            self.remarks.problem(place_of(document), "a `from` is later than its `to`.")
        elif window is not None:
            self._collector().add_window(window)

    def _add_watched(self, line: dict[str, Any], document: RawDocument) -> None:
        from scheduler_core.intake.logs.watching import WatchLine

        kind, change, at = stored_kind(document), line["type"], line.get("at")
        if document.kind == "Event":
            self._collector().add_event(document.body)
        elif kind is None or change == "BOOKMARK":
            self.remarks.ignored[f"watched {document.kind}"] += 1
        elif at is not None and _time(at) is None:
            self.remarks.problem(place_of(document), "`at` must be a time such as 2026-01-01T03:00:00Z.")
        elif item := decode_object(document, kind, self.remarks):
            self.setup.api_versions.add(document.api_version)
            writes = (_time(each.get("time")) for each in mappings(dig(document.body, "metadata", "managedFields")))
            written = max(filter(None, writes), default=None)
            self._collector().add_watch(
                WatchLine(item, change == "DELETED", _time(at), written, _time(line.get("latest")))
            )

    def _add_job(self, document: RawDocument) -> bool:
        metadata = document.body.get("metadata")
        queued = any(dig(document.body, *path, QUEUE_NAME) for path in _PLACES_OF_QUEUE_NAME)
        spec = job_spec(document)
        if spec and not (dig(metadata, "uid") or dig(metadata, "creationTimestamp")):
            job = decode_job(document, spec, self.remarks)
            self.keep(job if queued or job is None else replace(job, unqueued=document), document.place)
            return True
        if document.kind == "CronJob" and spec:
            return False  # In a cluster, its runs are Jobs of their own.
        # Had a default queue applied to a job in a cluster, Kueue's webhook would have labelled it.
        if not queued or not document.kind:
            self._note_controller(document, spec)
            if document.kind and not dig(metadata, "uid") and _labels_pods_for_a_queue(document.body.get("spec")):
                sentence = f"{{}} names a queue for its pods, which the replay does not queue. Add: {GET_WORKLOADS}"
                self.remarks.notice("not-modelled", "unread-job", sentence, place_of(document).subject)
            return False
        # A cluster's job seldom matters, since its Workload is there too: it is never a reason to refuse.
        job = None
        with suppress(Refused):
            job = decode_job(document, spec, Remarks()) if spec else None
        self.keep(job, document.place)
        if job is None:
            self.unmodelled.append(RawDocument({"metadata": metadata}, place_of(document), document.kind))
        return True

    def _note_controller(self, document: RawDocument, spec: type[KindSpec] | None) -> None:
        if spec and document.kind in replicas.KINDS and not self._has_pods:
            from scheduler_core.intake.kinds.node_settings import programs  # Slow to import.

            with suppress(Refused):
                job = decode_job(document, spec, Remarks())
                is_scheduler = document.kind == "Deployment" and programs(document.body)
                self.controllers += [job] if job and not is_scheduler else []

    def has_node_groups(self) -> bool:
        return any(each.kind == "NodePool" or each.kind.startswith("Machine") for each in self.for_nodes)

    def offer_to_nodes(self, document: RawDocument) -> None:
        from scheduler_core.intake.kinds.node_layer import claims

        if claims(document.body):
            self.for_nodes.append(document)
        elif cause := misnamed(document):
            self.remarks.problem(place_of(document), cause)
        else:
            self.remarks.ignored[document.kind or "text with no kind"] += 1


def _time(value: Any) -> float | None:
    try:
        return parse_time(msgspec.convert(value, Time)) if value else None
    except msgspec.ValidationError:
        return None


def _labels_pods_for_a_queue(spec: Any) -> bool:
    """Each operator has a place of its own for its pods' labels."""
    values = [spec]
    while values:
        value = values.pop()
        if dig(value, "labels", QUEUE_NAME):
            return True
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return False


def _is_newer(item: Object | GenericJob, earlier: Object | GenericJob) -> bool:
    new, old = item.metadata, earlier.metadata
    if new.resource_version.isdecimal() and old.resource_version.isdecimal():
        return (len(new.resource_version), new.resource_version) >= (len(old.resource_version), old.resource_version)
    # A workload that a cluster holds came from its manifest, and not the other way round.
    return not (isinstance(item, Workload | GenericJob) and is_dumped(old) and not is_dumped(new))


def _content(item: Object | GenericJob) -> msgspec.Struct:
    item = replace(item, metadata=replace(item.metadata, resource_version=""))
    return replace(item, unqueued=None) if isinstance(item, GenericJob) else item
