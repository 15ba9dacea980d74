from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import InputError, Origin, StereoFrame, run
from engine.input import uncalibrated
from engine.offline import lookahead
from engine.panorama import PROJECTIONS, PanoramaEngine, overview
from engine.panorama.cameras import Omnidirectional, Parallel
from engine.sources import open_files
from tests.engine.panorama.world import BASELINE, ROOM, direction, near, shoot
from tests.engine.sources.samples import error, green_share, packed, save, save_clip
from tests.engine.sources.test_clips import box, with_sample_entry_boxes

HEIGHT = 256
angles = st.floats(-1.2, 1.2)


@cache
def _engine(degrees):
    return PanoramaEngine(PROJECTIONS[str(degrees)], (HEIGHT * degrees // 180, HEIGHT), device="cpu", segmenter=None)


def engine_for(degrees):
    _engine(degrees).reset()
    return _engine(degrees)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.sampled_from([Omnidirectional(), Parallel()]), angles, angles, angles, angles)
def test_views_and_angles_go_there_and_back(cameras, along, across, x, y):
    assert cameras.to_plane(cameras.from_plane((x, y), (along, across)), (along, across)) == pytest.approx((x, y))
    assert cameras.epipolar(cameras.geographic((along, across))) == pytest.approx((along, across))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(angles, angles, st.floats(0.5, 9))
def test_parallel_cameras_see_a_point_on_one_row_and_tell_its_distance(longitude, latitude, distance):
    x, y, z = distance * direction(longitude, latitude).astype(float) - (BASELINE, 0, 0)
    cameras = Parallel()
    left, right = map(cameras.epipolar, [(longitude, latitude), (np.arctan2(x, z), np.arctan2(y, np.hypot(x, z)))])
    assert left[1] == pytest.approx(right[1], abs=1e-5)
    assert BASELINE / cameras.nearness(left, left[0] - right[0], 0) == pytest.approx(distance, rel=1e-3)


@pytest.mark.parametrize("degrees", [180, 360])
def test_a_round_room_has_one_depth_out_to_the_edges(degrees):
    result = engine_for(degrees).process(*shoot(degrees, HEIGHT, (0, 0)).behind)
    metres, sure = HEIGHT / np.pi * BASELINE / result.disparity.clip(1e-3), result.confidence > 0
    high, wide = np.s_[32:64, :], np.s_[64:192, :64]  # beyond 45° of latitude, and of longitude
    for part in (high, wide):
        assert np.median(metres[part][sure[part]]) == pytest.approx(ROOM, rel=0.1)


@pytest.mark.parametrize(("degrees", "ball_at"), [(360, (0, 90)), (360, (178, -20)), (180, (55, 35)), (180, (-80, 0))])
def test_an_object_goes_from_both_eyes_and_nothing_else_changes(degrees, ball_at):
    shot = shoot(degrees, HEIGHT, ball_at)
    result = engine_for(degrees).process(*shot.views, shot.masks[0])
    for view, before, mask in zip(
        (result.left, result.right), shot.views, (result.mask, result.right_mask), strict=True
    ):
        assert green_share(view) < 0.02 * green_share(before)
        away = ~(near(mask, 12) | near(mask[:, ::-1], 12) & (np.arange(mask.shape[1]) % 500 < 12))
        assert np.array_equal(view[away], before[away]) and mask.sum() < 2 * shot.masks[0].sum()
    assert np.array_equal(result.origins() != Origin.CAMERA, [result.mask, result.right_mask])


def test_a_fill_at_the_pole_is_not_pinched():
    """All of the last row is nearly one point, so it has nearly one colour."""
    shot = shoot(360, HEIGHT, (0, 90))
    result = engine_for(360).process(*shot.views, shot.masks[0])
    assert result.left[-1, :, 2].std() < 0.3 * shot.behind[0, -20, :, 2].std()


@pytest.mark.parametrize("offline", [False, True])
def test_what_a_moving_object_hides_comes_from_other_frames(offline):
    shots = [shoot(360, HEIGHT, (-20 + 4 * step, 30)) for step in range(9)]
    frames = [StereoFrame(*shot.views, shot.masks[0]) for shot in shots]
    results = list(engine_for(360).stream(frames, offline=offline))
    result, shot = (results[0], shots[0]) if offline else (results[-1], shots[-1])
    areas = result.origin_areas()
    assert areas[Origin.EARLIER_FRAME] > 0.6 * sum(areas.values())
    assert error(result.left[shot.masks[0]], shot.behind[0][shot.masks[0]]) < 20


def test_offline_counts_the_whole_panoramas_that_wait(monkeypatch):
    """A small overview and viewport would alone let it read the whole clip ahead."""
    monkeypatch.setattr(overview, "_AREA", 20_000)
    monkeypatch.setattr(lookahead, "_BUDGET", 30 << 20)
    shot, read = shoot(360, HEIGHT, (0, 0)), []
    frames = (read.append(index) or StereoFrame(*shot.views, *shot.masks) for index in range(60))
    with PanoramaEngine(PROJECTIONS["360"], (2 * HEIGHT, HEIGHT), device="cpu", check_frames=False) as engine:
        next(results := engine.stream(frames, offline=True))
        results.close()
    assert 12 <= len(read) <= lookahead._BUDGET / (shot.views.nbytes + shot.masks.nbytes)


def test_an_object_too_wide_for_one_view_is_removed_all_the_same():
    views, band = shoot(360, HEIGHT, (0, 0)).behind, np.s_[120:130, 50:450]
    views[0][band] = views[1][120:130, 44:444] = 0, 255, 0
    result = engine_for(360).process(*views, views[0, ..., 1] == 255)
    assert green_share(result.left) == 0 and green_share(result.right) < 0.02 * green_share(views[1])


def test_a_box_is_on_the_panorama_and_the_output_says_its_projection(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "_AREA", 70_000)
    shot = shoot(360, HEIGHT, (100, 20))
    rows, columns = np.nonzero(shot.masks[0])
    ball = columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)
    options = [
        "--video",
        save(tmp_path / "in.png", np.vstack(shot.views)),
        "--out",
        tmp_path / "out.mp4",
        "--box",
        *ball,
    ]
    assert run.main([*map(str, options), "--projection", "360", "--segmenter", "none", "--device", "cpu"]) == 0
    source = open_files(tmp_path / "out.mp4")
    assert source.tags.sphere.projection == PROJECTIONS["360"] and source.ordered and source.layout.stacked
    assert green_share(next(source.frames).right) < 0.05 * green_share(shot.views[1])


def test_a_projection_that_is_not_supported_gets_one_line(tmp_path, capsys):
    boxes = box(b"sv3d", box(b"svhd", bytes(5)), box(b"proj", box(b"prhd", bytes(16)), box(b"cbmp", bytes(12))))
    path = with_sample_entry_boxes(save_clip(tmp_path / "a.mov", packed(1)), boxes)
    assert run.main(["--video", str(path), "--device", "cpu"]) == 0
    assert capsys.readouterr().err.count("notice: The cubemap projection is not supported") == 1


def test_a_frame_of_another_size_is_refused():
    with pytest.raises(InputError, match="from 512x256 to 8x4"):
        engine_for(360).process(*np.zeros((2, 4, 8, 3), np.uint8))


def test_swapped_eyes_are_put_right_with_their_masks(monkeypatch):
    monkeypatch.setattr(uncalibrated, "_is_swapped", lambda *_: True)  # one ball is too little evidence
    shot = shoot(360, HEIGHT, (30, 10))
    result = engine_for(360).process(*shot.views[::-1], None, shot.masks[0])
    assert np.array_equal(result.left[:40], shot.views[0, :40]) and green_share(result.right) == 0


def test_objects_in_opposite_directions_both_go():
    front, back = shoot(360, HEIGHT, (0, 0)), shoot(360, HEIGHT, (-150, -50))
    views = np.where(back.masks[..., None], back.views, front.views)
    result = engine_for(360).process(*views, front.masks[0] | back.masks[0])
    assert green_share(np.vstack([result.left, result.right])) < 0.01 * green_share(front.views[0])
