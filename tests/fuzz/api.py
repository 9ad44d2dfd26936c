"""Runs schemathesis against a `cyclescope up` of its own, on loopback: python -m tests.fuzz.api SECONDS [SEED]

Each answer must be a result or a clear refusal, in the form that the API's description gives.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from replay.local.files import read_paths
from scheduler_core.analysis.experiments.edits import FIELDS
from tests.kit.paths import ROOT
from tests.kit.servers import Up

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
EXAMPLE = ROOT / "dashboard/viewer/examples/fair-sharing-loop.yaml"
KINDS = ["ClusterQueue", "LocalQueue", "Workload", "ResourceFlavor"]
ROOMY = {"CYCLESCOPE_CONCURRENT_RUNS": 100_000, "CYCLESCOPE_UPLOADS_PER_HOUR": 100_000}


def main(seconds, seed="1"):
    with tempfile.TemporaryDirectory() as folder, Up(Path(folder, "data"), **ROOMY) as server:
        replay_id = server.upload(EXAMPLE)
        # Made-up ids would all get 404, and deleting this replay would end the fun.
        Path(folder, "schemathesis.toml").write_text(
            f'[parameters]\n"path.id" = "{replay_id}"\n'
            '[[operations]]\ninclude-operation-id = "deleteReplay"\nparameters = {"path.id" = "nosuchreplay"}\n'
        )
        Path(folder, "openapi.json").write_text(
            json.dumps(with_real_names(server.http.get("/api/openapi.json").json()))
        )
        command = [sys.executable, "-m", "schemathesis.cli", "run", "openapi.json", "--url", server.url]
        command += ["--checks", CHECKS, "--phases", "examples,coverage,fuzzing", "--max-time", seconds, "--seed", seed]
        status = subprocess.run([*command, "--continue-on-failure"], cwd=folder, check=False).returncode
        return status or blame_for_failed_runs(server)


def with_real_names(description):
    """Edits of made-up objects are all refused at the door. The negative cases still try those."""
    cluster, schemas = read_paths([EXAMPLE]), description["components"]["schemas"]
    keys = {kind: [each.key for each in cluster.objects if each.kind == kind] for kind in KINDS}
    names = {
        "SetField": {"kind": KINDS, "key": [key for kind in KINDS for key in keys[kind][:1]], "field": list(FIELDS)},
        "SetQuota": {"key": keys["ClusterQueue"], "flavor": keys["ResourceFlavor"], "resource": ["nvidia.com/gpu"]},
        "SetGate": {"name": ["PartialAdmission", "FlavorFungibility", "TopologyAwareScheduling"]},
        "Submit": {"queue": keys["LocalQueue"]},
        "Finish": {"workload": keys["Workload"]},
        "Fail": {"name": keys["Workload"]},
        "SetTime": {"key": keys["Workload"]},
    }
    for edit, fields in names.items():
        schemas[edit]["properties"] |= {field: {"enum": values} for field, values in fields.items()}
    request = schemas["ForkRequest"]
    request["required"] = ["edits"]
    request["properties"] = {
        "edits": request["properties"]["edits"] | {"minItems": 1, "maxItems": 2},
        "cycle": {"enum": [None, 1, 2, 9]},
    }
    forks = description["paths"]["/r/{id}/whatif/forks"]
    forks["parameters"] = forks["parameters"][:1]
    return description


def blame_for_failed_runs(server):
    """A fork or an upload that was accepted has to replay too."""
    address, errors, count = "/api/replays", set(), 0
    while address:
        page = server.http.get(address).raise_for_status().json()
        errors |= {server.wait(each["id"]).get("error") for each in page["replays"]} - {None, ""}
        address, count = page["next"], count + len(page["replays"])
    print(f"{count} replays were made.")
    return "\n".join(sorted(errors)) or 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
