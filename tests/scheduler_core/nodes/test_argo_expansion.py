import json

import msgspec
import pytest

from scheduler_core.analysis.run import replay
from scheduler_core.intake import Refused, read_object
from scheduler_core.intake.writing import documents
from scheduler_core.nodes.argo import expressions, plan
from scheduler_core.objects import to_document
from scheduler_core.objects.argo import Workflow
from tests.kit.nodes import attempts, config_map, finding, node, play, played, pod
from tests.kit.reading import cluster_of, item, read_files, scenario

WORK = {"name": "work", "container": {"image": "tool", "command": ["sh", "-c", "sleep 20"]}}


def workflow(*templates, kind="Workflow", name="flow", **spec):
    spec = {"entrypoint": templates[0]["name"] if templates else None, "templates": [*templates, WORK], **spec}
    return item(kind, name, "dev", api="argoproj.io/v1alpha1", spec=spec)


def task(name, **fields):
    return {"name": name, "template": "work", **fields}


def dag(*tasks, **fields):
    return {"name": "main", "dag": {"tasks": list(tasks)}, **fields}


def arguments(**values):
    return {"parameters": [{"name": name, "value": value} for name, value in values.items()]}


def starts(*items, **scenario):
    """When each step's pod is created."""
    return {life.name: life.created.at for life in play(node("a", 64), *items, **scenario).latest()}


def only_shape(*items):
    (life,) = play(node("a", 64), *items).latest()
    return life.shape


def test_groups_of_steps_run_in_turn_and_their_members_together():
    steps = {"name": "main", "steps": [[task("a"), task("b")], [task("c")]]}

    assert starts(workflow(steps)) == {"[0].a": 0, "[0].b": 0, "[1].c": 30}


def test_depends_omits_the_branch_for_failure_and_goes_on_after_a_skipped_task():
    tasks = (
        task("a"),
        task("skipped", when="{{workflow.parameters.mode}} == full"),
        task("rescue", depends="a.Failed || a.Errored"),
        task("after-rescue", depends="rescue"),
        task("last", depends="(a && skipped) && !rescue.Succeeded"),
    )

    assert starts(workflow(dag(*tasks), arguments=arguments(mode="quick"))) == {"a": 0, "last": 30}


def test_only_what_the_target_needs_is_run():
    main = dag(task("a"), task("b", dependencies=["a"]), task("c"))
    main["dag"]["target"] = "{{workflow.parameters.goal}}"

    assert starts(workflow(main, arguments=arguments(goal="b"))) == {"a": 0, "b": 30}


@pytest.mark.parametrize(
    ("fan_out", "seconds"),
    [
        ({"withItems": [5, 5, 7]}, [5, 5, 7]),
        ({"withItems": []}, []),
        ({"withParam": "{{workflow.parameters.list}}"}, [3, 4]),
        ({"withSequence": {"count": "3", "start": "2"}}, [2, 3, 4]),
        ({"withSequence": {"start": 3, "end": 1, "format": "1%d"}}, [13, 12, 11]),
    ],
)
def test_each_item_of_a_fan_out_gets_a_pod_and_its_own_parameters(fan_out, seconds):
    script = {"image": "python", "source": "time.sleep(int('{{inputs.parameters.t}}'))"}
    nap = {"name": "nap", "inputs": {"parameters": [{"name": "t"}]}, "script": script}
    main = dag(task("each", template="nap", arguments=arguments(t="{{item}}"), **fan_out))
    history = play(node("a"), workflow(main, nap, arguments=arguments(list="[3, 4]")))

    assert [life.ended.at for life in history.latest()] == seconds
    assert list(history.workflows_ended) == ["dev/flow"]


def test_parallelism_caps_the_workflows_pods_or_a_templates_children():
    three = task("each", withItems=[1, 2, 3])
    expected = {"each(0)": 0, "each(1)": 0, "each(2)": 30}

    assert starts(workflow(dag(three), parallelism=2)) == expected
    assert starts(workflow(dag(three, parallelism=2))) == expected


def test_a_slot_that_a_later_task_frees_goes_to_an_earlier_one():
    main = dag(task("a", dependencies=["pause"]), task("b"), task("pause", template="pause"))
    pause = {"name": "pause", "suspend": {"duration": "5s"}}

    assert starts(workflow(main, pause, parallelism=1)) == {"b": 0, "a": 30}


def test_the_scenario_overrides_a_run_time_and_the_exit_handler_runs_last():
    assert starts(workflow(dag(task("a")), onExit="work"), templateSeconds={"work": 100}) == {"a": 0, "onExit": 110}


def test_a_templates_placement_fields_replace_the_workflows():
    own = {"name": "own", "nodeSelector": {"pool": "{{workflow.parameters.pool}}"}, "container": {}}
    tolerations = [{"key": "batch", "operator": "Exists"}]
    shape = only_shape(
        workflow(own, nodeSelector={"zone": "x"}, tolerations=tolerations, arguments=arguments(pool="gpu"))
    )

    assert (shape.spec.node_selector, shape.spec.tolerations[0].key) == ({"pool": "gpu"}, "batch")


def test_a_pod_asks_for_its_patch_its_sidecars_and_the_executor():
    patch = "containers: [{name: main, resources: {requests: {cpu: {{workflow.parameters.cpu}} }}}]"
    sidecars = [{"name": "proxy", "resources": {"limits": {"cpu": "200m"}}}]
    own = {"name": "own", "container": {}, "podSpecPatch": patch, "sidecars": sidecars}
    config = config_map("workflow-controller-configmap", executor="resources: {requests: {cpu: 10m}}")

    assert only_shape(workflow(own, arguments=arguments(cpu="3")), config).requests == {"cpu": 3210}


def test_templates_are_found_in_other_objects():
    library = workflow(dag(task("each", withParam="{{workflow.parameters.list}}")), kind="WorkflowTemplate", name="lib")
    caller = workflow(workflowTemplateRef={"name": "lib"}, arguments=arguments(list='["a", "b"]'))
    borrower = workflow(dag({"name": "borrowed", "templateRef": {"name": "lib", "template": "work"}}), name="other")

    assert starts(library, caller, borrower) == {"each(0)": 0, "each(1)": 0, "borrowed": 0}


def test_a_manifest_without_a_kind_and_a_lone_template_are_submitted_once_and_say_so():
    bare = {"metadata": {"generateName": "pasted-"}, "spec": workflow(WORK)["spec"]}

    for cluster in (read_files(json.dumps(bare)), cluster_of(workflow(WORK, kind="WorkflowTemplate"))):
        report = replay(cluster)
        assert len(report.placements) == 1
        assert any("submitted once" in line for line in report.assumptions)
        assert "The input has no Nodes" in [each.title for each in report.findings]


def test_a_pod_has_its_real_name_although_its_item_is_not_kept():
    history = play(node("a"), workflow(dag(task("each", withItems=[{"b": "(2)", "a": 1}]))))

    assert expressions.fnv("a") == 0xE40C292C
    assert list(history.lifecycles) == [f"dev/flow-work-{expressions.fnv('flow.each(0:a:1,b:2)')}"]


def test_a_workflow_in_progress_goes_on_from_where_the_dump_shows_it():
    flow = workflow(dag(task("a"), task("b", dependencies=["a"], withItems=["x"]), task("c", dependencies=["b"])))
    flow["status"] = {"phase": "Running", "nodes": {"1": {"name": "flow.a", "type": "Pod", "phase": "Succeeded"}}}
    running = pod("real-name", nodeName="a")
    running["metadata"]["annotations"] = {"workflows.argoproj.io/node-name": "flow.b(0:x)"}
    running["status"] = {"phase": "Running", "startTime": "2026-01-01T00:00:00Z"}
    history = play(node("a"), flow, running, start="2026-01-01T00:00:15Z")

    assert [(life.name, life.ended.at) for life in history.latest()] == [("b(0)", 5), ("c", 35)]
    assert len(attempts(history)) == 1


def test_nothing_that_a_workflow_runs_is_stored():
    own = {
        "name": "own",
        "inputs": {"parameters": [{"name": "token", "default": "SECRET"}, {"name": "pool"}]},
        "metadata": {"annotations": {"note": "SECRET"}},
        "nodeSelector": {"pool": "{{inputs.parameters.pool}}"},
        "podSpecPatch": '{"containers": [{"name": "main", "env": [{"name": "A", "value": "SECRET"}]}]}',
        "script": {"source": "SECRET {{inputs.parameters.token}}", "env": [{"name": "B", "value": "SECRET"}]},
    }
    passed = arguments(token="{{item.token}}{{workflow.parameters.password}}", pool="{{item.pool}}")
    items = [{"token": "SECRET", "pool": "gpu"}]
    tasks = (
        task("a", template="own", arguments=passed, withItems=items),
        task("b", template="own", arguments=passed, withParam="{{workflow.parameters.list}}"),
        task("c", withItems=["SECRET"]),
        task("d", withParam='["SECRET", {{workflow.parameters.password}}'),
    )
    flow = workflow(dag(*tasks), own, arguments=arguments(password="SECRET", list=json.dumps(items)))
    flow["status"] = {"nodes": {"1": {"name": "flow.c(0:SECRET)", "phase": "Running", "message": "SECRET"}}}
    cluster = cluster_of(flow)
    (stored,) = cluster.all(Workflow)

    assert b"SECRET" not in msgspec.json.encode(cluster)
    assert [life.shape.spec.node_selector for life in played(cluster).latest()][:2] == [{"pool": "gpu"}] * 2
    assert read_object(to_document(stored)) == stored


@pytest.mark.parametrize("form", ["inline", "from a template", "applied later"])
@pytest.mark.parametrize(("webhook", "told"), [("https://hooks.example/SECRET", ["tell"]), ("", [])])
def test_a_condition_keeps_its_outcomes_and_not_what_it_tests(form, webhook, told):
    main = dag(
        task("tell", when="'{{workflow.parameters.webhook}}' != ''"),
        task("each", withItems=["a", "SECRET", "b"], when="'{{item}}' != 'SECRET'"),
    )
    given = arguments(webhook=webhook)
    shared = workflow(main, kind="WorkflowTemplate", name="shared")
    user = workflow(workflowTemplateRef={"name": "shared"}, arguments=given)
    items = {
        "inline": [workflow(main, arguments=given)],
        "from a template": [shared, user],
        "applied later": [scenario(events=[{"at": 5, "apply": workflow(main, arguments=given)}])],
    }[form]

    cluster = read_files([node("a", 64), *items])

    assert b"SECRET" not in msgspec.json.encode(cluster)
    for each in (cluster, read_files(documents(cluster))):
        assert sorted(life.name for life in played(each).latest()) == ["each(0)", "each(2)", *told]


def test_what_only_a_run_could_tell_is_reported():
    tasks = (
        task("a"),
        task("b", withParam="{{tasks.a.outputs.result}}"),
        task("again", template="main", when="{{x}} == 1"),
    )
    history = play(node("a"), workflow(dag(*tasks)))

    assert [life.name for life in history.latest()] == ["a", "b(0)"]
    assert "one item is assumed" in finding(history, "not-modelled").summary
    assert "the condition of again" in finding(history, "not-modelled").summary


@pytest.mark.parametrize("endless", [task("a", withSequence={"count": str(10**30)}), task("a", template="main")])
def test_expansion_stops_at_its_limit(endless, monkeypatch):
    monkeypatch.setattr(plan, "MAX_STEPS", 200)
    history = play(node("a"), workflow(dag(endless, task("b", template="main"))))

    assert len(history.lifecycles) <= 200
    assert "the rest is left out" in finding(history, "not-modelled").summary


@pytest.mark.parametrize(
    ("tasks", "cause"),
    [
        ([task("a", dependencies=["b"])], "the unknown task b"),
        ([task("a", depends="b"), task("b", depends="a")], "depend on each other"),
        ([task("a"), task("b", depends="a"), task("c", dependencies=["a"])], "mixes depends with dependencies"),
        ([task("a"), task("b", depends="(a &&")], "malformed"),
        ([task("a", template="nope")], "no template named nope"),
        ([{"name": "a", "templateRef": {"name": "lib", "template": "x"}}], "WorkflowTemplate lib, which is not in"),
    ],
)
def test_a_workflow_that_argo_would_refuse_makes_no_pods(tasks, cause):
    history = play(node("a"), workflow(dag(*tasks)))

    assert history.lifecycles == {}
    assert cause in finding(history, "workflow").summary


def test_a_field_of_the_wrong_type_is_refused_by_name():
    with pytest.raises(Refused, match=r"test\.json.*spec\.parallelism"):
        cluster_of(workflow(WORK, parallelism=[1]))


@pytest.mark.parametrize(
    ("command", "seconds"),
    [
        ("sleep 5m; /bin/sleep 10", 310),
        ("echo sleep well; time.sleep(2 * 60)", 120),
        ("sleep $((60*60))", 3600),
        ("sleep 1d", 86400),
        ("sleep infinity", None),
        ("sleep 5; for x in a b; do echo $x; done", 5),
        ("for i in $(seq 100); do sleep 1; done", 60),
        ("sleep 5; sleep $PAUSE", 60),
        ("time.sleep(1 + random.random())", 60),
    ],
)
def test_a_run_time_is_the_sum_of_the_sleeps_or_else_the_default(command, seconds):
    [life] = play(node("a"), workflow({"name": "nap", "container": {"command": ["sh", "-c", command]}})).latest()

    assert (life.ended and life.ended.at) == seconds


def test_a_deadline_is_said_to_be_left_out():
    history = play(node("a"), workflow(dag(task("a")), activeDeadlineSeconds=5))

    assert "activeDeadlineSeconds" in finding(history, "not-modelled").summary


def test_a_cron_workflow_runs_once():
    cron = workflow(dag(task("a")), kind="CronWorkflow")

    assert starts(cron | {"spec": {"schedule": "@daily", "workflowSpec": cron["spec"]}}) == {"a": 0}


def test_nested_fan_outs_share_the_workflows_parallelism():
    inner = {"name": "pair", "steps": [[task("a")], [task("b")]]}
    times = starts(workflow(dag(task("each", template="pair", withItems=[1, 2, 3])), inner, parallelism=2))

    assert sorted(times.values()) == [0, 0, 30, 30, 60, 90]
