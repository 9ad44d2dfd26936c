"""The feature gates in force, from the manager's flag, its Configuration and its log.

Kueue takes the flag or the Configuration's `featureGates`, and never both (LoadAndValidateFeatureGates
in pkg/config/validation.go, alike in every release). The log shows what came of that at the last start.
"""

from typing import NamedTuple

from msgspec.structs import replace

from scheduler_core.intake.kinds.manager import parse_gates
from scheduler_core.intake.problems import Remarks
from scheduler_core.kueue.gates import default_gates
from scheduler_core.kueue.versions import Release
from scheduler_core.objects.configuration import Configuration

GATE_SOURCES = {
    "flag": "the manager's --feature-gates flag",
    "helm": "Helm's controllerManager.featureGates",
    "log": "the log",
}


class GatesFlag(NamedTuple):
    text: str
    source: str  # flag or helm.


def merge_gates(
    given: Configuration | None,
    is_bare: bool,
    flag: GatesFlag | None,
    logged: dict[str, bool],
    release: Release,
    remarks: Remarks,
) -> Configuration | None:
    """`is_bare` marks a Configuration outside any ConfigMap, which a person may have written to try a change."""
    config = given or Configuration()
    # Cyclescope wrote it, as a fix or in a capture, so it has all the gates already.
    if config.feature_gates_from:
        return config
    if flag:
        config = _with_flag(config, flag, remarks)
    if logged:
        config = _with_log(config, logged, config.feature_gates if is_bare and not flag else {}, release, remarks)
    return config if given or config.feature_gates else None


def _with_flag(config: Configuration, flag: GatesFlag, remarks: Remarks) -> Configuration:
    where = GATE_SOURCES[flag.source]
    try:
        gates = parse_gates(flag.text)
    except ValueError:
        sentence = (
            f"Each gate in {where} needs a name and true or false, or Kueue's manager does not start. "
            "The replay uses none of those gates."
        )
        remarks.notice("misconfiguration", "unreadable-gates", sentence, title="Kueue would not start")
        return config
    if config.feature_gates:
        sentence = (
            f"Feature gates are set both in {where} and in the Configuration's featureGates, and Kueue's manager "
            "refuses to start with both. Keep them in one place. The replay uses the first, and ignores the "
            "Configuration's {}."
        )
        for gate in config.feature_gates:
            remarks.notice("misconfiguration", "gates-set-twice", sentence, gate, title="Kueue would not start")
    return replace(config, feature_gates=gates, feature_gates_from=flag.source)


def _with_log(
    config: Configuration, logged: dict[str, bool], overrides: dict[str, bool], release: Release, remarks: Remarks
) -> Configuration:
    for gate, is_on in config.feature_gates.items():
        if logged.get(gate, is_on) != is_on:
            sentence = (
                "The log shows that Kueue ran with another value for the feature gate {} than the one that is set. "
                "Kueue reads its gates only when it starts. "
                f"The replay follows {'the Configuration' if gate in overrides else 'the log'}."
            )
            remarks.notice("misconfiguration", "gates-differ-from-log", sentence, gate)
    # The log lists every gate. Only those that somebody set belong in a Configuration.
    defaults = default_gates(release)
    changed = {gate: on for gate, on in logged.items() if gate in config.feature_gates or defaults.get(gate, on) != on}
    gates = config.feature_gates | changed | overrides
    return config if gates == config.feature_gates else replace(config, feature_gates=gates, feature_gates_from="log")
