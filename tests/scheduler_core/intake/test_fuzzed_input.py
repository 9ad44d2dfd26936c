"""Whatever is given is either refused with a message, or can be stored and replayed.

CYCLESCOPE_FUZZ_ROUNDS=20000 runs it for longer.
"""

import copy
import gzip
import json
import os
import random
from functools import cache

import pytest

from scheduler_core.intake import read_json
from scheduler_core.intake.writing import to_yaml
from tests.kit.files import ITEMS, QUEUES, job, one_of_each_job, suite_dumps, tarred, zipped
from tests.kit.fuzzing import SPLINTERS, survives
from tests.kit.reading import read_files

ROUNDS = int(os.environ.get("CYCLESCOPE_FUZZ_ROUNDS", "500"))
VALUES = [
    *(None, True, 0, -1, 1, 3, 2**31 - 1, 2**63, 1.5, 1e300, 1e-300, [], {}, [None], [[]], [{}], {"name": "x"}),
    *("", " ", "0", "-5", "1e99", "9" * 70, "1Gi", "x", "a/b", "é", "\x1b[2J", "{}", "0s", "99999h", "Any", "True"),
    *("2026-02-30T00:00:00Z", "2999-12-31T23:59:59Z", "1900-01-01T00:00:00+14:00", "Pod", "Job", "List", "Scenario"),
]


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


@cache
def seeds():
    manifests = [*ITEMS, *one_of_each_job()]
    return [json.dumps(each) for each in [*suite_dumps(3), *[manifests] * 10]]


def with_odd_values(chance):
    dump = json.loads(chance.choice(seeds()))
    places = list(slots(dump))
    for holder, key in chance.sample(places, chance.randint(1, 3)):
        if isinstance(holder, dict) and chance.random() < 0.25:
            del holder[key]
        else:
            other, other_key = chance.choice(places)
            donor = other.get(other_key) if isinstance(other, dict) else other[other_key]
            holder[key] = copy.deepcopy(donor if chance.random() < 0.2 else chance.choice(VALUES))
    return json.dumps(dump).encode()


@cache
def files():
    text = (QUEUES + "---\n" + to_yaml([job()])).encode()
    tar = gzip.decompress(tarred({"a.yaml": text}))[:2048]
    packed = [tar, zipped({"a.yaml": text}), gzip.compress(text, mtime=0), text.decode().encode("utf-16")]
    return [text, text, b"Look:\n```yaml\n%b```\n" % text, seeds()[-1].encode(), *packed]


def with_odd_bytes(chance):
    data = bytearray(chance.choice(files()))
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data) + 1)
        splinter = chance.choice([*SPLINTERS, b"", chance.randbytes(1)])
        data[start : start + chance.choice([0, 0, 1, len(splinter), len(splinter), 20, 10_000])] = splinter
    return bytes(data)


@pytest.mark.parametrize(
    "attempt",
    [lambda chance: read_json(with_odd_values(chance), "dump"), lambda chance: read_files(with_odd_bytes(chance))],
    ids=["values", "bytes"],
)
def test_damaged_input_is_refused_or_replayed(attempt):
    accepted = 0
    for seed in range(ROUNDS):
        try:
            accepted += survives(lambda seed=seed: attempt(random.Random(seed)))
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert ROUNDS // 20 < accepted < ROUNDS
