import yaml

from replay.live.kinds import KINDS
from tests.kit.clusters import plural
from tests.kit.paths import ROOT


def test_the_roles_grant_reading_what_a_capture_reads_and_nothing_else():
    reader, log_reader = yaml.safe_load_all((ROOT / "deploy/cluster-role.yaml").read_text())

    granted = {(group, name) for rule in reader["rules"] for group in rule["apiGroups"] for name in rule["resources"]}
    assert granted == {(group, plural(kind)) for group, kind in KINDS} | {("", "events")}
    assert {verb for rule in reader["rules"] for verb in rule["verbs"]} == {"get", "list", "watch"}
    assert log_reader["rules"] == [{"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]}]
