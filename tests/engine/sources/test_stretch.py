import av
import numpy as np
import pytest

from engine import InputError
from engine.sinks import views_output
from engine.sources import LAYOUTS, Masks, Moment, Stretch, open_files
from tests.engine.sinks.fakes import record
from tests.engine.sources.samples import packed, save, save_clip, save_folder, video_frames

IMAGES = packed(20)


def cut(paths, start=None, end=None, **options):
    stretch = Stretch(start and Moment.parse(start), end and Moment.parse(end))
    return open_files(paths, LAYOUTS["sbs"], stretch=stretch, **options)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.avi", "a.mkv"])
def test_a_stretch_has_the_frames_of_the_whole_clip(tmp_path, name):
    open_gop = {"x264-params": "keyint=6:open-gop=1:bframes=2:b-adapt=0:scenecut=0"}
    path = save_clip(tmp_path / name, IMAGES, options=None if name == "a.mkv" else open_gop)
    whole = list(open_files(path, LAYOUTS["sbs"]).frames)
    for start, end, wanted in [("6", "9", whole[5:9]), ("7", None, whole[6:]), ("14", "99", whole[13:])]:
        frames = list(cut(path, start, end).frames)
        assert [frame.timestamp for frame in frames] == [frame.timestamp for frame in wanted]
        assert np.array_equal([frame.left for frame in frames], [frame.left for frame in wanted])


def test_times_count_from_the_first_frame_and_stretches_that_meet_share_none(tmp_path, caplog):
    times = [1000 + 40 * index for index in range(20)]
    paths = [save_clip(tmp_path / f"{eye}.mkv", IMAGES, times=times) for eye in "lr"]
    before, after = ([f.timestamp for f in source.frames] for source in (cut(paths, end="0.2s"), cut(paths, "0.2s")))
    assert before + after == pytest.approx(np.divide(times, 1000)) and len(before) == 5
    assert not caplog.records


@pytest.mark.parametrize(
    ("start", "end", "cause"), [("21", None, "ends before frame 21"), ("5", "0.1s", "no frame from")]
)
def test_an_empty_stretch_is_refused(tmp_path, start, end, cause):
    with pytest.raises(InputError, match=cause):
        cut(save_clip(tmp_path / "a.mkv", IMAGES), start, end)


@pytest.mark.parametrize(("numbers", "first"), [(range(20), 0), (range(4), 8), (range(8, 12), 8), (range(9, 13), 8)])
def test_masks_may_be_the_clips_or_the_stretchs(tmp_path, numbers, first, caplog):
    rows = np.arange(48)[:, None].repeat(64, 1)
    for place, number in enumerate(numbers):
        save(tmp_path / "masks" / f"{number}.png", rows == first + place)
    source = cut(save_clip(tmp_path / "a.mkv", IMAGES), "9", "12", masks=Masks(tmp_path / "masks"))
    assert [np.flatnonzero(frame.mask[:, 0]).tolist() for frame in source.frames] == [[8], [9], [10], [11]]


def test_a_video_of_a_stretch_starts_at_zero_with_its_own_sound(tmp_path):
    source = cut(save_clip(tmp_path / "a.mp4", IMAGES, audio="aac"), "11", "15")
    record(source, views_output(tmp_path / "out.mp4", source))
    assert [frame.time for frame in video_frames(tmp_path / "out.mp4")] == pytest.approx(np.arange(5) / 25)
    with av.open(tmp_path / "out.mp4") as container:
        assert sum(frame.samples for frame in container.decode(audio=0)) == pytest.approx(9600, abs=2100)


def test_a_stretch_is_written_over_its_own_frames_of_an_earlier_run(tmp_path):
    for source in (
        cut(save_clip(tmp_path / "a.mkv", IMAGES[:4])),
        cut(save_clip(tmp_path / "b.mkv", IMAGES[4:8]), "2", "3"),
    ):
        record(source, views_output(tmp_path / "out", source))
    written = [np.hstack([frame.left, frame.right]) for frame in open_files(tmp_path / "out").frames]
    assert np.array_equal(written, [IMAGES[0], IMAGES[5], IMAGES[6], IMAGES[3]])


@pytest.mark.parametrize(("name", "written"), [("out", "{}.png"), ("out/a.jpg", "a_{}.jpg"), ("out/%d.png", "{}.png")])
def test_a_folders_frames_keep_their_names_unless_a_pattern_numbers_them(tmp_path, name, written):
    for frame in save_folder(tmp_path / "in", IMAGES[:3]).iterdir():
        frame.rename(frame.with_stem(f"1403636579.{frame.stem}5"))
    source = cut(tmp_path / "in", "2")
    record(source, views_output(tmp_path / name, source))
    middles = (1, 2) if "%" in name else ("1403636579.15", "1403636579.25")
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(map(written.format, middles))
