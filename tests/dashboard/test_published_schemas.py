"""The OpenAPI description and the JSON Schemas, against real answers."""

import json
import re

import jsonschema
import openapi_spec_validator
import pytest

from dashboard.api import schemas
from tests.dashboard.test_access_control import routes
from tests.kit.runs import busy, stuck
from tests.kit.servers import until


def check(spec, schema, value):
    jsonschema.validate(value, {**schema, "components": spec["components"]})


def check_response(spec, path, method, response):
    responses = spec["paths"][path][method]["responses"]
    expected = (
        responses[str(response.status_code)] if response.status_code < 400 else spec["components"]["responses"]["Error"]
    )
    if response.status_code != 204 and (content := expected["content"][response.headers["Content-Type"]]):
        check(spec, content["schema"], response.json())


def test_the_description_is_valid_and_names_every_route_of_the_api():
    spec = schemas.openapi()
    openapi_spec_validator.validate(spec)

    ours = {
        "/" + re.sub("<id:.*?>", "{id}", each) for each in routes() if each.startswith(("api/replays", "api/clusters"))
    }
    what_ifs = {f"/r/{{id}}/whatif/{name}" for name in ("forks", "fixes", "shrink")}
    assert set(spec["paths"]) == ours | what_ifs | {"/healthz"}


def test_every_operation_answers_as_described(server):
    spec = server.http.get("/api/openapi.json").json()
    replay_id = server.upload(stuck(cycles=50))
    bodies = {"createReplay": {"files": {"files": busy()}}, "renameReplay": {"json": {"name": "New"}}}
    bodies["forkReplay"] = {"json": {"edits": [{"type": "SetRetryLimit", "value": 3}]}}
    bodies["createChange"] = bodies["createReplay"]
    params = {"finding": 0} | server.http.post(f"/api/replays/{replay_id}/changes", files={"files": busy()}).json()
    server.http.post(usage := f"/api/replays/{replay_id}/usage")
    until(lambda: server.http.get(usage).json()["status"] == "done")
    paths = {path: item for path, item in spec["paths"].items() if not path.startswith("/api/clusters")}
    operations = [(path, method) for path, item in paths.items() for method in item if method != "parameters"]

    for message in server.messages(replay_id):
        check(spec, {"$ref": "#/components/schemas/Message"}, message)
    for path, method in sorted(operations, key=lambda operation: operation == ("/api/replays/{id}", "delete")):
        body = bodies.get(spec["paths"][path][method]["operationId"], {})
        for target in ("nosuchreplay", replay_id):
            response = server.http.request(method, path.format(id=target), params=params, **body)
            check_response(spec, path, method, response)
        assert response.is_success or path.endswith("/sharing"), (method, path)


@pytest.mark.parametrize(("name", "part"), [("fixes", "fixes"), ("shrink", "dump")])
def test_the_result_of_a_search_is_as_described(server, name, part):
    path = f"/r/{{id}}/whatif/{name}"
    address = path.format(id=server.upload(stuck(cycles=50))) + "?finding=0"

    server.http.post(address)
    until(lambda: server.http.get(address).json()["status"] != "running")

    check_response(schemas.openapi(), path, "get", response := server.http.get(address))
    assert response.json()["result"][part]


def test_sharing_answers_as_described(people):
    replay = people.owner.user.replays.create(name="test")
    response = people.owner.patch(f"/api/replays/{replay.id}/sharing", {"link": True}, "application/json")

    assert response.status_code == 200
    check_response(schemas.openapi(), "/api/replays/{id}/sharing", "patch", response)


def test_the_report_schema_takes_a_real_report_and_not_a_wrong_one(server):
    schema = server.http.get("/api/report.json").json()
    report = server.report(server.upload(stuck(cycles=50)))
    jsonschema.validate(report, schema)

    report["cycles"][0]["entries"][0]["outcome"] = "accepted"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(report, schema)


@pytest.mark.parametrize(
    ("spec", "valid"),
    [
        ({"start": "2026-01-01T12:00:00Z", "maxCycles": 30, "events": [{"at": 7, "finish": "research/job-0"}]}, True),
        ({"maxCycles": "many"}, False),
        ({"runSeconds": ["research/job-0"]}, False),
        ({"start": "noon"}, False),
    ],
)
def test_the_scenario_schema_agrees_with_the_reader(server, spec, valid):
    validator = jsonschema.Draft202012Validator(server.http.get("/api/scenario.json").json())
    name, data = busy(**spec)

    assert validator.is_valid(json.loads(data)["items"][-1]) is valid
    assert server.http.post("/api/replays", files={"files": (name, data)}).is_success is valid
