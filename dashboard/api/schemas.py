"""JSON Schemas and the OpenAPI description, made from the structs that the code itself uses."""

from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import yaml
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from dashboard.api import views
from dashboard.api.clusters import ClusterState, StretchRequest
from dashboard.responses import json_response
from dashboard.sharing.views import Sharing, SharingChange
from dashboard.whatif.forks import Forked, ForkRequest
from replay import __version__
from scheduler_core.analysis.experiments.fixes.search import Found
from scheduler_core.analysis.experiments.shrink.attachment import Attachment
from scheduler_core.analysis.live.stories import Story
from scheduler_core.analysis.live.strip import Strip
from scheduler_core.analysis.live.tally import ClusterNow
from scheduler_core.analysis.overview.figures import Overview
from scheduler_core.analysis.report import Report
from scheduler_core.objects.scenario import Scenario
from scheduler_core.trace.frames import Cycle, Fold

Schema = dict[str, Any]

_DEFS = "#/$defs/"
_COMPONENTS = "#/components/schemas/"


@login_not_required
@require_safe
def published(request: HttpRequest, name: str) -> HttpResponse:
    documents = {"openapi": openapi, "scenario": scenario_schema, "report": report_schema}
    if name not in documents:
        raise Http404
    return json_response(documents[name]())


@cache
def scenario_schema() -> Schema:
    definitions = _definitions([Scenario], _DEFS)
    scenario = definitions["Scenario"]
    scenario["properties"]["apiVersion"] = {"const": Scenario.API_VERSION}
    # What is applied is any manifest that can be uploaded, and not our stripped form of it.
    definitions["Event"]["properties"]["apply"] = {"type": "object", "required": ["kind"]}
    definitions["Event"]["properties"]["failNode"] = {"type": "string"}  # Reading makes it an `apply`.
    return _document("Scenario", definitions)


@cache
def report_schema() -> Schema:
    return _document("Report", _report_definitions(_DEFS))


@cache
def openapi() -> Schema:
    document: Schema = yaml.safe_load(Path(__file__).with_name("openapi.yaml").read_text())
    bodies = [views.Accepted, views.State, views.Listing, views.Rename, Sharing, SharingChange, Overview]
    bodies += [ForkRequest, Forked, Found, Attachment]
    bodies += [ClusterState, ClusterNow, Strip, Story, StretchRequest]
    document["info"]["version"] = __version__
    document["components"]["schemas"] |= _definitions(bodies, _COMPONENTS)
    document["components"]["schemas"] |= _reachable("Report", _report_definitions(_COMPONENTS))
    return document


def _report_definitions(prefix: str) -> dict[str, Schema]:
    # msgspec cannot describe a union of structs that have no tag, so `cycles` is filled in by hand.
    fields: list[Any] = [
        (
            field.name,
            list[Any] if field.name == "cycles" else field.type,
            msgspec.field(default=field.default)
            if field.default_factory is msgspec.NODEFAULT
            else msgspec.field(default_factory=field.default_factory),
        )
        for field in msgspec.structs.fields(Report)
    ]
    definitions = _definitions([msgspec.defstruct("Report", fields, rename="camel"), Cycle, Fold], prefix)
    definitions["Report"]["properties"]["cycles"]["items"] = {
        "anyOf": [{"$ref": f"{prefix}Cycle"}, {"$ref": f"{prefix}Fold"}]
    }
    return definitions


def _definitions(types: list[Any], prefix: str) -> dict[str, Schema]:
    _, definitions = msgspec.json.schema_components(types, ref_template=prefix + "{name}")
    # Python's end-of-text anchor means nothing to the regular expressions of JSON Schema.
    text = msgspec.json.encode(definitions).replace(rb"\\Z", b"$")
    return msgspec.json.decode(text, type=dict[str, Schema])


def _document(root: str, definitions: dict[str, Schema]) -> Schema:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "$ref": _DEFS + root, "$defs": _reachable(root, definitions)}


def _reachable(root: str, definitions: dict[str, Schema]) -> dict[str, Schema]:
    kept: dict[str, Schema] = {}
    pending: list[Any] = [{"$ref": root}]
    while pending:
        match pending.pop():
            case {"$ref": str(target)}:
                name = target.rpartition("/")[2]
                if name not in kept:
                    kept[name] = definitions[name]
                    pending.append(kept[name])
            case dict(mapping):
                pending += mapping.values()
            case list(items):
                pending += items
    return kept
