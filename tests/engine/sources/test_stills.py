import base64
import struct
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from engine.errors import InputError
from engine.sources import Layout, open_files, read_images
from tests.engine.sources.samples import error, eyes, packed, save, save_folder


def first_frame(path, **options):
    return next(open_files([path], **options).frames)


def pillow(image):
    return Image.fromarray(image[..., ::-1])


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    images = packed(12)
    folder = save_folder(tmp_path / "左 é", images)
    (folder / "._0.png").write_bytes(b"resource fork")
    (folder / "notes.txt").write_text("hello")
    assert np.array_equal(list(read_images(folder)), images)


def test_sixteen_bit_grey_is_scaled_not_clipped(tmp_path):
    (image,) = read_images(save(tmp_path / "a.png", np.array([[0, 0x8000, 0xFFFF]], np.uint16)))
    assert image.tolist() == [[[0] * 3, [128] * 3, [255] * 3]]


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_mpo_gives_both_eyes_upright(tmp_path, orientation, turns):
    left, right = eyes()
    exif = Image.Exif()
    exif[0x0112] = orientation
    first, second = (pillow(np.rot90(eye, turns)) for eye in (left, right))
    first.save(tmp_path / "a.MPO", save_all=True, append_images=[second], exif=exif, quality=95)
    frame = first_frame(tmp_path / "a.MPO")
    assert error(frame.left, left) < 2 and error(frame.right, right) < 2


def google_jpeg(path, left, right, properties):
    """`right` goes into extended XMP, without padding, in two pieces that are stored out of order."""

    def segment(content):
        return b"\xff\xe1" + struct.pack(">H", len(content) + 2) + content

    pillow(right).save(file := BytesIO(), "JPEG", quality=95)
    text = b'<rdf:Description GImage:Data="%b"/>' % base64.b64encode(file.getvalue()).rstrip(b"=")
    head = b"http://ns.adobe.com/xmp/extension/\0" + b"A" * 32
    pieces = [head + struct.pack(">II", len(text), at) + text[at:end] for at, end in [(500, None), (0, 500)]]
    extra = b"".join(map(segment, [b"http://ns.adobe.com/xap/1.0/\0" + properties, *pieces]))
    return save(path, left, quality=95, extra=extra)


@pytest.mark.parametrize(
    "properties",
    [b'GPano:ProjectionType="equirectangular"', b"<GPano:ProjectionType>equirectangular</GPano:ProjectionType>"],
)
def test_a_vr180_photograph_has_its_right_eye_in_the_xmp(tmp_path, properties):
    left, right = eyes()
    source = open_files([google_jpeg(tmp_path / "a.vr.jpg", left, right, properties)])
    frame = next(source.frames)
    assert error(frame.left, left) < 2 and error(frame.right, right) < 2 and source.ordered
    assert source.tags.sphere.name == "equirectangular"


def test_a_portraits_unblurred_copy_is_not_an_eye(tmp_path):
    (image,) = packed(1)
    assert open_files([google_jpeg(tmp_path / "a.jpg", image, image, b'GDepth:Near="1"')]).size == (64, 48)


def test_a_preview_in_a_jpeg_is_not_an_eye(tmp_path):
    image = pillow(packed(1)[0])
    image.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[image.reduce(2)])
    assert open_files([tmp_path / "a.jpg"]).size == (64, 48)


def test_jps_has_the_right_eye_first(tmp_path):
    left, right = eyes()
    path = save(tmp_path / "a.jps", np.hstack([right, left]), format="JPEG", quality=95)
    assert error(first_frame(path).left, left) < 2
    assert error(first_frame(path, swap=True).left, right) < 2


def test_a_jps_descriptor_outranks_the_suffix(tmp_path):
    descriptor = b"\xff\xe3\x00\x10_JPSJPS_\x00\x04\x00\x05\x03\x01"  # half height, left first, top-bottom
    path = save(tmp_path / "a.jps", np.vstack(eyes()), format="JPEG", extra=descriptor)
    assert open_files([path]).layout == Layout(stacked=True, half=True)


@pytest.mark.parametrize("keep", [0, 0.5])
def test_a_damaged_picture_is_named(tmp_path, keep):
    path = save(tmp_path / "a.png", packed(1)[0])
    path.write_bytes(path.read_bytes()[: int(keep * path.stat().st_size)])
    with pytest.raises(InputError, match=r"a\.png: .*damaged"):
        open_files([path])


@pytest.mark.parametrize("size", [(8193, 8193), (16386, 2), (30000, 30000)])
def test_an_oversize_picture_is_refused_by_its_header(tmp_path, size):
    (tmp_path / "a.pgm").write_bytes(b"P5 %d %d 255 " % size)
    with pytest.raises(InputError, match="limit"):
        open_files([tmp_path / "a.pgm"])


def test_an_oversize_eye_is_refused(tmp_path):
    path = save(tmp_path / "a.png", np.zeros((2, 8193), np.uint8))
    with pytest.raises(InputError, match="8193x2 is beyond the limit"):
        open_files([path, path])
