"""The engine with a segmenter and a detector of the user's own."""

import gc
import time
import weakref
from threading import Event, Semaphore

import numpy as np
import pytest

from engine import BackendError, InputError, StereoEngine
from engine.segment import advisers
from tests.engine.masks.test_border import RIG, SIZE
from tests.engine.objects.stage import Detector, box_of, segmenter, shot
from tests.engine.things import backdrop, shown

SHOTS = [shot((70 + 5 * time, 120)) for time in range(30)]


def open_engine(**options):
    return StereoEngine(device="cpu", check_frames=False, **{"segmenter": segmenter, **options})


def is_gone(result):
    return shown(result, SHOTS[result.index][1][0]) < 0.01


@pytest.mark.parametrize("offline", [False, True])
def test_a_file_waits_for_the_detector_and_offline_looks_back(offline):
    with open_engine(remove="plum", detector=Detector(start=68)) as engine:
        results = list(engine.stream([frames for frames, _ in SHOTS[:9]], offline=offline))
    assert [is_gone(result) for result in results] == [offline] * 6 + [True] * 3
    assert [(thing.name, thing.state) for thing in results[-1].objects.values()] == [("Plum", "tracking")]


def test_other_names_stay_and_what_the_detector_no_longer_finds_is_let_go():
    with open_engine(remove=["pear"], detector=Detector()) as engine:
        assert not engine.process(*SHOTS[0][0]).mask.any()
    with open_engine(remove=["plum"], detector=(detector := Detector())) as engine:
        assert engine.process(*SHOTS[0][0]).mask.any()
        detector.start = 999
        assert [len(engine.process(*SHOTS[0][0]).objects) for _ in range(11)] == [1] * 10 + [0]


def test_a_live_stream_never_waits_and_a_late_answer_is_brought_forward():
    late, taken = Event(), Semaphore()

    def camera():
        for frames, _ in SHOTS:
            taken.acquire(timeout=30)  # so that none is dropped
            yield frames

    removed = []
    with open_engine(remove="plum", detector=Detector(before=lambda: late.wait(30))) as engine:
        for result in engine.stream(camera(), live=True):
            removed.append(is_gone(result))
            if result.index == 20:  # by now it is 100 px from where the detector sees it
                late.set()
            time.sleep(0.4 * (late.is_set() and not removed[-1]))
            taken.release()
    assert not any(removed[:21]) and all(removed[-3:]) and len(result.objects) == 1


def test_closing_waits_for_a_live_answer_and_frees_the_detector():
    done = Event()
    detector = weakref.ref(held := Detector(before=lambda: time.sleep(0.5) or done.set()))
    with open_engine(remove="plum", detector=held) as engine:
        list(engine.stream([SHOTS[0][0]], live=True))
    del held
    gc.collect()
    assert done.is_set() and detector() is None


def test_the_segmenter_outlines_a_pick_and_corrects_every_fifth_frame():
    boxes = []
    with open_engine(segmenter=lambda picture, box: boxes.append(box) or segmenter(picture, box)) as engine:
        engine.add(point=(70, 120))
        assert all(map(is_gone, engine.stream([frames for frames, _ in SHOTS[:11]])))
    assert boxes[0] == (70, 120, 0, 0) and len(boxes) == 3
    assert np.abs(np.subtract(boxes[2], box_of(SHOTS[10][1][0]))).max() < 15


def test_a_live_pick_goes_at_once_and_gets_its_outline_later():
    late, taken = Event(), Semaphore()
    frames, (thing, satellite) = shot((120, 120), (200, 120))

    def camera():
        for _ in range(40):
            taken.acquire(timeout=30)
            yield frames

    with open_engine(segmenter=lambda *_: late.wait(30) and thing[0] | satellite[0]) as engine:
        engine.add(box_of(thing))
        for result in engine.stream(camera(), live=True):
            assert shown(result, thing) < 0.01
            if result.index == 0:
                assert shown(result, satellite) > 0.5
                late.set()
            elif shown(result, satellite) < 0.01:
                return taken.release(40)
            time.sleep(0.2)
            taken.release()
    pytest.fail("the outline never arrived")


def test_a_segmenter_is_given_rgb_and_must_give_a_mask():
    pictures = []
    with open_engine(segmenter=lambda picture, _: pictures.append(picture) or picture[..., 0] / 255) as engine:
        engine.add(point=(70, 120))
        with pytest.raises(InputError, match=r"must give bool of shape \(240, 320\)"):
            engine.process(*(frames := shot((70, 120), colour=(200, 50, 20))[0]))
    assert np.array_equal(pictures[0], frames[0, ..., ::-1])


@pytest.mark.parametrize("answer", [None, [("plum", (1, 2, 3, 4), 0.9)], [(7, (1, 2, 3, 4))], [("plum", (1, 2, 0, 0))]])
def test_a_detectors_bad_answer_is_named_and_costs_no_pick(answer):
    answers = [[], answer]

    def detector(_):
        return answers.pop()

    detector.names = ["plum"]
    with open_engine(remove="plum", detector=detector) as engine:
        engine.add(point=(70, 120))
        with pytest.raises(InputError, match=r"the detector must give a \(name, box\)"):
            engine.process(*SHOTS[0][0])
        assert is_gone(engine.process(*SHOTS[0][0]))


def test_a_box_in_a_raw_frames_border_is_lost_and_never_reaches_the_segmenter():
    boxes, frames = [], backdrop(1, SIZE[::-1])
    with open_engine(rig=RIG, geometry="camera", segmenter=lambda _, box: boxes.append(box)) as engine:
        number = engine.add((0, 0, 25, 25))
        assert engine.process(*frames).objects[number].state == "lost" and not boxes


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'plums' \(did you mean 'plum'\?\); it knows pear, plum$"):
        open_engine(remove=["plums"], detector=Detector())


def test_without_the_extra_a_pick_needs_nothing_and_a_name_says_what_to_install(monkeypatch, caplog):
    monkeypatch.setattr(advisers, "find_spec", lambda _: None)
    with open_engine(segmenter="auto") as engine:
        engine.add(point=(70, 120))
        assert is_gone(engine.process(*SHOTS[0][0])) and not caplog.messages
    for options in {"remove": "car"}, {"segmenter": "owner/model"}:
        with pytest.raises(BackendError, match=r"pip install '.\[segment\]'"):
            open_engine(**options)
