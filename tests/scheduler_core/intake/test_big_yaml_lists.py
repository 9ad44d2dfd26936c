"""A big List is read a line at a time, and gives exactly what libyaml's events give."""

import gzip
import json
import random

import pytest
import yaml

from scheduler_core.intake import Refused
from scheduler_core.intake.files import yaml_lists
from scheduler_core.intake.files.yaml_reader import read_yaml
from scheduler_core.intake.problems import Place, Remarks
from tests.kit.fuzzing import SPLINTERS, lists_agree
from tests.kit.paths import SAMPLES

ODD_ITEM = {
    "kind": "Odd",
    "folded": "a long sentence: with # marks, " * 9,
    "script": "#!/bin/sh\n  make && run\n\n\n",
    "quoted": ["", " x", "yes", "0755", "it's", 'a "b" \\', "é\u2028", "*", "- x", "a: b", "{}", "2026-01-01"],
    "plain": [None, True, 0, -1, 1.5, 2**70, "-v", "--flag=1", "a:b", "a#b", "/bin/sh", {}, []],
    "f:spec": {".": {}, 'k:{"uid":"1"}': {"true": 1, "": 2}},
    "nested": [[1, 2], {"a": [{"b": None}], "c": {"d": []}}],
}


def as_kubectl_prints(items):
    return b"\napiVersion: v1\nitems:\n%bkind: List\n" % yaml.dump(items, Dumper=yaml.CDumper).encode()


def real_items():
    return json.loads(gzip.decompress((SAMPLES / "intake/all.json.gz").read_bytes()))["items"]


def test_a_real_dump_needs_libyaml_only_for_its_last_item(monkeypatch):
    handed_over = []
    monkeypatch.setattr(yaml_lists, "read_yaml", lambda *given: handed_over.append(given[0]) or read_yaml(*given))
    monkeypatch.setattr(yaml_lists, "WRITTEN_BYTES", 0)
    items = real_items()
    text = as_kubectl_prints(items)

    documents = list(yaml_lists.read_list(text, Place("dump"), Remarks()))

    assert [each.body for each in documents[:-1]] == items
    assert [len(each.strip().split(b"\n- ")) for each in handed_over] == [2]
    assert lists_agree(text)


@pytest.mark.parametrize("field", ODD_ITEM)
def test_every_way_to_write_a_value_gives_that_value(field):
    item = {"kind": "Odd", field: ODD_ITEM[field]}
    for style in (None, "|", ">", '"'):
        assert lists_agree(b"\napiVersion: v1\nitems:\n" + yaml.dump([item] * 2, default_style=style).encode())
    assert yaml_lists.read_item(yaml.dump([item]).encode().rstrip(b"\n")) == item


def test_an_alias_still_finds_its_anchor_and_the_limits_still_hold():
    opening = b"\napiVersion: v1\nitems:\n- kind: A\n"
    assert lists_agree(opening + b"- kind: B\n  a: &x 1\n- kind: C\n  a: *x\n- kind: D\n")

    deep = b"".join(b"  " * depth + b"a:\n" for depth in range(1, 120))
    with pytest.raises(Refused, match="dump, line 103: the nesting"):
        list(yaml_lists.read_list(opening + deep + b"- kind: B\n" * 200_000, Place("dump"), Remarks()))


def test_damage_gives_the_same_objects_and_the_same_complaints():
    odd = [{"kind": "Odd", field: value} for field, value in ODD_ITEM.items()]
    texts = [as_kubectl_prints(odd), as_kubectl_prints(real_items()[-3:])]
    for seed in range(1500):
        chance = random.Random(seed)
        text = bytearray(chance.choice(texts))
        start = chance.randrange(24, len(text))
        text[start : start + chance.choice([0, 1, 2])] = chance.choice([*SPLINTERS, b"", b" ", b"  ", b" #", b"'"])
        assert lists_agree(bytes(text)), f"seed {seed}"


def test_an_item_that_starts_below_its_dash_has_that_line():
    assert lists_agree(b"apiVersion: v1\nitems:\n- \n  kind: A\n- kind: B\n")
