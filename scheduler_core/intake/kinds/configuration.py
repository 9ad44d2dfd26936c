"""Finding how Kueue is set up: its Configuration, its feature gates, its release and where it is installed.

Each can come from several places. `SetupSources` notes what every document says, and
`merged` then chooses between them.
"""

from collections import Counter
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from scheduler_core.intake.documents import RawDocument, dig
from scheduler_core.intake.jobs.frameworks import FRAMEWORKS
from scheduler_core.intake.kinds import manager, openshift
from scheduler_core.intake.kinds.gates import GatesFlag, merge_gates
from scheduler_core.intake.problems import Place, Remarks
from scheduler_core.intake.schema.checking import check
from scheduler_core.intake.schema.decoding import KUEUE_GROUP, decode_object, group_of, place_of, stored_kind
from scheduler_core.intake.schema.spelling import did_you_mean
from scheduler_core.kueue.versions import ASSUMED, Release, UnreadableVersion, Version, parse_version
from scheduler_core.objects.configuration import Configuration, Installation

_KEY = "controller_manager_config.yaml"
_SECTIONS = {
    *("fairSharing", "waitForPodsReady", "admissionFairSharing", "featureGates", "integrations"),
    *("manageJobsWithoutQueueName", "managedJobsNamespaceSelector"),
}
# What shows the release, with the surest first.
RELEASE_SOURCES = {
    "image": "the manager's image",
    "log": "the log",
    "values": "the Helm values",
    "labels": "the manager's labels",
    "chart": "the Helm chart",
    "operator": "the OpenShift operator",
}
_FIRST_WITH_V1BETA2 = Release(15, 0)
_FIRST_OF_OPERATOR_1_5 = Release(19, 0)


class Setup(NamedTuple):
    configuration: Configuration | None
    source: str  # Of the Configuration: given, log or assumed.
    installation: Installation


class _Candidate(NamedTuple):
    config: Configuration | openshift.OperatorConfig
    form: Literal["bare", "config-map", "helm", "operator", "log"]
    namespace: str = ""
    name: str = ""
    is_dumped: bool = False


class SetupSources:
    def __init__(self, remarks: Remarks) -> None:
        self.api_versions: set[str] = set()  # Those of the input's objects.
        self.read: Counter[str] = Counter()  # The documents that were taken, by kind.
        self._remarks = remarks
        self._candidates: list[_Candidate] = []
        self._flag: GatesFlag | None = None
        self._logged_gates: dict[str, bool] = {}
        self._versions: dict[str, Version] = {}  # By a key of RELEASE_SOURCES.
        self._stated: Installation | None = None
        self._seen: dict[str, Any] = {}  # Fields of the Installation.

    def add(self, document: RawDocument) -> bool:
        """Whether the document is about how Kueue is set up, and nothing else."""
        is_taken = self._add(document)
        if is_taken:
            self.read["Configuration" if document.kind == "ConfigMap" else document.kind or "Kueue settings"] += 1
        return is_taken

    def _add(self, document: RawDocument) -> bool:
        body, kind = document.body, document.kind
        if kind == "Installation" and group_of(document.api_version) == "cyclescope":
            self._stated = check(body.get("spec") or {}, Installation, place_of(document), self._remarks, "spec")
        elif stored_kind(document) is Configuration:
            self._add_configuration(document, "bare")
        elif openshift.is_kueue_object(document):
            self._add_kueue_object(document)
        elif version := openshift.operator_version(body):
            self._seen["installer"] = "openshift"
            self._note_version("operator", openshift.kueue_line(version))
        elif kind == "Deployment" and manager.manager_container(body):
            self.add_manager(document)
        elif release := manager.helm_release(body):
            self._add_helm(release, document.place)
        elif not kind and body and body.keys() <= _SECTIONS and not dig(body, "fairSharing", "weight"):
            sentence = "{} has no kind, and was read as Kueue's Configuration."
            self._remarks.assume("kindless-configuration", sentence, str(document.place))
            self._add_configuration(RawDocument(body, document.place, kind="Configuration"), "bare")
        else:
            return kind in ("ConfigMap", "") and self._add_config_map(document)
        return True

    def add_manager(self, document: RawDocument) -> None:
        """Its Deployment, or one of its Pods."""
        body = document.values()
        container = manager.manager_container(body)
        # The Deployment says what all of its pods run.
        if container is None or (document.kind == "Pod" and "deployment" in self._seen):
            return
        name = dig(body, "metadata", "name") if document.kind == "Deployment" else None
        namespace = dig(body, "metadata", "namespace")
        self._note_names(namespace=namespace, deployment=name, config_map=manager.mounted_config_map(body))
        self._note_labels(body)
        tag, is_red_hats = manager.image_tag(container)
        if is_red_hats:
            self._seen["installer"] = "openshift"
            self._note_version("operator", openshift.kueue_line(tag))
        else:
            self._note_version("image", tag)
        if text := manager.flag(container, "feature-gates"):
            self._flag = GatesFlag(text, "flag")

    def add_log(self, configuration: dict[str, Any] | None, gates: dict[str, bool], version: str) -> None:
        """What Kueue logged at its latest start."""
        self._logged_gates = gates
        self._note_version("log", version)
        if configuration and not self._candidates:
            self._remarks.assume("configuration-from-log", "Kueue's configuration was taken from the log.")
            self._add_configuration(RawDocument(configuration, Place("the configuration in the log")), "log")

    def _add_configuration(self, document: RawDocument, form: Any, holder: Any = None) -> None:
        found = decode_object(document, Configuration, self._remarks)
        if not isinstance(found, Configuration):
            return
        # These forms are the whole file that Kueue reads. Any other may be an excerpt.
        is_whole = form in ("config-map", "helm", "log") or isinstance(dig(document.values(), "integrations"), dict)
        if is_whole and not found.integrations.frameworks:
            found = replace(found, integrations=replace(found.integrations, frameworks=(FRAMEWORKS["Job"],)))
        namespace, name = (str(dig(holder, "metadata", key) or "") for key in ("namespace", "name"))
        self._candidates.append(_Candidate(found, form, namespace, name))

    def _add_config_map(self, document: RawDocument) -> bool:
        """The whole ConfigMap, or what was copied from its `data`."""
        body = document.body
        data = body.get("data", body)
        # Other controllers that were made with Kubebuilder use the same key.
        is_named = "kueue" in str(dig(body, "metadata", "name"))
        for key, text in data.items() if isinstance(data, dict) else ():
            if (key == _KEY and (is_named or "kueue" in str(text) or not document.kind)) or (
                isinstance(text, str)
                and f"apiVersion: config.{KUEUE_GROUP}/" in text
                and key.endswith((".yaml", ".yml"))
            ):
                return self._add_text(text, document, "config-map" if document.kind else "bare")
        return False

    def _add_text(self, text: Any, holder: RawDocument, form: str) -> bool:
        inner = RawDocument(self._parsed(text, place_of(holder)), holder.place, kind="Configuration")
        if not isinstance(inner.body, dict) or not stored_kind(inner):
            return False
        self._add_configuration(inner, form, holder.body)
        self._note_labels(holder.body)
        return True

    def _parsed(self, value: Any, place: Place) -> Any:
        from scheduler_core.intake.files.yaml_reader import load

        try:
            return load(value) if isinstance(value, str) else value
        except ValueError as error:
            self._remarks.problem(place, str(error))
            return None

    def _add_helm(self, release: manager.HelmRelease, place: Place) -> None:
        values = self._parsed(release.values, place)
        self._seen["installer"] = "helm"
        self._note_names(namespace=release.namespace)
        self._note_version("chart", release.chart_version)
        self._note_version("values", str(dig(values, "controllerManager", "manager", "image", "tag")))
        if text := manager.gates_flag_of(values):
            self._flag = GatesFlag(text, "helm")
        if text := dig(values, "managerConfig", "controllerManagerConfigYaml"):
            self._add_text(text, RawDocument({}, place), "helm")

    def _add_kueue_object(self, document: RawDocument) -> None:
        self._seen["installer"] = "openshift"
        given = dig(document.body, "spec", "config") or {}
        if config := check(given, openshift.OperatorConfig, place_of(document), self._remarks, "spec.config"):
            is_dumped = bool(dig(document.body, "metadata", "uid"))
            self._candidates.append(_Candidate(config, "operator", is_dumped=is_dumped))

    def _note_names(self, **names: Any) -> None:
        self._seen |= {key: name for key, name in names.items() if name and isinstance(name, str)}

    def _note_labels(self, body: dict[str, Any]) -> None:
        self._note_version("labels", manager.labelled_version(body))
        if manager.is_from_helm(body):
            self._seen["installer"] = "helm"

    def _note_version(self, source: str, text: str) -> None:
        # A tag such as `latest` shows nothing. Nor does a number that is not Kueue's, such as a parent chart's.
        with suppress(UnreadableVersion):
            version = parse_version(text.removeprefix("release-"))
            if version.name.startswith("v0.") and not version.name.startswith("v0.0."):
                self._versions[source] = version

    def merged(self, earlier: Configuration | None) -> Setup:
        """`earlier` is that of a cluster which these documents change. It stays, unless they replace it."""
        chosen = self._chosen()
        installation = self._installation(chosen)
        release = parse_version(installation.release).release if installation.release else ASSUMED
        config = chosen.config if chosen else None
        if isinstance(config, openshift.OperatorConfig):
            config = openshift.configuration_from(config, release < _FIRST_OF_OPERATOR_1_5)
        if config is not None:
            self._check_frameworks(config)
        is_bare = chosen is not None and chosen.form == "bare"
        if config is None and self._flag and earlier:
            config = replace(earlier, feature_gates={}, feature_gates_from="")
        config = merge_gates(config, is_bare, self._flag, self._logged_gates, release, self._remarks)
        source = "assumed" if chosen is None else "log" if chosen.form == "log" else "given"
        return Setup(config, source, installation)

    def _chosen(self) -> _Candidate | None:
        """The last one given, apart from those that the manager does not read."""
        found = self._candidates
        maps = [each for each in found if each.form == "config-map"]
        if maps:
            # The operator has already written its object into the ConfigMap.
            found = [each for each in found if not each.is_dumped]
        namespace, name = self._seen.get("namespace"), self._seen.get("config_map")
        mounted = [each for each in maps if namespace in (None, each.namespace) and name in (None, each.name)]
        for each in (each for each in maps if mounted and each not in mounted):
            found.remove(each)
            sentence = "Kueue's manager does not mount the ConfigMap {}, so that was left out."
            self._remarks.assume("unmounted-configuration", sentence, f"{each.namespace}/{each.name}")
        if any(each.config != found[-1].config for each in found):
            sentence = "Kueue's Configuration was given more than once, with differences. The last one was used."
            self._remarks.assume("several-configurations", sentence)
        return found[-1] if found else None

    def _installation(self, chosen: _Candidate | None) -> Installation:
        fields: dict[str, Any] = (
            {"namespace": openshift.NAMESPACE} if self._seen.get("installer") == "openshift" else {}
        )
        for each in [*self._candidates, *([chosen] if chosen else [])]:
            fields |= {key: name for key, name in (("namespace", each.namespace), ("config_map", each.name)) if name}
        stated = self._stated or Installation()
        self._note_version(stated.release_from or "image", "" if self._versions else stated.release)
        source, version = self._release()
        versions = {each.removeprefix(f"{KUEUE_GROUP}/") for each in self.api_versions if group_of(each) == KUEUE_GROUP}
        if (versions and "v1beta2" not in versions) or (version and version.release < _FIRST_WITH_V1BETA2):
            fields["api_version"] = f"{KUEUE_GROUP}/v1beta1"
        return replace(stated, **fields | self._seen, release=version.name if version else "", release_from=source)

    def _release(self) -> tuple[str, Version | None]:
        shown = [(source, self._versions[source]) for source in RELEASE_SOURCES if source in self._versions]
        if not shown:
            return "", None
        (source, version), *others = shown
        for other, differing in others:
            if differing != version and other != "operator":
                sentence = (
                    f"Kueue is {version.name} by {RELEASE_SOURCES[source]}, and {differing.name} by "
                    f"{RELEASE_SOURCES[other]}. The first was taken as the cluster's release."
                )
                self._remarks.assume("several-releases", sentence)
        if source == "operator":
            sentence = f"The OpenShift operator shows Kueue's minor release only, so {version.name} was assumed."
            self._remarks.assume("patch-release", sentence)
        return source, version

    def _check_frameworks(self, config: Configuration) -> None:
        known = FRAMEWORKS.values()
        for name in config.integrations.frameworks:
            # MXJob's integration was removed in v0.11.
            if name not in known and name != "kubeflow.org/mxjob":
                sentence = (
                    "integrations.frameworks lists {}, which Kueue does not know, so its manager would not start."
                )
                self._remarks.notice(
                    "misconfiguration", "unknown-framework", sentence + did_you_mean(name, known), name
                )
