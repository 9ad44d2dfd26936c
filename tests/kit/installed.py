"""Objects that a real API server accepts, each with the secret `hunter2`."""

from tests.kit.files import job, manager

LABELS = {"control-plane": "controller-manager"}


def installed(namespace, *flags, replicas=1, **options):
    deployment = manager(*flags, namespace=namespace, **options)
    deployment["spec"] |= {"replicas": replicas, "selector": {"matchLabels": LABELS}}
    deployment["spec"]["template"]["metadata"] = {"labels": LABELS}
    deployment["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "TOKEN", "value": "hunter2"}]
    return deployment


def suspended(name, **metadata):
    made = job(name, {"suspend": True}, namespace="vision", annotations={"a": "hunter2"}, **metadata)
    made["spec"]["template"]["spec"] |= {"restartPolicy": "Never"}
    made["spec"]["template"]["spec"]["containers"][0] |= {"image": "task", "args": ["hunter2"]}
    return made
