import msgspec
import pytest

from scheduler_core.kueue.charging import Charger, device_selectors
from scheduler_core.kueue.settings import settings_for
from scheduler_core.objects import Object
from scheduler_core.objects.configuration import Configuration
from scheduler_core.objects.devices import Device
from scheduler_core.objects.scenario import ScenarioSpec

GIB = 1024**3
MAPPED = {"deviceClassMappings": [{"name": "gpu", "deviceClassNames": ["gpu.example.com"]}]}


def make(kind, name, namespace="", **fields):
    return msgspec.convert({"kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}, Object)


def container(requests=None, limits=None, **fields):
    return {"resources": {"requests": requests or {}, "limits": limits or {}}, **fields}


def workload(*containers, count=1, status=None, namespace="team", **pod):
    pod_set = {"count": count, "template": {"spec": {"containers": containers, **pod}}}
    return make("Workload", "job", namespace, spec={"podSets": [pod_set]}, status=status or {})


def charger(*objects, resources=None, **gates):
    configuration = msgspec.convert({"resources": resources or {}, "featureGates": gates}, Configuration)
    result = Charger(configuration, settings_for(configuration, ScenarioSpec()))
    for item in objects:
        result.apply(item)
    return result


def charge(job, *objects, **settings):
    made = charger(*objects, **settings)
    return made.charge(made.adjust(job))


def requests(job, *objects, **settings):
    return charge(job, *objects, **settings).pod_sets[0].requests


def limit_range(name="limits", **limit):
    return make("LimitRange", name, "team", spec={"limits": [{"type": "Container", **limit}]})


def template(**exactly):
    return template_of({"exactly": {"deviceClassName": "gpu.example.com", **exactly}})


def template_of(*device_requests):
    return make("ResourceClaimTemplate", "gpus", "team", spec={"spec": {"devices": {"requests": device_requests}}})


def claiming(**fields):
    return workload(container(), resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "gpus"}], **fields)


def test_an_init_container_runs_beside_the_sidecars_declared_before_it():
    before, after = container({"cpu": 1}, restartPolicy="Always"), container({"cpu": 2}, restartPolicy="Always")
    job = workload(container({"cpu": 1}), initContainers=[before, container({"cpu": 5}), after])

    assert requests(job) == {"cpu": 6000}


def test_a_pod_is_rounded_up_once_and_then_multiplied():
    job = workload(container({"memory": "400m"}), container({"memory": "700m"}), count=3)

    assert requests(job) == {"memory": 6}


def test_pod_level_requests_replace_the_containers_for_cpu_and_memory_only():
    pod = {"requests": {"cpu": 4, "example.com/gpu": 9}, "limits": {"memory": "2Gi"}}
    job = workload(container({"cpu": 1, "example.com/gpu": 1}), resources=pod, overhead={"cpu": "100m"})

    assert requests(job) == {"cpu": 4100, "memory": 2 * GIB, "example.com/gpu": 1}


def test_a_default_request_wins_over_the_containers_own_limit():
    job = workload(container(limits={"cpu": 3, "memory": "1Gi"}))

    assert requests(job, limit_range(defaultRequest={"cpu": 2})) == {"cpu": 2000, "memory": GIB}


def test_a_limit_range_applies_to_its_own_namespace_and_from_when_it_arrives():
    made, ours, theirs = charger(), workload(container()), workload(container(), namespace="other")
    assert made.adjust(ours) is ours

    made.apply(limit_range(default={"cpu": 2}))

    assert made.charge(made.adjust(ours)).pod_sets[0].requests == {"cpu": 2000}
    assert made.adjust(theirs) is theirs


def test_a_runtime_class_adds_its_overhead_unless_the_pod_states_one():
    sandbox = make("RuntimeClass", "sandbox", overhead={"podFixed": {"cpu": "250m"}})

    assert requests(workload(container({"cpu": 1}), runtimeClassName="sandbox"), sandbox) == {"cpu": 1250}
    assert requests(workload(container(), runtimeClassName="sandbox", overhead={"cpu": 1}), sandbox) == {"cpu": 1000}


def test_transformations_and_exclusions_change_the_quota_but_not_the_pod():
    rule = {"input": "a.io/mem", "strategy": "Replace", "multiplyBy": "a.io/gpu", "outputs": {"total": 2, "cpu": -1}}
    job = workload(container({"cpu": 1, "a.io/mem": 10, "a.io/gpu": 3, "skip.io/x": 1}))

    [pod_set] = charge(job, resources={"transformations": [rule], "excludeResourcePrefixes": ["skip.io"]}).pod_sets

    assert pod_set.requests == {"cpu": 1000, "a.io/gpu": 3, "total": 60}
    assert pod_set.pod_requests == {"cpu": 1000, "a.io/mem": 10, "a.io/gpu": 3, "skip.io/x": 1}


def test_reclaimable_pods_are_neither_charged_nor_held():
    admission = {"clusterQueue": "q", "podSetAssignments": [{"count": 4, "resourceUsage": {"cpu": 8}}]}
    status = {"reclaimablePods": [{"name": "main", "count": 3}], "admission": admission}
    job = workload(container({"cpu": 2}), count=4, status=status)

    assert requests(job) == {"cpu": 2000}
    assert [(each.count, each.requests) for each in charger().held(job)] == [(1, {"cpu": 2000})]
    assert requests(job, ReclaimablePods=False) == {"cpu": 8000}


def test_the_scheduler_rejects_requests_above_limits_and_outside_the_limit_range():
    place = "spec.podSets[0].template.spec.containers[0]: Invalid value:"

    assert charge(workload(container({"cpu": 2}, {"cpu": 1}))).invalid.message() == (
        f'resources validation failed: {place} ["cpu"]: requests must not exceed its limits'
    )
    assert charge(
        workload(container({"cpu": 9, "memory": 1})), limit_range(max={"cpu": 8}, min={"memory": 2})
    ).invalid.message() == (
        f'resources didn\'t satisfy LimitRange constraints: [{place} ["cpu"]: requests must not be above the '
        f'limitRange max, {place} ["memory"]: requests must not be below the limitRange min]'
    )


def test_a_claim_template_is_charged_to_the_mapped_resource_for_every_pod():
    assert requests(claiming(count=3), template(count=2), resources=MAPPED) == {"gpu": 6}


def test_an_extended_resource_is_charged_as_the_class_that_backs_it():
    backing = make("DeviceClass", "gpu.example.com", spec={"extendedResourceName": "example.com/gpu"})
    job = workload(container({"example.com/gpu": 2}))

    assert requests(job, backing, resources=MAPPED) == {"gpu": 2}
    assert requests(job, backing, resources=MAPPED, KueueDRAIntegrationExtendedResource=False) == {"example.com/gpu": 2}
    assert "must be an integer" in charge(workload(container({"example.com/gpu": "500m"})), backing).refusal.message()


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([], 'ResourceClaimTemplate.resource.k8s.io "gpus" not found'),
        ([template(allocationMode="All")], "AllocationMode 'All' is not supported"),
        ([template(adminAccess=True)], "AdminAccess is not supported"),
        ([template_of({"firstAvailable": [{}]})], "FirstAvailable device selection is not supported"),
        ([template(deviceClassName="fpga")], "DeviceClass fpga is not mapped"),
    ],
)
def test_kueue_refuses_claims_that_it_cannot_count(objects, words):
    assert words in charge(claiming(), *objects, resources=MAPPED).refusal.message()


def test_a_selector_needs_enough_matching_devices():
    devices = [{"attributes": {"model": {"string": model}}} for model in ("H100", "H100", "L4")]
    cluster = (
        make("DeviceClass", "gpu.example.com"),
        make("ResourceSlice", "n", spec={"driver": "d", "devices": devices}),
    )
    selectors = [{"cel": {"expression": "device.attributes['d'].model == 'H100'"}}]

    assert not charge(claiming(), *cluster, template(count=2, selectors=selectors), resources=MAPPED).refusal
    refused = charge(claiming(), *cluster, template(count=3, selectors=selectors), resources=MAPPED)
    assert refused.refusal.message().endswith("2 device(s) match in the cluster but 3 requested")


def test_without_resource_slices_a_selector_is_a_stated_gap_and_a_recorded_refusal_stands():
    selective = template(selectors=[{"cel": {"expression": "true"}}])
    message = "spec.podSets[0].template.spec.resourceClaims[0]: insufficient matching devices"
    recorded = {"conditions": [{"type": "QuotaReserved", "status": "False", "message": message}]}

    accepted = charge(claiming(), selective, resources=MAPPED)

    assert not accepted.refusal
    assert "no ResourceSlices" in accepted.gaps[0]
    assert charge(claiming(status=recorded), selective, resources=MAPPED).refusal.message() == message


HUNDRED = str([1] * 100)
H100 = msgspec.convert(
    {
        "attributes": {"model": {"string": "H100 && co!"}, "other.io/ok": {"bool": True}, "v": {"version": "9.10.0"}},
        "capacity": {"memory": {"value": "80Gi"}},
    },
    Device,
)


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        ("device.driver == 'd' &&\n device.attributes['d'].model.endsWith('&& co!')", True),
        ("!device.attributes['other.io'].ok || device.driver in ['x', 'y']", False),
        ("device.capacity['d'].memory.compareTo(quantity('40Gi')) >= 0", True),
        ("device.attributes['d'].v.isGreaterThan(semver('9.9.0'))", True),
        ("has(device.attributes['nowhere'].model)", False),
        ("device.attributes['d'].absent == 1 || device.driver != 'e'", True),
        ("'nowhere' in device.attributes && device.attributes['nowhere'].ok", False),
        ("device.capacity['d'].memory == quantity('81920Mi')", True),
        ("semver('1.0.0-rc.10').isGreaterThan(semver('1.0.0-rc.9'))", True),
        ("device.attributes['d'].model.lowerAscii().matches('^h[0-9]+ ')", True),
        ("cel.bind(gpu, device.attributes['d'], ['A', 'H'].exists(x, gpu.model.startsWith(x)))", True),
    ],
)
def test_common_selectors_are_evaluated(expression, answer):
    assert device_selectors.matches(expression, "d", H100) is answer


@pytest.mark.parametrize(
    "expression",
    [
        "len('a') == 1",
        "(" * 5000,
        "1",
        "device.model == 'H100'",
        "quantity('much').isLessThan(quantity('1'))",
        "quantity('1').isLessThan(semver('1.0.0'))",
        f"{HUNDRED}.all(a, {HUNDRED}.all(b, {HUNDRED}.all(c, {HUNDRED}.all(d, true))))",
    ],
    ids=lambda expression: expression[:30],
)
def test_any_other_selector_is_unsupported_and_never_guessed(expression):
    with pytest.raises(device_selectors.Unsupported):
        device_selectors.matches(expression, "d", H100)


@pytest.mark.parametrize("domain", ["d", "nowhere"])
def test_a_missing_attribute_fails_as_in_kubernetes(domain):
    with pytest.raises(device_selectors.Failed, match="no such key: absent"):
        device_selectors.matches(f"device.attributes['{domain}'].absent == 1", "d", H100)
