"""A `Detector` from transformers: DETR (Carion et al., 2020), or a relative such as RT-DETR, D-FINE or YOLOS."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoModelForObjectDetection, DetrConfig

from engine.segment.contracts import Detection, Picture
from engine.segment.hub import IMAGENET, as_pixels, folder_of, load, loading, run

_SURE = 0.5
_PIXELS = 640 * 480  # to which a picture is brought, for a model that takes any size
_UNUSED = "N/A"  # among COCO's names
# From the names of timm's ResNet, which needs torchvision, to those of transformers' own.
_RESNET = {
    r"model\.conv1\.": "model.embedder.embedder.convolution.",
    r"model\.bn1\.": "model.embedder.embedder.normalization.",
    r"downsample\.0\.": "shortcut.convolution.",
    r"downsample\.1\.": "shortcut.normalization.",
    **{rf"(\d)\.conv{n + 1}\.": rf"\1.layer.{n}.convolution." for n in range(3)},
    **{rf"(\d)\.bn{n + 1}\.": rf"\1.layer.{n}.normalization." for n in range(3)},
    **{rf"model\.layer{n + 1}\.": f"model.encoder.stages.{n}.layers." for n in range(4)},
}


def _without_timm(saved: dict[str, Any]) -> dict[str, Any]:
    """The options with which the original DETR loads."""
    if (saved["model_type"], saved.get("backbone"), saved.get("dilation")) != ("detr", "resnet50", False):
        return {}
    rest = {key: value for key, value in saved.items() if "backbone" not in key}
    return {
        "config": DetrConfig(backbone_config={"model_type": "resnet", "out_features": ["stage4"]}, **rest),
        "key_mapping": _RESNET,
    }


class HubDetector:
    def __init__(self, name: str | Path, gpu: int | None = None) -> None:
        folder = folder_of(name)
        with loading(name, "detector"):
            saved, self._input = (json.loads((folder / f"{f}config.json").read_bytes()) for f in ("", "preprocessor_"))
            self._model = load(AutoModelForObjectDetection, folder, gpu, **_without_timm(saved))
        self._labels: dict[int, str] = self._model.config.id2label
        self.names = [label for label in self._labels.values() if label != _UNUSED]

    def __call__(self, picture: Picture) -> list[Detection]:
        frame, size = np.array(picture.shape[1::-1]), self._input.get("size")
        width, height = (frame * np.sqrt(_PIXELS / frame.prod())).round().astype(int).tolist()
        if isinstance(size, dict) and "width" in size:
            width, height = size["width"], size["height"]
        levels = self._input.get("image_mean", IMAGENET[0]), self._input.get("image_std", IMAGENET[1])
        pixels = as_pixels(picture, (width, height), *(levels if self._input.get("do_normalize", True) else (0, 1)))
        answer = run(self._model, pixel_values=pixels)
        logits, boxes = answer.logits[0].float().cpu(), answer.pred_boxes[0].float().cpu().numpy() * np.tile(frame, 2)
        has_a_class_for_nothing = logits.shape[1] > len(self._labels)
        scores, labels = (logits.softmax(1)[:, :-1] if has_a_class_for_nothing else logits.sigmoid()).max(1)
        return [
            Detection(self._labels[label], (x - w / 2, y - h / 2, w, h))
            for score, label, (x, y, w, h) in zip(scores.tolist(), labels.tolist(), boxes.tolist(), strict=True)
            if score > _SURE and min(w, h) > 0
        ]
