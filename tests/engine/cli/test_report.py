from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from engine import FollowedObject, Origin
from engine.cli.report import Ranges, Report

NOTHING, REAL = (0, 0, 0), (16, 0, 0)


def tell(searches, frames, unfollowed=(), picks=None):
    report = Report(searches, picks or {}, ())
    for index, (objects, areas) in enumerate(frames):
        areas = dict(zip((Origin.EARLIER_FRAME, Origin.OTHER_EYE, Origin.INVENTED), areas, strict=True))
        objects = {key: FollowedObject(state, None) for key, state in (objects or {}).items()}
        followed = index + 1 not in unfollowed
        report.update(SimpleNamespace(index=index, objects=objects, camera_followed=followed, origin_areas=areas.copy))
    report.tell(suggest_offline=True)


def test_each_loss_is_named_once_and_only_tracked_frames_count(caplog):
    states = [{}, {1: "tracking"}, {1: "hidden"}, {1: "lost"}, {1: "lost"}, {2: "tracking"}, {2: "lost"}]
    picks = {1: "--point 1 2", 3: "--point 3 4 @99", 4: "--point 5 6"}
    tell(False, [(each, REAL if "tracking" in each.values() else NOTHING) for each in states], picks=picks)
    first, second, *untracked, never, total = caplog.messages
    assert "of --point 1 2 was lost at frame 4," in first and "lost at frame 7," in second
    assert untracked == [
        "The object of --point 1 2 was hidden or lost in frames 3-5",
        "The tracked object was hidden or lost in frame 7",
    ]
    assert never == "The run ended before the moment of --point 3 4 @99"
    assert total == "Nothing was removed from 4 of 6 frames: frames 3-5, 7"


def test_a_name_that_was_never_found_is_named(caplog):
    report, objects = Report(False, {}, ["Car", "dog"]), {1: FollowedObject("tracking", None, "car")}
    report.update(SimpleNamespace(index=0, objects=objects, camera_followed=True, origin_areas=dict))
    report.tell(suggest_offline=False)
    assert caplog.messages == ["The detector found no dog; if there is one, pick it with --box"]


def test_with_masks_or_a_distance_every_frame_counts(caplog):
    tell(True, [(None, REAL), (None, NOTHING)])
    assert caplog.messages == ["Nothing was removed from 1 of 2 frames: frame 2"]


def test_a_run_for_depth_alone_says_nothing(caplog, capsys):
    tell(False, [(None, NOTHING)] * 2, unfollowed=[2])
    assert not caplog.messages and not capsys.readouterr().out


def test_shares_are_of_all_the_holes_area_and_cuts_are_named(caplog, capsys):
    tell(True, [(None, (0, 16, 16)), (None, (64, 0, 0)), (None, (64, 0, 0))], unfollowed=[2, 3])
    expected = "Filled 80% of the holes from other frames and 10% from the other eye, and synthesised 10%\n"
    assert capsys.readouterr().out == expected
    assert caplog.messages == ["There is a cut, or the camera could not be followed, at frames 2-3"]


@settings(max_examples=50, derandomize=True)
@given(st.sets(st.integers(1, 40), min_size=1))
def test_ranges_name_the_first_frames_and_count_the_rest(numbers):
    ranges = Ranges()
    for number in sorted(numbers):
        ranges.add(number)
    named, _, rest = str(ranges).split(" ", 1)[1].partition(" and ")
    spans = [list(map(int, span.split("-"))) for span in named.split(", ")]
    listed = [number for span in spans for number in range(span[0], span[-1] + 1)]
    assert listed == sorted(numbers)[: len(numbers) - int(rest.removesuffix(" more") or 0)] and len(spans) <= 8
