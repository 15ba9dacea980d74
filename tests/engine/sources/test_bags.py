import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from calibration import Rig
from engine import InputError, run
from engine.cli.arguments import parse
from engine.cli.inputs import open_source
from engine.input import uncalibrated
from engine.sinks import views_output
from engine.sources import Moment, Stretch, open_files, read_images
from engine.sources.bags import reader
from engine.sources.bags.images import to_bgr
from engine.sources.bags.topics import CAMERA_INFO, IMAGE, choose_eyes, find_infos
from tests.engine.scenes import clip
from tests.engine.sinks.fakes import record
from tests.engine.sources import bags
from tests.engine.sources.bags import BASELINE, FOCAL, PERIOD, START, read_bag, save_bag, stamp_of, stereo
from tests.engine.sources.samples import SHIFT, eyes

PAIRS = [eyes(seed) for seed in range(4)]


@pytest.mark.parametrize("suffix", [".bag", ".mcap", ".db3"])
def test_a_bag_goes_in_and_comes_out_with_its_stamps_and_its_rig(tmp_path, suffix):
    path, out = save_bag(tmp_path / f"in{suffix}", stereo(PAIRS)), tmp_path / "out" / f"clean{suffix}"
    recording = path.parent if suffix == ".db3" else path
    assert run.main(["--video", str(recording), "--device", "cpu", "--start", "2", "--out", str(out)]) == 0
    assert list(out.parent.iterdir()) == [out]
    topics = {name.removeprefix("/stereofill/"): messages for name, messages in read_bag(out).items()}
    for name, messages in topics.items():
        assert list(map(stamp_of, messages)) == [START + n * PERIOD + 7 * ("right" in name) for n in (1, 2, 3)]
    depth = topics["depth/image_rect"][0]
    assert (depth.encoding, depth.header.frame_id) == ("32FC1", "left")
    assert np.median(depth.data.view("<f4")) == pytest.approx(FOCAL * BASELINE / SHIFT, rel=0.15)
    again = open_files(out)
    assert np.array_equal([(frame.left, frame.right) for frame in again.frames], PAIRS[1:])
    rig = again.rig().rectification((64, 48))
    assert rig.is_identity and (rig.focal, rig.baseline) == pytest.approx((FOCAL, BASELINE))


def test_eyes_that_the_engine_puts_in_order_keep_their_own_headers(tmp_path, monkeypatch):
    monkeypatch.setattr(uncalibrated, "_is_swapped", lambda *_: True)
    left, right = clip()[0].frames
    path = save_bag(tmp_path / "a.bag", [each for each in stereo([(right, left)]) if "image" in each[0]])
    assert run.main(["--video", str(path), "--device", "cpu", "--out", str(tmp_path / "b.bag")]) == 0
    (message,) = read_bag(tmp_path / "b.bag")["/stereofill/left/image_rect"]
    assert np.array_equal(message.data, left.ravel())
    assert (message.header.frame_id, stamp_of(message)) == ("right", START + 7)


def test_a_dropped_picture_loses_only_its_own_pair(tmp_path, caplog):
    messages = [each for each in stereo(PAIRS) if each[:2] != ("/stereo/right/image_raw", START + PERIOD + 7)]
    frames = list(open_files(save_bag(tmp_path / "a.bag", messages)).frames)
    assert np.array_equal([(frame.left, frame.right) for frame in frames], [PAIRS[0], *PAIRS[2:]])
    assert frames[1].name == str(START + 2 * PERIOD) and "3 paired" in caplog.text


def with_stamps(path, left, right):
    """A frame is recorded every period, whatever its stamps say."""
    messages = [
        (f"/{side}/image_raw", stamp, bags.image(PAIRS[index % 4][eye]))
        for index, stamps in enumerate(zip(left, right, strict=True))
        for eye, (side, stamp) in enumerate(zip(("left", "right"), stamps, strict=True))
    ]
    return open_files(save_bag(path, messages, [START + index // 2 * PERIOD for index in range(len(messages))]))


@pytest.mark.parametrize(("first", "unstamped"), [(0, ()), (10**10, (0,)), (10**10, (2, 3, 11)), (START, range(12))])
def test_a_topic_keeps_to_one_clock(tmp_path, first, unstamped):
    stamps = [first + index * PERIOD for index in range(12)]
    source = with_stamps(tmp_path / "a.bag", [stamp * (n not in unstamped) for n, stamp in enumerate(stamps)], stamps)
    assert [frame.headers[0].stamp for frame in source.frames] == stamps and source.tags.rate == 20


def test_frames_with_the_same_stamp_each_get_a_file(tmp_path):
    stamps = [START, START, START + 2 * PERIOD, START + 2 * PERIOD]
    source = with_stamps(tmp_path / "a.bag", stamps, stamps)
    record(source, views_output(tmp_path / "out", source))
    assert np.array_equal(list(read_images(tmp_path / "out")), list(map(np.hstack, PAIRS)))
    assert sorted(file.stem for file in (tmp_path / "out").iterdir()) == source.names()


@pytest.mark.parametrize(("k1", "topic"), [(None, "image_rect"), (0, "image_rect"), (-0.2, "image_raw")])
def test_a_calibration_gets_the_pictures_that_it_is_for(tmp_path, caplog, k1, topic):
    forms = {"image_raw": PAIRS[0], "image_rect": PAIRS[1]}
    path = save_bag(tmp_path / "a.bag", [each for name, pair in forms.items() for each in stereo([pair], name)])
    camera = np.array([[FOCAL, 0, 31.5], [0, FOCAL, 23.5], [0, 0, 1]]), [k1 or 0, 0, 0, 0]
    rig = Rig.from_arrays(*camera, *camera, np.eye(3), [-BASELINE, 0, 0], size=(64, 48), unit="m")
    with caplog.at_level("INFO", "stereofill"):
        source = open_source(parse(["--video", str(path)]), None if k1 is None else rig)
    assert np.array_equal(next(source.frames).left, forms[topic][0]) and f"/stereo/right/{topic}" in caplog.text


def test_a_bag_is_known_by_its_suffix_in_either_case(tmp_path, capfd):
    assert parse(["--video", "a.mp4", "--out", "a.MCAP", "--min-confidence", "0.5"]).min_confidence == 0.5
    (tmp_path / "a.BAG").touch()
    assert "lower case" in one_line(tmp_path / "a.BAG", capfd)


@pytest.mark.parametrize(
    ("topic", "distorted", "is_raw"), [("image_raw", True, True), ("image_rect", False, False), ("image", False, False)]
)
def test_rectified_topics_are_told_from_raw_ones(tmp_path, topic, distorted, is_raw):
    pair, matrix, k1 = clip()[0].frames, bags.camera_info((240, 320), 0)[1][4].reshape(3, 3), -0.3
    if distorted:
        pixels = np.dstack(np.meshgrid(np.arange(320.0), np.arange(240.0))).reshape(-1, 1, 2)
        places = cv2.undistortPoints(pixels, matrix, np.array([k1, 0, 0, 0]), P=matrix).reshape(240, 320, 2)
        pair = [cv2.remap(view, places.astype("f4"), None, cv2.INTER_LINEAR) for view in pair]
    messages = stereo([pair], topic, k1=k1)
    if not distorted:  # its raw cameras were also turned against each other
        messages[-1][2][1][5][:] = cv2.Rodrigues(np.array([0.01, 0, 0]))[0].ravel()
    rig = open_files(save_bag(tmp_path / "a.bag", messages)).rig()
    assert rig.rectification((320, 240)).is_identity != is_raw and rig.baseline == pytest.approx(BASELINE)


@pytest.mark.parametrize(
    ("info", "cause"), [({"focal": 0}, "not been calibrated"), ({"baseline": 0}, "baseline is zero")]
)
def test_camera_info_that_is_no_rig_gets_a_notice(tmp_path, caplog, info, cause):
    assert open_files(save_bag(tmp_path / "a.bag", stereo(PAIRS[:1], **info))).rig() is None
    assert cause in caplog.text


def decoded(kind, fields):
    names = ("format", "data") if kind != "Image" else ("height", "width", "encoding", "is_bigendian", "step", "data")
    return to_bgr(SimpleNamespace(**dict(zip(names, fields, strict=True))), "topic")[0]


COLOUR = np.full((4, 6, 3), (10, 100, 200), np.uint8)
RGGB = np.tile(np.array([[200, 100], [100, 10]], np.uint8), (2, 3))
ENCODED = {
    "padded rgb": (bags.image(COLOUR[..., ::-1], "rgb8", padding=5), COLOUR),
    "bgra": (bags.image(np.dstack([COLOUR, COLOUR[..., 0]]), "bgra8"), COLOUR),
    "big-endian": (bags.image(np.full((4, 6), 300, ">u2"), "mono16", big=True), np.full((4, 6, 3), 300)),
    "opencv's name": (bags.image(COLOUR[..., 0], "8UC1"), np.full((4, 6, 3), 10)),
    "rggb": (bags.image(RGGB, "bayer_rggb8"), COLOUR),
    "grbg": (bags.image(np.roll(RGGB, 1, 1), "bayer_grbg8"), COLOUR),
    "uyvy": (bags.image(np.full((4, 6, 2), (128, 235), np.uint8), "yuv422"), np.full((4, 6, 3), 255)),
    "png": (bags.compressed(cv2.imencode(".png", COLOUR)[1], "rgb8; png compressed bgr8"), COLOUR),
    "bayer png": (bags.compressed(cv2.imencode(".png", RGGB)[1], "bayer_rggb8; png compressed "), COLOUR),
}


@pytest.mark.parametrize("name", ENCODED)
def test_encodings(name):
    message, expected = ENCODED[name]
    assert np.array_equal(decoded(*message), expected)


@pytest.mark.parametrize(
    ("message", "cause"),
    [(bags.image(np.zeros((2, 2), "f4"), "32FC1"), "32FC1"), (bags.compressed(b"1", "h264"), "h264")],
)
def test_other_encodings_are_named(message, cause):
    with pytest.raises(InputError, match=cause):
        decoded(*message)


@pytest.mark.parametrize(
    "topics",
    [
        "/cam0/image_raw /cam1/image_raw",
        "/camera/infra1/image_rect_raw /camera/infra2/image_rect_raw /camera/color/image_raw /camera/depth/image_raw",
        "/zed2/left/image_rect_color /zed2/right/image_rect_color /zed2/left_raw/image_raw_color "
        "/zed2/right_raw/image_raw_color /zed2/left/image_rect_gray /zed2/right/image_rect_gray /zed2/rgb/image_rect",
        "/left/image_raw/compressed /right/image_raw/compressed",
    ],
)
def test_the_only_stereo_camera_is_found(topics):
    assert list(choose_eyes(Path(), dict.fromkeys(topics.split()[::-1], IMAGE), ())) == topics.split()[:2]


@pytest.mark.parametrize(
    "topics", ["/front/left/image /front/right/image /rear/left/image /rear/right/image", "/front/image /rear/image"]
)
def test_other_topics_are_listed_and_may_be_named(topics):
    types = dict.fromkeys(topics.split(), IMAGE)
    with pytest.raises(InputError, match=f"--topics, from {topics.replace(' ', ', ')}"):
        choose_eyes(Path(), types, ())
    assert choose_eyes(Path(), types, [name[1:] for name in topics.split()[-2:]]) == topics.split()[-2:]


def test_an_eye_never_takes_another_cameras_info():
    types = dict.fromkeys(["/cam0/camera_info", "/cam2/camera_info"], CAMERA_INFO)
    assert find_infos(["/cam0/image_raw", "/cam1/image_raw"], types) == ["/cam0/camera_info"]


def one_line(path, capfd):
    assert run.main(["--video", str(path)]) == run.FAILED
    (line,) = capfd.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize("suffix", [".bag", ".mcap", ".db3"])
def test_a_truncated_bag_gets_one_line(tmp_path, suffix, capfd):
    path = save_bag(tmp_path / f"a{suffix}", stereo(PAIRS))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "the bag is truncated or damaged" in one_line(path, capfd)


def test_a_bag_with_one_camera_gets_one_line_unless_that_is_named_as_packed(tmp_path, capfd):
    path = save_bag(tmp_path / "a.bag", [("/cam/image_raw", START, bags.image(np.hstack(PAIRS[0])))])
    assert "only one camera, /cam/image_raw" in one_line(path, capfd)
    assert np.array_equal(next(open_files(path, topics=["/cam/image_raw"]).frames).right, PAIRS[0][1])


def test_without_the_extra_the_line_names_it(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(reader, "find_spec", lambda _: None)
    (tmp_path / "a.mcap").touch()
    assert "stereofill[ros]" in one_line(tmp_path / "a.mcap", capfd)


def test_memory_does_not_grow_with_the_bag(tmp_path):
    path = save_bag(tmp_path / "a.mcap", stereo([eyes(shape=(240, 320))] * 100))
    frames = open_files(path, stretch=Stretch(Moment(seconds=0.1))).frames
    tracemalloc.start()
    count, peak = sum(1 for _ in frames), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 98 and peak < path.stat().st_size / 3
