"""Manifests as they are pasted into issues and chats."""

import json
import textwrap

import pytest

from scheduler_core.intake.writing import to_yaml
from tests.kit.files import ITEMS, LIST, QUEUES, assumptions, by_key, job, notices
from tests.kit.reading import read_files, refusal

QUEUE = QUEUES.split("---\n")[1]
README = to_yaml([{"apiVersion": "v1", "kind": "ConfigMap", "data": {"README": "Run:\n```\nmake\n```\n"}}])
DIFF = (
    "--- a/q.yaml\n+++ b/q.yaml\n@@ -1,3 +1,3 @@\n kind: ClusterQueue\n spec:\n-  cohortName: lab\n+  cohortName: x\n"
)


def selected(text, indent="    "):
    return textwrap.indent(text, indent).lstrip()


FORMS = {
    "a first line that lost its indentation": selected(QUEUES),
    "the same in each document": "---\n".join(selected(each, "  ") for each in QUEUES.split("---\n")),
    "the same in a List": selected(to_yaml([LIST])),
    "the same in a sequence": selected(to_yaml([ITEMS]), "  "),
    "the same from a separator": selected(f"---\n{QUEUES}"),
    "the same in a fence": f"```yaml\n{selected(QUEUES)}```\n",
    "fences on the manifest's lines": f"Queues:\n\n```{QUEUES.strip()}```\n\nWhy?",
    "a language before the first line": f"```yaml {QUEUES}```",
    "a fence after prose": f"I applied: ```yaml\n{QUEUES}```\nand waited.",
    "only a closing fence": f"{QUEUES.strip()}```",
    "one line": f"```{json.dumps(LIST)}```",
    "only the fences indented": f"Queues:\n  ```yaml\n{QUEUES}  ```\nWhy?",
    "only the opening fence in a list": f"1. Apply:\n   ```yaml\n{QUEUES}```\n2. Wait.\n",
    "only the closing fence indented": f"```yaml\n{QUEUES}      ```\nWhy?",
    "all far indented": "Queues:\n" + textwrap.indent(f"```\n{QUEUES}```\n", " " * 8) + "Why?",
    "a fence as a list's item": "- " + selected(f"```yaml\n{QUEUES}```\n", "  "),
    "a quotation in a list": "- You wrote:\n" + textwrap.indent(f"```\n{QUEUES}```\n", "  > "),
    "tildes": f"<details>\n~~~yaml\n{QUEUES}~~~\n</details>",
    "a fence never closed": f"```yaml\n{QUEUES}",
    "a fence in a string": f"```yaml\n{README}---\n{QUEUES}```\n",
    "YAML's own end of a document": QUEUES.replace("---", "...\n---") + "...\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_objects(form):
    cluster = read_files(FORMS[form])

    assert by_key(cluster) == by_key(read_files(QUEUES))
    assert notices(cluster) == ""


@pytest.mark.parametrize(
    ("before", "after"), [("Hi\n\n```", "```"), ("Hi\n- a\n  ```\n", "  ```"), (f"{DIFF}\nNow:\n```\n", "```")]
)
def test_a_fault_keeps_its_line(before, after):
    text = before + QUEUES.replace(": Any", ": 1").strip() + after

    assert refusal(text).startswith(f"file1, line {before.count(chr(10)) + 14}: ClusterQueue research")


@pytest.mark.parametrize("diff", [f"```diff\n{DIFF}```", f"```\n{DIFF.split('@@')[2]}```", DIFF])
def test_a_diff_is_left_out(diff):
    cluster = read_files(f"```\n{QUEUES}```\n{diff}")

    assert by_key(cluster) == by_key(read_files(QUEUES))
    assert "A diff was left out" in assumptions(cluster)
    assert "this is a diff" in refusal(diff)


@pytest.mark.parametrize(
    "part",
    [
        "apiVersion: kueue.x-k8s.io/v1beta2\nkind: Workload\nmetadata:...\nspec:\n  podSets:...\n  queueName: jobs\n",
        "apiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue\nmetadata:\n  name: other\nspec: {...}\n",
        "kind: Workload\nmetadata:\n  ...\nstatus:\n  conditions: []\n",
        QUEUE.partition("  cohortName")[0] + "  ...\n  stopPolicy: Hold\n",
        to_yaml([job()]).replace("cpu: ", "cpu: …\n            memory: "),
    ],
    ids=["folded", "a folded spec", "no name", "a second copy", "a value"],
)
@pytest.mark.parametrize("between", ["---\n", "```\nAnd:\n```\n"])
def test_an_abridged_object_is_left_out_with_a_finding(part, between):
    cluster = read_files(f"```\n{QUEUES}{between}{part}```\n")

    assert by_key(cluster) == by_key(read_files(QUEUES))
    assert "Part of an object was left out" in notices(cluster)


def test_an_abridged_object_is_replayed_if_the_rest_is_whole():
    shortened = to_yaml([job()]).replace("name: task", "name: task\n        args: [...]\n        command:...")

    assert by_key(read_files(QUEUES, shortened)) == by_key(read_files(QUEUES, job()))


def test_a_fault_in_an_abridged_object_is_still_an_error():
    assert "Did you mean Any?" in refusal(QUEUES.replace(": Any", ": any\n  ..."))
