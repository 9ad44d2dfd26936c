import pytest

from scheduler_core.cluster import Cluster
from scheduler_core.kueue.gates import can_set_gate, default_gates, gate_values
from scheduler_core.kueue.releases import followed, with_detected_version, with_given_version
from scheduler_core.kueue.versions import RELEASES, Release, UnreadableVersion, parse_version


@pytest.mark.parametrize(
    ("text", "release", "is_known"),
    [
        ("v0.17.2", "v0.17.2", True),
        (" 0.17.2\n", "v0.17.2", True),
        ("V0.17", "v0.17.8", True),
        ("0.13.x", "v0.13.10", True),
        ("main", "v0.20.0-devel", True),
        ("v0.17.8-gke.1", "v0.17.8", True),
        ("v0.13.19", "v0.13.10", False),
        ("v0.17.80", "v0.17.8", False),
        ("v0.18.0-rc.1", "v0.18.0", False),
        ("v0.17.2-4-gabc1234", "v0.17.2", False),
        ("v20260823-v0.20.0-devel-310-gff69552", "v0.20.0-devel", False),
        ("v0.9.1", "v0.13.0", False),
        ("v0.20.0", "v0.20.0-devel", False),
        ("v1.0.0", "v0.20.0-devel", False),
    ],
)
def test_a_version_stands_for_the_nearest_known_release(text, release, is_known):
    version = parse_version(text)

    assert (version.release.name, version.is_known) == (release, is_known)
    assert parse_version(version.name) == version


def test_each_release_is_read_back_from_its_name():
    assert [parse_version(release.name).release for release in RELEASES] == list(RELEASES)


@pytest.mark.parametrize("text", ["", "latest", "17", "v0.17.8.1", "v0.17.two"])
def test_an_unreadable_version_is_refused_with_the_known_ones(text):
    with pytest.raises(UnreadableVersion, match=r"v0\.13\.0 to v0\.13\.10, .* and main"):
        parse_version(text)


def test_a_backported_gate_is_missing_from_the_start_of_the_next_line():
    names = ["v0.15.5", "v0.15.6", "v0.15.7", "v0.16.2", "v0.16.3", "v0.17.8", "v0.18.0"]
    defaults = [default_gates(parse_version(name).release).get("SchedulingEquivalenceHashing") for name in names]

    assert defaults == [None, True, False, None, True, False, True]


def test_a_gate_that_is_locked_or_missing_cannot_be_set():
    assert can_set_gate(Release(16, 9), "LendingLimit")
    assert gate_values(Release(17, 0), {"LendingLimit": False})["LendingLimit"]
    assert "LendingLimit" not in gate_values(Release(19, 0), {"LendingLimit": False})


def test_a_given_version_wins_over_a_detected_one():
    detected = with_detected_version(Cluster(), "0.17.2")
    given = with_detected_version(with_given_version(detected, "v0.17.2"), "v0.15.0")

    assert [followed(each)[:2] for each in (Cluster(), detected, given)] == [
        ((19, 2), "assumed"),
        ((17, 2), "detected"),
        ((17, 2), "given"),
    ]
