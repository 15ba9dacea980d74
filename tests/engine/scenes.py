"""Scenes and scores for the engine's tests. None of these seeds is trained on."""

from functools import cache

import cv2
import numpy as np

from calibration import Rig
from train.data.clips import CLIPS

SHAPE = 240, 320
SEEDS = 101, 102, 103
FOCAL, BASELINE = 300.0, 0.06


@cache
def clip(kind="crossing", length=12, seed=101):
    return list(CLIPS[kind](seed, length, SHAPE))


def rig():
    matrix = np.array([[FOCAL, 0, 159.5], [0, FOCAL, 119.5], [0, 0, 1]])
    return Rig.from_arrays(matrix, np.zeros(5), matrix, np.zeros(5), np.eye(3), [-BASELINE, 0, 0], size=SHAPE[::-1])


def near(masks, radius=3):
    return np.stack([cv2.dilate(mask.view(np.uint8), np.ones((2 * radius + 1,) * 2)) > 0 for mask in masks])


def views(result):
    return np.stack([result.left, result.right])


def hole_psnr(result, frame):
    error = (views(result).astype(float) - frame.background.frames)[frame.masks]
    return 10 * np.log10(255**2 / np.mean(error**2))


def iou(first, second):
    return (first & second).sum() / (first | second).sum()
