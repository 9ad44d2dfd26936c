"""Fuzzes one of our readers with atheris: python -m tests.fuzz.readers TARGET SECONDS [FOLDER]

Each input must give a result or a clear refusal. One that does not is saved in FOLDER, by default the current one.
"""

import gzip
import json
import os
import sys
import tempfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import atheris

os.environ["CYCLESCOPE_PLAIN_PYTHON"] = "1"  # Compiled code gives no coverage.

with atheris.instrument_imports(include=["scheduler_core", "replay.storage"]):
    import msgspec
    import yaml

    from replay.storage import archive
    from scheduler_core.analysis.indexes.builder import TimelineBuilder
    from scheduler_core.analysis.run import run
    from scheduler_core.clock.step import Options
    from scheduler_core.intake import Refused, routing  # noqa: F401 - Or it is imported late, and not instrumented.
    from scheduler_core.intake.writing import to_yaml
    from scheduler_core.trace.frames import Frame
    from scheduler_core.trace.playhead import Playhead
    from tests.kit.files import ITEMS, QUEUES, job, one_of_each_job, suite_dumps
    from tests.kit.fuzzing import lists_agree, survives
    from tests.kit.paths import SAMPLES
    from tests.kit.reading import read_files

LONGEST = 24_000


def any_file(data):
    with suppress(Refused):  # Redaction may refuse what the reader took.
        survives(lambda: read_files(data))


def log(data):
    def reading():
        cluster = read_files(data)
        if cluster.history is not None:
            run(cluster)
        return cluster

    with suppress(Refused):
        survives(reading)


def export(data):
    """What the reader lets through has to be playable, as the worker will play it."""
    try:
        _, cluster, _, frames = archive.read("export", BytesIO(data))
    except Refused as refusal:
        assert str(refusal).replace("\n", "").isprintable()
        return
    builder, playhead = TimelineBuilder(cluster), Playhead()
    for frame in map(msgspec.json.Decoder(Frame).decode, BytesIO(frames)):
        builder.see(frame)
        playhead.play(frame)
    builder.encode()


def big_list(data):
    assert lists_agree(b"apiVersion: v1\nitems:\n- " + data)


def dumps():
    jobs = [[*ITEMS, each] for each in one_of_each_job()]
    return [*map(json.dumps, [*suite_dumps(2), *jobs]), *map(to_yaml, jobs)]


def pasted_texts():
    text = QUEUES + "---\n" + to_yaml([job()])
    return [
        f"It is stuck.\n\n```yaml\n{text}```\n\n<details>\n```\n$ kubectl get workloads\nNAME  QUEUE\n```",
        f"me@box:~$ cat <<EOF | kubectl apply -n ml -f -\n{text}EOF\nclusterqueue.kueue.x-k8s.io/a created\n",
        "".join(f"> {line}\r\n" for line in text.replace("spec:\n", "spec:\n  ...\n").splitlines()),
        "".join(f"    {line}\n" for line in text.splitlines()),
    ]


def logs():
    texts = [gzip.decompress(path.read_bytes()) for path in sorted(SAMPLES.glob("recorded/*/kueue.log.gz"))]
    lines = [[line for line in text.splitlines(True) if b"scheduler" in line or b"orkload" in line] for text in texts]
    return [b"".join(each[first : first + 25]) for each in lines for first in (0, len(each) // 3, len(each) // 2)]


def exports():
    for dump in suite_dumps(2):
        cluster, frames = read_files(json.dumps(dump)), []
        report = run(cluster, Options(detail=True), frames.append).report
        cluster, report, *frames = map(msgspec.json.encode, [cluster, report, *frames])
        yield gzip.decompress(archive.write("name", cluster, report, frames))


def lists():
    folded = {"kind": "A", "a": "long: # words " * 9, "b": "x\n y\n\n", "c": [[1], {}, "", None, {"d": "é"}]}
    return [yaml.dump([each, ITEMS[0]]).removeprefix("- ") for each in [folded, job()]]


TARGETS = {
    "dumps": (any_file, dumps),
    "pasted": (any_file, pasted_texts),
    "logs": (log, logs),
    "exports": (export, exports),
    "lists": (big_list, lists),
}


def main(target, seconds, folder="."):
    attempt, seeds = TARGETS[target]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds()):
            if len(data := seed.encode() if isinstance(seed, str) else seed) <= LONGEST:
                Path(corpus, str(number)).write_bytes(data)
        flags = [f"-max_total_time={seconds}", f"-max_len={LONGEST}", "-timeout=30", "-verbosity=0"]
        atheris.Setup([target, corpus, *flags, "-print_final_stats=1", f"-artifact_prefix={folder}/{target}-"], attempt)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
