"""The frames that are timed: procedural clips with a hole of a chosen share, or a user's own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice
from math import ceil, pi, sqrt

import numpy as np

from bench.metrics import Image
from calibration import Rig
from engine import StereoFrame
from engine.sources import StereoSource
from train.data.clips import CLIPS, ClipFrame
from train.data.textures import Shape, random_texture

CLIP_LENGTH = 10
MAX_HOLE = 50  # % of the frame

_SCENES = "panning", "translating", "busy", "crossing"
_STORY_LENGTH = 30  # frames in which a scene's camera makes its whole move
OBJECT_DISPARITY, _OBJECT_SPEED = 1 / 12, 1 / 90  # frame widths, and frame widths a frame
_BASELINE = 0.064  # m
_RANGE = 0.2  # of the width, as in the engine
_RANGE_MULTIPLE = 16  # px; OpenCV accepts no other ranges, and all systems search the same


@dataclass(frozen=True)
class Workload:
    name: str
    clips: list[list[StereoFrame]]
    max_disparity: int
    truth: Sequence[Sequence[ClipFrame]] = ()  # of each clip, if known
    rig: Rig | None = None  # if the frames have poses


def procedural(
    size: tuple[int, int], holes: Sequence[float], clips: int, reach: int | None, poses: bool = False
) -> Iterator[Workload]:
    """The same scenes of `size`, (width, height), for each hole, in % of the frame."""
    width, height = size
    shape = height, width
    scenes = [
        list(islice(CLIPS[kind](seed, _STORY_LENGTH, shape), CLIP_LENGTH))
        for seed, kind in zip(range(clips), cycle(["translating"] if poses else _SCENES))
    ]
    skin = random_texture(np.random.default_rng(0), shape, ()).clip(0, 255).astype(np.uint8)
    for hole in holes:
        truth = [[_cover(frame, skin, hole, index) for index, frame in enumerate(scene)] for scene in scenes]
        frames = [
            [
                replace(StereoFrame(*f.frames, *(f.masks if hole else ())), pose=_pose(f) if poses else None)
                for f in clip
            ]
            for clip in truth
        ]
        workload = named_workload(f"{width}x{height}", f"{hole:g}% hole", frames, reach, truth)
        yield replace(workload, name=f"{workload.name}, poses", rig=pinhole_rig(size)) if poses else workload


def pinhole_rig(size: tuple[int, int], distortion: float = 0, focal: float = 1) -> Rig:
    """`focal` is in frame widths."""
    matrix = np.array([[focal * size[0], 0, (size[0] - 1) / 2], [0, focal * size[0], (size[1] - 1) / 2], [0, 0, 1]])
    lens = np.array([distortion, 0, 0, 0, 0])
    return Rig.from_arrays(matrix, lens, matrix, lens, np.eye(3), [-_BASELINE, 0, 0], size=size, unit="m")


def _pose(frame: ClipFrame) -> Image:
    return np.eye(4) + frame.camera * _BASELINE * np.eye(4, k=3)


def recorded(
    name: str, source: StereoSource, holes: Sequence[float], clips: int, reach: int | None
) -> Iterator[Workload]:
    """The start of `source`, with its own masks or else with each hole."""
    frames: list[StereoFrame] = list(islice(source.frames, clips * CLIP_LENGTH))
    if frames[0].mask is not None:
        yield named_workload(name, "its masks", [frames], reach)
        return
    for hole in holes:
        masks = (_ellipse(source.size[::-1], hole, index) if hole else None for index in range(len(frames)))
        yield named_workload(name, f"{hole:g}% hole", [[replace(f, mask=next(masks)) for f in frames]], reach)


def named_workload(
    source: str, hole: str, clips: list[list[StereoFrame]], reach: int | None, truth: Sequence[list[ClipFrame]] = ()
) -> Workload:
    reach = _RANGE_MULTIPLE * ceil((reach or _RANGE * clips[0][0].left.shape[1]) / _RANGE_MULTIPLE)
    return Workload(f"{source}, {reach} disparities, {hole}", clips, reach, truth)


def _ellipse(shape: Shape, hole: float, index: int) -> Image:
    """A mask of `hole` % of the frame, which moves right and then back, inside both eyes' views."""
    rows, columns = (np.arange(side) / side for side in shape)
    step = CLIP_LENGTH / 2 - abs(index % (2 * CLIP_LENGTH) - CLIP_LENGTH)
    centre = 0.5 + OBJECT_DISPARITY / 2 + _OBJECT_SPEED * step
    return np.hypot(rows[:, None] - 0.5, columns - centre) < sqrt(hole / 100 / pi)


def _cover(frame: ClipFrame, skin: Image, hole: float, index: int) -> ClipFrame:
    """`frame` with a flat ellipse in place of its own object, whose size cannot be chosen."""
    height, width = skin.shape[:2]
    shift, mask = round(OBJECT_DISPARITY * width), _ellipse((height, width), hole, index)
    skin = np.roll(skin, mask.any(axis=0).argmax(), axis=1)
    masks, skins = (np.stack([left, np.roll(left, -shift, axis=1)]) for left in (mask, skin))
    frames = np.where(masks[..., None], skins, frame.background.frames)
    return replace(frame, frames=frames, masks=masks, disparity=np.where(masks, shift, frame.background.disparity))
