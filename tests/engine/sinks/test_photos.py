import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from engine import InputError
from engine.panorama import PROJECTIONS
from engine.sinks import views_output
from engine.sinks.photos import encode_vr180
from engine.sources import LAYOUTS, open_files
from tests.engine.sinks.fakes import record
from tests.engine.sources.samples import error, eyes, save
from tests.engine.sources.test_stills import google_jpeg

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def copy(path, name, layout=LAYOUTS["sbs"]):
    source = open_files(path, layout)
    record(source, views_output(path.parent / name, source))
    return path.parent / name


@pytest.mark.parametrize("name", ["out.jpg", "out.png", "out.tif", "out.mpo"])
def test_the_profile_is_kept_and_the_location_is_not(tmp_path, name):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"secret place"
    path = save(tmp_path / "in.jpg", np.hstack(eyes()), icc_profile=PROFILE, exif=exif, xmp=b"secret copy")
    assert path.read_bytes().count(b"secret") == 2
    out = copy(path, name)
    with Image.open(out) as image:
        assert image.info["icc_profile"] == PROFILE
    assert b"secret" not in out.read_bytes()


def test_an_mpo_holds_a_stereo_pair(tmp_path):
    out = copy(save(tmp_path / "in.png", np.hstack(eyes())), "out.mpo")
    with Image.open(out) as image:
        entries = image.mpinfo[0xB002]
    assert [entry["Attribute"]["MPType"] for entry in entries] == ["Multi-Frame Image: (Disparity)"] * 2
    assert sum(entry["Size"] for entry in entries) == out.stat().st_size
    frame = next(open_files(out).frames)
    assert error(np.array([frame.left, frame.right]), np.array(eyes())) < 2


def test_a_vr180_photograph_holds_the_new_right_eye_and_its_place_on_the_sphere(tmp_path):
    left, right = eyes(shape=(400, 400))  # the right eye then takes several segments
    tags = (
        b'GPano:ProjectionType="equirectangular" GPano:CroppedAreaLeftPixels="200" GPano:PoseRollDegrees="2.5" '
        b'GPano:CroppedAreaImageWidthPixels="400" GPano:FullPanoWidthPixels="800" exif:GPSLatitude="secret"'
    )
    out = copy(google_jpeg(tmp_path / "in.jpg", *eyes(), tags), "out.vr.jpg", None)
    sphere = open_files(out).tags.sphere
    assert (sphere.projection, sphere.properties) == (PROJECTIONS["180"], (("PoseRollDegrees", "2.5"),))
    assert b"secret" not in out.read_bytes()
    out.write_bytes(encode_vr180(left, right, None, sphere))
    assert out.read_bytes().count(b"xmp/extension") > 1 and error(next(open_files(out).frames).right, right) < 2


def test_a_flat_picture_is_no_vr180_photograph(tmp_path):
    with pytest.raises(InputError, match="--projection"):
        copy(save(tmp_path / "in.png", np.hstack(eyes())), "out.vr.jpg")
