"""What must hold of any input, however damaged."""

from itertools import islice
from unittest.mock import patch

import msgspec

from scheduler_core.clock.step import frames
from scheduler_core.cluster import Cluster
from scheduler_core.intake import Refused
from scheduler_core.intake.files import pasted, yaml_lists, yaml_reader
from scheduler_core.intake.problems import Place, Remarks
from scheduler_core.intake.redaction.redactor import redact

SPLINTERS = [
    *(b"\n", b"\n---\n", b"\n```\n", b"\ncat <<EOF\n", b"\nEOF\n", b"\n$ kubectl get\n", b"\n...\n", b"\t", b"\0"),
    *(b"&a ", b"*a", b"<<: ", b"? ", b"- ", b": ", b"[", b"{", b"}", b'"', b"|", b"!!int ", b"!x ", b"\xff", b"\r"),
    *(b"\nitems:\n", b"\\ud800", b"1e999", b"%", b"\xef\xbb\xbf", b"\xe2\x80\xa8"),
]


def survives(reading):
    """Whether the input was accepted."""
    try:
        cluster = reading()
    except Refused as refusal:
        assert str(refusal).replace("\n", "").isprintable()
        return False
    assert msgspec.json.decode(msgspec.json.encode(cluster), type=Cluster).objects == cluster.objects
    for _ in islice(frames(cluster), 30):
        pass
    redact(cluster)
    return True


def lists_agree(text):
    """Whether the reader of big Lists gives what the general one does, with both taking the text for a big one."""

    text = pasted.tidied(text.decode(errors="replace").encode())

    def outcome(read):
        remarks = Remarks()
        try:
            documents = [(repr(each.body), each.place, each.kind) for each in read(text, Place("dump"), remarks)]
        except Refused as refusal:
            return str(refusal)
        # libyaml looks ahead, so how many items come before a fault differs. Either way the input is refused.
        return remarks.problems or documents

    with patch.object(yaml_lists, "WRITTEN_BYTES", 0), patch.object(yaml_reader, "WRITTEN_BYTES", 0):
        return outcome(yaml_lists.read_list) == outcome(yaml_reader.read_yaml)
