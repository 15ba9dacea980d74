"""SAM 2.1 (Ravi et al., 2024) as a `Segmenter`."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from transformers import Sam2Config, Sam2Model

from engine.frame import Box
from engine.segment.contracts import Picture
from engine.segment.hub import as_pixels, folder_of, load, loading, run

SIDE = 512  # px of its input: half of what it was trained on, which on a crop is as good and five times as fast
_CONTEXT, _LEAST_PX = 0.35, 24  # of the box's size, on each side of it
_SPECK, _SPECK_BY_A_POINT = 0.005, 0.1  # of the largest piece
_MOST = 0.4  # of the picture; a larger mask around a point is the scene
_SLACK = 0.04  # of its size, by which a first outline may fall short
_NEARLY = 0.1  # in the overlap that it predicts for a mask


class Sam:
    def __init__(self, name: str | Path, gpu: int | None = None) -> None:
        folder = folder_of(name)
        with loading(name, "SAM 2 segmenter"):
            config: Any = Sam2Config.from_pretrained(folder)
            config.prompt_encoder_config.image_size = SIDE
            config.vision_config.backbone_feature_sizes = [[SIDE // stride] * 2 for stride in (4, 8, 16)]
            self._model = load(Sam2Model, folder, gpu, config=config)

    def __call__(self, picture: Picture, box: Box) -> NDArray[np.bool_]:
        """A point's object is sought in the whole picture, and then outlined as a box's is: in a crop around it."""
        mask = self._outline(picture, box)
        if box[2] or not mask.any():
            return mask
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        slack = _SLACK * max(width, height)
        return self._outline(picture, (x - slack, y - slack, width + 2 * slack, height + 2 * slack))

    def _outline(self, picture: Picture, box: Box) -> NDArray[np.bool_]:
        frame, corners = np.array(picture.shape[1::-1]), np.cumsum(np.reshape(box, (2, 2)), axis=0)
        margin = _CONTEXT * np.sqrt(np.multiply(box[2:], max(box[2:]))) + _LEAST_PX if box[2] else frame
        low, high = (corners + np.outer([-1, 1], margin)).clip(0, frame).astype(int)
        window = np.s_[low[1] : high[1], low[0] : high[0]]
        prompt = torch.tensor(SIDE * (corners.clip(low, high) - low) / (high - low), dtype=torch.float32)
        if box[2]:
            prompts = {"input_boxes": prompt.view(1, 1, 4)}
        else:
            prompts = {
                "input_points": prompt[:1].view(1, 1, 1, 2),
                "input_labels": torch.ones(1, 1, 1, dtype=torch.int),
            }
        answer = run(
            self._model, pixel_values=as_pixels(picture[window], (SIDE, SIDE)), multimask_output=True, **prompts
        )
        odds, scores = (tensor[0, 0].float().cpu().numpy() for tensor in (answer.pred_masks, answer.iou_scores))
        mask = np.zeros(picture.shape[:2], np.bool_)
        odds = cv2.resize(_choose(odds, scores, is_box=box[2] > 0), (high - low).tolist())
        mask[window] = _without_specks(odds > 0, _SPECK if box[2] else _SPECK_BY_A_POINT)
        return mask


def _without_specks(mask: NDArray[np.bool_], share: float) -> NDArray[np.bool_]:
    labels, pieces = cv2.connectedComponentsWithStats(mask.view(np.uint8))[1:3]
    areas = pieces[:, cv2.CC_STAT_AREA]
    return mask & (areas.take(labels.astype(np.intp)) >= share * areas[1:].max(initial=0))


def _choose(odds: NDArray[np.float32], scores: NDArray[np.float32], is_box: bool) -> NDArray[np.float32]:
    """The largest that will do of its three masks. Around a point it rates a shirt above the wearer, who is meant."""
    areas = (odds > 0).mean((1, 2))
    will_do = scores >= scores.max() - _NEARLY
    return odds[np.argmax(areas * (will_do if is_box else will_do | (areas < _MOST)))]
