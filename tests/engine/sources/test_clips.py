import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from engine.errors import InputError
from engine.panorama import PROJECTIONS
from engine.sources import LAYOUTS, Layout, open_files, read_images
from engine.sources.decoding import open_container
from tests.engine.sources.samples import error, eyes, packed, save, save_clip, save_folder

BLACK = np.zeros((48, 128, 3), np.uint8)


@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuv420p10le", "yuvj420p", "yuv444p"])
def test_pixel_formats_give_the_same_picture(tmp_path, pix_fmt):
    images = packed(2)
    decoded = np.array(list(read_images(save_clip(tmp_path / "vidéo 12:30.mp4", images, pix_fmt=pix_fmt))))
    assert error(decoded, np.array(images)) < 2


def test_grey_video_keeps_its_levels(tmp_path):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (2, 1))
    (image,) = read_images(save_clip(tmp_path / "a.mkv", [ramp], pix_fmt="gray"))
    assert np.array_equal(image, np.dstack([ramp] * 3))


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_the_display_matrix_is_applied(tmp_path, matrix, shown):
    def stored(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    path = save_clip(tmp_path / "a.mp4", packed(1))
    (plain,) = read_images(path)
    head, track = path.read_bytes().split(b"tkhd")
    path.write_bytes(head + b"tkhd" + track.replace(stored(1, 0, 0, 1), stored(*matrix), 1))
    assert np.array_equal(next(read_images(path)), shown(plain))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_truncated_clip_gives_its_frames_and_then_an_error(tmp_path, suffix):
    path = save_clip(tmp_path / f"a{suffix}", packed(20))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    images = []
    with pytest.raises(InputError, match="truncated"):
        images.extend(read_images(path))
    assert 8 < len(images) < 20


@pytest.mark.parametrize("suffix", [".avi", ".h264"])
def test_a_container_without_timestamps_counts_its_frames(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"x264-params": "b-adapt=0:scenecut=0"}, width=128, height=48)
        for image in packed(8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))
    assert [frame.timestamp for frame in open_files([path]).frames] == pytest.approx(np.arange(8) / 25)


def test_sound_that_outlasts_the_picture_is_not_truncation(tmp_path):
    assert len(list(read_images(save_clip(tmp_path / "a.mkv", packed(3), audio="flac")))) == 3


@pytest.mark.parametrize("axis", [0, 1])
def test_content_gives_the_layout_after_a_black_opening(tmp_path, axis):
    images = packed(2, (32, 96), axis)
    source = open_files([save_clip(tmp_path / "a.mkv", [images[0] * 0] * 10 + images)])
    assert (source.layout, source.size) == (Layout(stacked=axis == 0), (96, 32))


def test_one_eye_is_not_taken_for_stereo(tmp_path):
    path = save(tmp_path / "a.png", eyes(shape=(96, 128))[0])
    with pytest.raises(InputError, match="not stereo"):
        open_files([path])
    assert open_files([path], LAYOUTS["half-tb"]).size == (128, 96)


def test_a_blank_clip_is_taken_by_its_shape_with_a_notice(tmp_path, caplog):
    assert open_files([save_clip(tmp_path / "a.mkv", [BLACK])]).layout == Layout()
    assert "--layout" in caplog.text


def test_metadata_gives_the_layout(tmp_path):
    def squeezed(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    matroska = save_clip(tmp_path / "a.mkv", [BLACK], metadata={"stereo_mode": "bottom_top"})
    h264 = save_clip(tmp_path / "a.mp4", [BLACK], options={"x264-params": "frame-packing=3"}, setup=squeezed)
    assert open_files([matroska]).layout == Layout(stacked=True, right_first=True)
    assert open_files([h264]).layout == Layout(half=True)
    assert open_files([h264], LAYOUTS["tb"]).layout == Layout(stacked=True)


def test_the_first_version_of_spherical_metadata_is_read(tmp_path):
    xml = b"".join(
        b"<GSpherical:%b>%b</GSpherical:%b>" % (tag, value, tag)
        for tag, value in {
            b"Spherical": b"true",
            b"Stitched": b"true",
            b"StitchingSoftware": b"none",
            b"ProjectionType": b"equirectangular",
        }.items()
    )
    box = struct.pack(">I4s", 24 + len(xml), b"uuid") + bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + xml
    path = save_clip(tmp_path / "a.mov", packed(1))
    path.write_bytes(path.read_bytes() + box)
    assert open_files([path]).tags.sphere.projection == PROJECTIONS["360"]


def box(kind, *content):
    return struct.pack(">I4s", 8 + sum(map(len, content)), kind) + b"".join(content)


def with_sample_entry_boxes(path, boxes):
    """The movie box of a `.mov` comes last, so it can grow without moving the frames."""
    data = bytearray(path.read_bytes())
    at = data.rindex(b"moov")
    for parent in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = data.index(parent, at)
        (size,) = struct.unpack_from(">I", data, at - 4)
        struct.pack_into(">I", data, at - 4, size + len(boxes))
    path.write_bytes(data[: at - 4 + size] + boxes + data[at - 4 + size :])
    return path


@pytest.mark.parametrize(("mode", "layout"), [(1, Layout(stacked=True)), (2, Layout()), (4, Layout(right_first=True))])
def test_st3d_gives_the_layout_and_the_order(tmp_path, mode, layout):
    path = save_clip(tmp_path / "a.mov", [layout.pack(*eyes())])
    source = open_files([with_sample_entry_boxes(path, box(b"st3d", bytes(4), bytes([mode])))])
    assert source.layout == layout and source.ordered
    assert error(next(source.frames).left, eyes()[0]) < 2


@pytest.mark.parametrize(
    ("kind", "size", "name"), [(b"mshp", 12, "mesh"), (b"equi", 20, "equirectangular"), (b"cbmp", 12, "cubemap")]
)
def test_sv3d_names_the_projection(tmp_path, kind, size, name):
    boxes = box(b"sv3d", box(b"svhd", bytes(5)), box(b"proj", box(b"prhd", bytes(16)), box(kind, bytes(size))))
    source = open_files([with_sample_entry_boxes(save_clip(tmp_path / "a.mov", packed(1)), boxes)])
    assert source.tags.sphere.name == name


def numbered(numbers):
    return [np.full((4, 6, 3), number, np.uint8) for number in numbers]


def paired_numbers(left, right):
    return [(frame.left.max(), frame.right.max()) for frame in open_files([left, right]).frames]


def test_two_clips_are_paired_by_timestamp(tmp_path, caplog):
    left, right = [0, 1, 2, 4, 5], [1, 2, 3, 4, 5, 6, 7]
    paths = (
        save_clip(tmp_path / "l.mkv", numbered(left), times=[40 * number for number in left]),
        save_clip(tmp_path / "r.mkv", numbered(right), times=[40 * number + 7 for number in right]),
    )
    assert paired_numbers(*paths) == [(1, 1), (2, 2), (4, 4), (5, 5)]
    assert "5 frames on the left, 7 on the right, 4 paired" in caplog.text


def test_folders_may_differ_at_their_end_but_not_in_their_middle(tmp_path, caplog):
    left, right = save_folder(tmp_path / "l", numbered(range(3))), save_folder(tmp_path / "r", numbered(range(4)))
    assert paired_numbers(left, right) == [(0, 0), (1, 1), (2, 2)]
    assert "3 frames on the left, 4 on the right" in caplog.text
    (left / "1.png").unlink()
    with pytest.raises(InputError, match=r"2\.png would be paired with .*1\.png"):
        paired_numbers(left, right)


def test_a_title_that_is_not_utf8_is_no_obstacle(tmp_path):
    path = save_clip(tmp_path / "a.mkv", [BLACK], metadata={"title": "caf??"})
    path.write_bytes(path.read_bytes().replace(b"caf??", b"caf\xe9\xff"))
    with open_container(path) as container:
        assert len(list(container.decode(video=0))) == 1
