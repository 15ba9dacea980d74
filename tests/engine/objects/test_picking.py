"""Several objects, picked and let go at any time."""

import pickle

import numpy as np
import pytest

from engine import InputError, StereoEngine, StereoFrame
from tests.engine.objects.stage import box_of, shot
from tests.engine.things import shown


@pytest.fixture(scope="module")
def shared_engine():
    with StereoEngine(device="cpu", segmenter=None, check_frames=False) as engine:
        yield engine


def pair(time):
    return shot((90 + 3 * time, 70), (250 - 3 * time, 170))


def gone(result, masks):
    return [round(1 - shown(result, each), 2) for each in masks]


def test_objects_are_added_and_dropped_one_at_a_time(engine):
    first = engine.add(box_of(pair(0)[1][0]))
    second = engine.add(point=(244, 170), frame=2)
    for time, expected in enumerate([[1, 0], [1, 0], [1, 1], [1, 1], [0, 1], [0, 1], [0, 0]]):
        if time in (4, 6):
            engine.drop(first if time == 4 else second)
        frames, masks = pair(time)
        result = engine.process(*frames)
        assert gone(result, masks) == expected and result.tracking is None
        assert [number in result.objects for number in (first, second)] == expected
        for number, each in zip((first, second), masks, strict=True):
            if thing := result.objects.get(number):
                assert thing.state == "tracking" and np.abs(np.subtract(thing.box, box_of(each))).max() < 8


def test_track_replaces_only_its_own_object(engine):
    frames, masks = pair(0)
    engine.add(box_of(masks[0]))
    engine.track(box_of(masks[0]))
    engine.process(*frames)
    engine.track(box_of(masks[1]))
    result = engine.process(*frames)
    assert gone(result, masks) == [1, 1] and len(result.objects) == 2 and result.tracking == "tracking"
    engine.track(None)
    result = engine.process(*frames)
    assert gone(result, masks) == [1, 0] and result.tracking is None


def test_an_object_that_leaves_by_the_left_stays_gone_where_only_one_eye_sees_it(engine):
    engine.add(box_of(shot((70, 120))[1][0]))
    for x in range(70, -30, -10):
        frames, (masks,) = shot((x, 120))
        assert engine.process(*frames).mask[masks[0]].mean() > 0.98


def test_a_result_can_be_sent_to_another_process(engine):
    frames, masks = pair(0)
    engine.track(box_of(masks[0]))
    for result in engine.stream([frames] * 2):
        copy = pickle.loads(pickle.dumps(result))
        assert copy.objects == result.objects and copy.tracking == "tracking"


def test_a_time_counts_from_the_first_frame_and_a_warm_up_keeps_the_object(engine):
    engine.add(point=(96, 70), time=0.2)
    frames = [StereoFrame(*pair(time)[0], timestamp=50 + time / 10) for time in range(4)]
    assert [bool(result.objects) for result in engine.stream(frames)] == [False, False, True, True]
    engine.warmup((320, 240))
    assert gone(engine.process(*pair(4)[0]), pair(4)[1]) == [1, 0]


def test_offline_an_object_is_followed_back_from_where_it_was_picked(engine):
    engine.add(box_of(pair(7)[1][0]), frame=7)
    results = engine.stream([pair(time)[0] for time in range(9)], offline=True)
    assert [gone(result, pair(result.index)[1]) for result in results] == [[1, 0]] * 9


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({}, "either a box"),
        ({"box": (1, 2, 3, 4), "point": (1, 2)}, "either a box"),
        ({"point": 3}, r"a point is \(x, y\)"),
        ({"point": (1, np.nan)}, r"a point is \(x, y\)"),
        ({"point": (1, 2), "frame": -1}, "index"),
        ({"point": (1, 2), "time": "1"}, "seconds"),
        ({"point": (1, 2), "time": 1}, "no timestamps"),
        ({"point": (320, 2), "frame": 99}, "outside the 320x240 frame"),
        ({"box": (-9, 0, 9, 9)}, "outside the 320x240 frame"),
    ],
)
def test_a_bad_pick_is_named_and_costs_no_other(engine, request_, cause):
    frames, masks = pair(0)
    engine.add(box_of(masks[0]))
    with pytest.raises(InputError, match=cause):
        engine.add(**request_)
        engine.process(*frames)
    assert gone(engine.process(*frames), masks) == [1, 0]
