import copy

import msgspec
import pytest

from replay.models import Replay
from replay.storage import store, tape
from replay.work import jobs, leases, replays
from scheduler_core.analysis.run import run
from scheduler_core.trace.frames import Options
from scheduler_core.trace.playhead import Playhead
from tests.kit.reading import read_files
from tests.kit.runs import busy, stuck


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(tape, "BATCH_BYTES", 1500)


def frames_of(cluster, **options):
    seen = []
    run(cluster, Options(detail=True, **options), seen.append)
    return seen


def moments(frames):
    """Each cycle's state and frame, by playing from the very start."""
    playhead, found = Playhead(), {}
    for frame in frames:
        playhead.enter(frame)
        if frame.cycle:
            found[frame.cycle.cycle] = copy.deepcopy(playhead), frame
        playhead.leave(frame)
    return found


def plain(value):
    return msgspec.json.decode(msgspec.json.encode(value))


def test_every_cycle_is_reached_from_a_checkpoint_as_if_from_the_start(stored):
    cluster = read_files(busy(40)[1])
    replay = stored(cluster)
    checkpoints = replay.batches.filter(playhead__isnull=False).count()
    assert 2 < checkpoints < replay.batches.count()

    for number, expected in moments(frames_of(cluster)).items():
        assert plain(store.moment(replay, number)) == plain(expected)


def test_a_folded_cycle_is_the_one_that_a_full_replay_decides(stored):
    cluster = read_files(stuck(cycles=40)[1])
    replay = stored(cluster)
    assert any(frame.fold for frame in store.frames(replay))

    for number, (state, frame) in moments(frames_of(cluster, full=True)).items():
        playhead, unfolded = store.moment(replay, number)
        assert (unfolded.at, unfolded.cycle.cycle) == (frame.at, number)
        assert plain(unfolded.cycle.entries) == plain(frame.cycle.entries)
        assert plain(playhead) == plain(state)


@pytest.mark.parametrize("number", [-1, 0, 10**6, 10**30])
def test_a_cycle_that_never_ran_is_not_found(stored, number):
    replay = stored(read_files(busy()[1]))

    with pytest.raises(store.NoSuchCycle):
        store.moment(replay, number)


def test_frames_are_read_from_any_position_and_by_cycle(stored):
    cluster = read_files(busy(20)[1])
    replay, frames = stored(cluster), frames_of(cluster)

    for start in range(len(frames) + 2):
        assert plain(list(store.frames(replay, start))) == plain(frames[start:])
    assert [frame.cycle.cycle for frame in store.frames_between(replay, 3, 9) if frame.cycle] == list(range(3, 10))


def interrupt(cluster, frames):
    """A replay whose worker died after storing these frames."""
    replay = replays.create(cluster, "test", None)
    recording = tape.Tape(replay, tape.append)
    for frame in frames:
        recording.add(frame)
    recording.flush()
    leases.claim().give_back()
    jobs.drain()
    return Replay.objects.get(id=replay.id)


def test_an_interrupted_run_resumes_with_no_frame_lost_or_repeated(db):
    cluster = read_files(busy(20)[1])
    frames = frames_of(cluster)
    replay = interrupt(cluster, frames[:7])

    assert replay.status == "done"
    assert plain(list(store.frames(replay))) == plain(frames)


@pytest.mark.parametrize(
    ("now", "then", "count"),
    [(busy(20), busy(21), 7), (busy(2), busy(21), 20), (stuck(cycles=40), busy(40), 30), (busy(20), stuck(40), 99)],
    ids=["other frames", "more frames", "a new fold", "a lost fold"],
)
def test_a_run_that_another_release_began_differently_starts_again(stored, now, then, count):
    cluster = read_files(now[1])
    replay = interrupt(cluster, frames_of(read_files(then[1]))[:count])

    assert (replay.status, replay.restarts) == ("done", 1)
    assert plain(list(store.frames(replay))) == plain(frames_of(cluster))
    assert store.report_json(replay) == store.report_json(stored(cluster))
    blobs = sum(len(blob.data) for blob in replay.blobs.all())
    assert replay.size == blobs + sum(map(tape.batch_size, replay.batches.all()))


def test_a_replays_size_is_what_it_stores(stored):
    replay = stored(read_files(busy()[1]))
    store.put_blob(replay, "derived", bytes(range(256)))
    store.put_blob(replay, "derived", b"shorter")

    replay.refresh_from_db()
    blobs = sum(len(blob.data) for blob in replay.blobs.all())
    assert replay.size == blobs + sum(map(tape.batch_size, replay.batches.all()))
    assert store.blob(replay, "derived") == b"shorter"
