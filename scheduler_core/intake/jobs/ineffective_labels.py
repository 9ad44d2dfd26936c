"""Kueue's labels and annotations on a written job that have no effect: misspelt, or in the wrong place."""

from scheduler_core.intake.jobs.job import PREFIX, QUEUE_NAME, GenericJob
from scheduler_core.intake.problems import Remarks
from scheduler_core.intake.schema.spelling import near

_LABEL, _ANNOTATION = "a label of the job", "an annotation of the job"
_POD_LABEL, _POD_ANNOTATION = "a label of the pod template", "an annotation of the pod template"
_LABELS = [QUEUE_NAME, f"{PREFIX}priority-class", f"{PREFIX}max-exec-time-seconds", f"{PREFIX}pod-group-name"]
# Where Kueue reads each. A misplaced queue name is a matter for rules.py.
_HOMES = {
    f"{PREFIX}priority-class": _LABEL,
    f"{PREFIX}max-exec-time-seconds": _LABEL,
    f"{PREFIX}job-min-parallelism": _ANNOTATION,
    **{f"{PREFIX}podset-{kind}-topology": _POD_ANNOTATION for kind in ("required", "preferred", "unconstrained")},
}


def check_labels(job: GenericJob, remarks: Remarks) -> None:
    subject = job.subject
    for label in job.metadata.labels:
        if "ueue" in label and label not in _LABELS and label not in _HOMES and (meant := near(label, _LABELS, 0.9)):
            remarks.notice(
                "misconfiguration",
                "misspelt-label",
                f"The label {label} of {{}} has no effect. Did you mean {meant}?",
                subject,
            )
    places = {
        _LABEL: set(job.metadata.labels),
        _ANNOTATION: set(job.metadata.annotations),
        _POD_LABEL: {key for role in job.roles for key in role.template.metadata.labels},
        _POD_ANNOTATION: {key for role in job.roles for key in role.template.metadata.annotations},
    }
    if job.kind == "Deployment":  # Its pods are what Kueue queues.
        places[_LABEL] |= places[_POD_LABEL]
    for key, home in _HOMES.items():
        wrong = next((place for place, keys in places.items() if key in keys), None)
        if wrong and key not in places[home]:
            remarks.notice(
                "misconfiguration",
                "misplaced-label",
                f"{key} has no effect on {{}} as {wrong}. Make it {home}.",
                subject,
            )
