"""Turns documents and files into a Cluster, the way that a user's files are read."""

import io
import json

import pytest

from scheduler_core.intake import Refused, Source, read, read_json
from scheduler_core.intake.writing import to_yaml


def item(kind, name, namespace=None, api="kueue.x-k8s.io/v1beta2", metadata=None, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **(metadata or {})}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **fields}


def scenario(**spec):
    return {"apiVersion": "cyclescope/v1", "kind": "Scenario", "spec": spec}


def flattened(items):
    return [each for part in items for each in (part if isinstance(part, list) else [part])]


def listed(*items, **spec):
    """A List of just these items, and a Scenario if any of its fields are given."""
    return {"apiVersion": "v1", "kind": "List", "items": flattened(items) + ([scenario(**spec)] if spec else [])}


def read_dump(document):
    return read_json(json.dumps(document).encode(), "test.json")


def cluster_of(*items, **spec):
    return read_dump(listed(*items, **spec))


def read_files(*contents):
    """Each is a file: bytes, text, a document or a list of documents."""
    return read(Source(f"file{n}", io.BytesIO(_as_bytes(each))) for n, each in enumerate(contents, 1))


def _as_bytes(content):
    if isinstance(content, dict | list):
        content = to_yaml([content] if isinstance(content, dict) else content)
    return content.encode() if isinstance(content, str) else content


def read_named(files, optional=False):
    """By their names, as when they are uploaded together."""
    return read(Source(name, io.BytesIO(_as_bytes(each)), optional) for name, each in files.items())


def read_folder(files):
    return read_named(files, optional=True)


def refused(reader, *given):
    with pytest.raises(Refused) as caught:
        reader(*given)
    return str(caught.value)


def refusal(*contents):
    return refused(read_files, *contents)
