import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.sinks import views_output
from engine.sinks.video import VideoWriter
from engine.sources import LAYOUTS, Masks, open_files, read_images
from engine.sources.media import VideoTags
from tests.engine.sinks.fakes import record
from tests.engine.sources.samples import error, packed, save, save_clip, save_folder, video_frames
from tests.engine.sources.test_clips import box, with_sample_entry_boxes


def copy(path, name, layout=None):
    source = open_files([path], layout)
    record(source, views_output(path.parent / name, source))
    return path.parent / name


def test_pure_red_is_written_as_bt709_says(tmp_path):
    red = save(tmp_path / "red.png", np.full((16, 32, 3), (0, 0, 255), np.uint8))
    (frame,) = video_frames(copy(red, "out.mp4"))
    assert (frame.format.name, frame.colorspace, frame.color_range) == ("yuv420p", 1, 1)
    assert [bytes(plane)[0] for plane in frame.planes] == pytest.approx([63, 102, 240], abs=1)


@pytest.mark.parametrize("tags", [(1, 1, 1, 1), (6, 6, 6, 1), (5, 1, 13, 2), (9, 9, 18, 1), (2, 2, 2, 0)])
def test_colour_tags_and_colours_are_kept(tmp_path, tags):
    def tag(stream):
        codec = stream.codec_context
        codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range = tags

    path = save_clip(tmp_path / "in.mp4", packed(1), setup=tag)
    (before,), (after,) = video_frames(path), video_frames(copy(path, "out.mp4"))
    for name in ("colorspace", "color_primaries", "color_trc", "color_range"):
        assert getattr(after, name) == getattr(before, name)
    luma, *chroma = np.split(after.to_ndarray().astype(float) - before.to_ndarray(), [48, 60])
    assert abs(luma.mean()) < 0.5 and np.abs(chroma).max() <= 1


@pytest.mark.parametrize("name", ["out.mp4", "out.mov", "out.mkv"])
def test_a_variable_frame_rate_is_kept(tmp_path, name):
    times = [0, 40, 70, 200, 233, 900, 940, 1700]
    out = copy(save_clip(tmp_path / "in.mkv", packed(8), times=times), name)
    assert [frame.time * 1000 for frame in video_frames(out)] == pytest.approx(times)
    assert len(list(read_images(out))) == 8


def test_a_finished_mp4_is_an_ordinary_one(tmp_path):
    with av.open(copy(save_clip(tmp_path / "in.mp4", packed(30)), "out.mp4")) as container:
        stream = container.streams.video[0]
        assert (stream.name, stream.frames, stream.average_rate, container.duration) == ("h264", 30, 25, 1_200_000)


@pytest.mark.parametrize("length", range(13, 18))
def test_the_last_frame_is_shown_wherever_the_last_fragment_begins(tmp_path, length):
    assert len(video_frames(copy(save_folder(tmp_path / "in", packed(1) * length), "out.mp4"))) == length


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv"])
@pytest.mark.parametrize("tags", [VideoTags(start=None), VideoTags(rate=Fraction(4))], ids=["live", "slow"])
def test_four_frames_a_second_reach_the_disk_within_a_second_and_a_half(tmp_path, name, tags):
    writer = VideoWriter(tmp_path / name, tags, LAYOUTS["sbs"])
    for index, image in enumerate(packed(20)):
        writer.write(image, index / 4)
    assert len(video_frames(tmp_path / name)) >= 20 - 6
    writer.close(whole=True)


@pytest.mark.parametrize(
    ("source", "codec", "name", "written"),
    [
        ("in.mp4", "aac", "out.mp4", "aac"),
        ("in.ts", "aac", "out.mp4", "aac"),
        ("in.mov", "pcm_s16le", "out.mp4", "aac"),
        ("in.mkv", "flac", "out.mkv", "flac"),
    ],
)
def test_sound_is_kept_and_in_step(tmp_path, source, codec, name, written):
    def lead(path):
        with av.open(path) as container:
            loud = next(frame for frame in container.decode(audio=0) if np.abs(frame.to_ndarray()).max() > 0.3)
            return loud.time - video_frames(path)[0].time

    path = save_clip(tmp_path / source, packed(10), audio=codec)
    out = copy(path, name)
    with av.open(out) as container:
        assert container.streams.audio[0].name == written
        assert sum(frame.samples for frame in container.decode(audio=0)) == pytest.approx(48_000, abs=2100)
    assert lead(out) == pytest.approx(lead(path), abs=0.005)


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv"])
def test_stereo_metadata_is_kept(tmp_path, name):
    def squeezed(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(1, 2)

    images = packed(1, axis=0)
    path = save_clip(tmp_path / "in.mp4", images, options={"x264-params": "frame-packing=4"}, setup=squeezed)
    out = open_files([copy(path, name)])
    assert out.tags.stereo and out.layout == LAYOUTS["half-tb"]


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.integers(1, 40), st.integers(1, 40))
def test_any_size_is_exact_in_mkv_and_padded_to_even_in_mp4(tmp_path_factory, height, width):
    images = packed(2, (height, width))
    folder = save_folder(tmp_path_factory.mktemp("sizes") / "in", images)
    assert np.array_equal(list(read_images(copy(folder, "out.mkv", LAYOUTS["sbs"]))), images)
    lossy = next(read_images(copy(folder, "out.mp4", LAYOUTS["sbs"])))
    assert lossy.shape[0] == height + height % 2 and error(lossy[:height], images[0]) < 4


def save_10_bit(path, pixel_format):
    """A ramp of single levels, which 8 bits cannot hold, from below black to above white."""
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 25, pix_fmt=pixel_format, width=256, height=64)
        encoder = stream.codec_context
        encoder.colorspace, encoder.color_primaries, encoder.color_trc, encoder.color_range = 9, 9, 18, 1
        frame = av.VideoFrame(256, 64, pixel_format)
        for index, plane in enumerate(frame.planes):
            samples = np.frombuffer(plane, "<u2").reshape(plane.height, -1)
            samples[:] = np.arange(samples.shape[1]) + (450 if index else np.arange(64)[:, None] // 16 * 256)
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def planes_of(path):
    (frame,) = video_frames(path)
    planes = [np.frombuffer(plane, "<u2").reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes]
    return frame, [plane.astype(int) for plane in planes]


@pytest.mark.parametrize(
    ("name", "stored"), [("a.mkv", "yuv420p10le"), ("a.mkv", "yuv422p10le"), ("a.mp4", "yuv420p10le")]
)
def test_10_bits_are_kept_away_from_the_holes(tmp_path, name, stored):
    hole = np.zeros((64, 128), bool)
    hole[:16, :16] = True
    path = save_10_bit(tmp_path / "in.mkv", stored)
    source = open_files(path, LAYOUTS["sbs"], masks=Masks(save(tmp_path / "mask.png", hole)))
    record(source, views_output(tmp_path / name, source))
    (_, before), (frame, after) = planes_of(path), planes_of(tmp_path / name)
    assert (frame.format.name, frame.colorspace, frame.color_trc) == (stored, 9, 18)
    assert [plane[2, 2] for plane in after] == pytest.approx([940, 512, 512], abs=4)  # the fake engine's white
    errors = [np.abs(new - old)[:, 16:].mean() for new, old in zip(after, before, strict=True)]
    assert max(errors) <= (0 if name == "a.mkv" else 0.9)  # 8 bits would leave 1 even without an encoder


def projection_boxes(kind, content):
    pose = box(b"prhd", bytes(4), struct.pack(">3i", 90 << 16, -5 << 16, 0))
    return box(b"sv3d", box(b"svhd", bytes(5)), box(b"proj", pose, box(kind, bytes(4), content)))


@pytest.mark.parametrize(
    ("mode", "written", "kind", "content"),
    [
        (4, 2, b"equi", struct.pack(">4I", 0, 1 << 28, 1 << 30, 1 << 31)),
        (2, 2, b"cbmp", bytes(8)),
        (3, 3, b"mshp", b"mesh"),
    ],
)
def test_stereo_and_projection_boxes_are_kept_and_the_location_is_not(tmp_path, mode, written, kind, content):
    boxes = projection_boxes(kind, content)
    path = save_clip(tmp_path / "in.mov", packed(20), audio="aac", metadata={"location": "+12.3-045.6/"})
    with_sample_entry_boxes(path, box(b"st3d", bytes(4), bytes([mode])) + boxes)
    out = copy(path, "out.mp4", LAYOUTS["sbs"])
    assert box(b"st3d", bytes(4), bytes([written])) in (data := out.read_bytes())
    assert boxes[boxes.index(b"proj") :] in data and b"+12.3" not in data
    again = open_files(out, LAYOUTS["sbs"])
    assert again.tags.sphere == open_files(path, LAYOUTS["sbs"]).tags.sphere
    assert error(list(again.frames)[-1].left, np.hsplit(packed(20)[-1], 2)[mode == 4]) < 4
