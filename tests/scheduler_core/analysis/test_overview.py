import json

from replay.cli import main
from scheduler_core.analysis.in_force import settings_in_force
from scheduler_core.analysis.overview.figures import is_big, overview_of
from scheduler_core.analysis.run import run
from tests.kit.files import QUEUES, config_map, manager
from tests.kit.kueue import GPU, cluster, cohort, dump, fair_sharing_loop, queue, running, workload
from tests.kit.nodes import node
from tests.kit.reading import read_files, scenario

DOWN = node("down", **{GPU: 8})
DOWN["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
ITEMS = [
    *(node("up-1", **{GPU: 8}), node("up-2", **{GPU: 8}), DOWN),
    cohort("org"),
    *queue("owner", 8, cohort="org"),
    *queue("borrower", 6, cohort="org", limits={"borrowingLimit": 8}),
    running("borrower/big", 14),
    workload("owner/owed", 8, age=7200),
    *(workload(f"borrower/job-{number}", 1, age=number) for number in range(40)),
]


def test_the_figures_of_a_busy_cluster():
    overview = overview_of(run(cluster(*ITEMS)))

    assert (overview.total.used, overview.total.idle, overview.total.down) == (14, 2, 8)
    assert [(each.id, each.nominal, each.used, each.borrowed, each.waiting) for each in overview.teams] == [
        ("cohort/org", 14, 14, 0, 41),
        ("queue/borrower", 6, 14, 8, 40),
        ("queue/owner", 8, 0, 0, 1),
    ]
    assert [(each.cause, len(each.workloads), each.workloads[0].name) for each in overview.waiting] == [
        ("borrowing-limit", 40, "job-39"),
        ("quota-lent", 1, "owed"),
    ]


def test_the_terminal_fits_a_big_cluster_on_one_screen_and_a_small_incident_keeps_its_story(tmp_path, capsys):
    (tmp_path / "dump.json").write_text(json.dumps(dump(*ITEMS)))

    main(["replay", str(tmp_path / "dump.json")])
    lines = capsys.readouterr().out.splitlines()

    assert lines[0].startswith("41 workloads wait for 48 GPUs, while 1 runs. The oldest is 2 h old.")
    assert len(lines) <= 40
    assert not is_big(fair_sharing_loop())


def test_each_setting_says_where_it_came_from():
    given = manager("--feature-gates=PartialAdmission=false", image="kueue:v0.17.2")
    rows = settings_in_force(read_files(QUEUES, given, config_map(fairSharing={}), scenario(evictionSeconds=9))).rows
    table = {name: (value, source) for name, value, source in rows}

    assert table["Kueue release"] == ("v0.17.2", "detected: the manager's image")
    assert table["integrations.frameworks"] == ("batch/job", "given: the Configuration")
    assert table["Gate PartialAdmission"] == ("off", "given: the manager's --feature-gates flag")
    assert table["evictionSeconds"] == ("9", "given: the Scenario")
    assert table["Run times"] == ("for ever", "assumed: a dump does not say")
