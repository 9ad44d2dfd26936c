"""A sample of generated clusters, each with what Kueue v0.19.2's own scheduler did with it."""

import gzip
import json

from tests.kit.paths import SAMPLES

with gzip.open(SAMPLES / "kueue-answers.jsonl.gz", "rt") as lines:
    CASES = {case["name"]: case for case in map(json.loads, lines)}
