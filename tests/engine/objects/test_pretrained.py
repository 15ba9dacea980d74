"""The real SAM 2.1 and DETR. They come from the hub, once."""

import os
from pathlib import Path

import cv2
import pytest

pytest.importorskip("transformers")

from engine import BackendError, InputError, StereoEngine
from engine.masks.objects.follower import box_mask
from engine.segment import advisers, hub
from engine.segment.detector import HubDetector
from engine.segment.sam import Sam
from tests.engine.objects.stage import box_of, shot
from tests.engine.scenes import iou
from tests.engine.things import shown


def test_sam_from_a_folder_outlines_a_point_and_corrects_the_follower():
    sam, masks = Sam(hub.folder_of(advisers.SEGMENTER)), []
    shots = [shot((100 + 5 * time, 120)) for time in range(6)]
    with StereoEngine(device="cpu", segmenter=lambda *prompt: masks.append(sam(*prompt)) or masks[-1]) as engine:
        engine.add(point=(100, 120))
        assert max(shown(engine.process(*frames), truth) for frames, (truth,) in shots) == 0
    assert min(iou(mask, shots[time][1][0][0]) for mask, time in zip(masks[-2:], (0, 5), strict=True)) > 0.93


def test_detr_knows_coco_and_finds_a_parked_car():
    detector = HubDetector(advisers.DETECTOR)
    with pytest.raises(InputError, match=r"did you mean 'car'.* bicycle, .* zebra$"):
        StereoEngine(device="cpu", remove="cars", detector=detector)
    if not (data := os.environ.get("STEREOFILL_DATA")):
        pytest.skip("needs STEREOFILL_DATA")
    picture = cv2.imread(str(Path(data, "train/kitti_raw/drive_b/image_02/data/0000000000.jpg")))[..., ::-1].copy()
    parked = box_mask((382, 192, 82, 52), picture.shape[:2])
    assert max(iou(box_mask(box, parked.shape), parked) for name, box in detector(picture) if name == "car") > 0.6


def test_with_no_network_a_chosen_model_is_an_error_and_the_default_a_notice(monkeypatch, caplog):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(hub, "get_hf_file_metadata", offline)
    for options in {"segmenter": advisers.SEGMENTER}, {"remove": "car"}:
        with pytest.raises(BackendError, match=r"cannot download facebook/.*no route.*give a folder"):
            StereoEngine(device="cpu", **options)
    frames, (masks,) = shot((100, 120))
    with StereoEngine(device="cpu") as engine:
        engine.track(box_of(masks))
        assert shown(engine.process(*frames), masks) == 0 and not caplog.messages
        engine.add(box_of(masks))
        assert len(engine.process(*frames).objects) == 2
    assert "cannot download" in caplog.messages[0] and len(caplog.messages) == 1


def test_a_folder_that_holds_no_such_model_is_named(tmp_path):
    for segmenter, cause in (tmp_path, "cannot load .* as a SAM 2"), (tmp_path / "absent", "neither a folder"):
        with pytest.raises(BackendError, match=cause):
            StereoEngine(device="cpu", segmenter=segmenter)
