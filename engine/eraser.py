"""Removal, from both eyes' masks to painted frames, with the plate that carries the background between frames."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from calibration import Rectification
from engine.backends.runner import Buffer, Job, Window
from engine.crops import Shape, choose_windows, fixed_shapes, in_cells
from engine.errors import InputError
from engine.motion import Glimpse, Matrix
from engine.origins import Patch
from engine.painting import Crop, Painter
from engine.plate import Plate
from engine.resizer import Maps

_Task = Callable[[], None]

_ENTRY_CELLS = 2  # a region that first appears this near the edge has just come into view


class Holes(NamedTuple):
    """Both eyes' masks, and what the `locate` stage makes of them."""

    masks: Buffer
    coverage: Buffer
    record: Buffer
    thumbnail: Buffer
    drawn: bool  # by the caller alone, who may have inverted them


def _has_newcomer(covered: NDArray[np.bool_], was_free: NDArray[np.bool_] | None) -> bool:
    """Whether a masked region has appeared inside the frame. Its object was unmasked before, so it is in the plate."""
    if was_free is None:
        return False
    count, labels = cv2.connectedComponents(covered.view(np.uint8))
    is_new, regions = np.zeros(count, bool), np.asarray(labels, int)
    is_new[regions[_ENTRY_CELLS:-_ENTRY_CELLS, _ENTRY_CELLS:-_ENTRY_CELLS]] = True
    is_new[regions[~was_free]] = False
    return bool(is_new[1:].any())


class Eraser:
    """`fixed` says that crops come in a few sizes only."""

    def __init__(self, frame: Shape, rig: Rectification | None, fixed: bool, painter: Painter) -> None:
        self._frame, self._fixed, self._painter = frame, fixed, painter
        self.plate = Plate(frame, rig)
        self._was_free: NDArray[np.bool_] | None = None  # the cells that no mask was near in the frame before
        self._helper = ThreadPoolExecutor(1, "stereofill-motion")

    def erase(
        self, job: Job, frames: Buffer, maps: Maps, holes: Holes, pose: Matrix | None
    ) -> tuple[Buffer, list[Patch]]:
        """Paint over the holes in `frames`. Returns the disparity of what is then shown, and where that came from."""
        coverage, observed = job.read(holes.coverage), job.read(holes.record)[0, ..., 0]
        green = job.read(holes.thumbnail)[0, ..., 1]
        covered = cv2.resize(coverage[0], observed.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
        disparities = float(np.abs(observed[covered]).max(initial=0)), float(observed.min())
        windows = choose_windows(coverage, self._frame, self._fixed, *disparities)
        follow = partial(self._follow, green, observed, coverage, holes.drawn, pose)
        if windows:
            maps = {**maps, "disparity": job.crop(maps["disparity"], Window(0, 0, *self._frame))}
            patches = [self._erase_in(job, windows[0], frames, maps, holes, meanwhile=follow)]
            patches += [self._erase_in(job, window, frames, maps, holes) for window in windows[1:]]
        else:
            follow()
            patches = []
        self._painter.paint_frame(job, frames, holes.masks, coverage)
        self.plate.store(job, frames, holes.record)
        return maps["disparity"], [patch for patch in patches if patch]

    def warm_up(self, job: Job, frames: Buffer, maps: Maps, holes: Holes) -> None:
        """Run at every crop size that needs building, with a hole that leaves the network something to do."""
        self.plate.forget()
        everything = holes._replace(masks=job.stack([np.ones(self._frame, np.uint8)] * 2))
        maps = {**maps, "disparity": job.crop(maps["disparity"], Window(0, 0, *self._frame))}
        for shape in fixed_shapes(self._frame)[: None if self._fixed else 1]:
            self._erase_in(job, Window(0, 0, *shape), frames, maps, everything)

    def _follow(
        self, green: NDArray[np.uint8], observed: NDArray[Any], coverage: NDArray[Any], drawn: bool, pose: Matrix | None
    ) -> None:
        free = cv2.dilate(coverage[0], np.ones((3, 3), np.uint8)) == 0
        if _has_newcomer(coverage[0] > 0, self._was_free):
            self.plate.forget()
        self._was_free = free
        scale = np.float32(green.shape[1] / self._frame[1])
        self.plate.follow(Glimpse(np.ascontiguousarray(green), observed * scale, free), pose)
        if drawn and not self.plate and coverage.min(axis=(1, 2)).max() > 0.999:
            raise InputError(
                "the mask touches every 4x4 px of the whole frame, which leaves nothing to fill from; is it inverted?"
            )

    def _erase_in(
        self, job: Job, window: Window, frames: Buffer, maps: Maps, holes: Holes, meanwhile: _Task = lambda: None
    ) -> Patch | None:
        """Overwrites `window` of the frames, the disparity and the record. The plate is used only after `meanwhile`."""
        wholes = frames, holes.masks, maps["disparity"], maps["confidence"]
        views, masks, disparity, confidence = (job.crop(whole, window) for whole in wholes)
        record = job.crop(holes.record, in_cells(window))
        task = self._helper.submit(meanwhile)
        try:
            guess = job.run("complete", frames=views, confidence=confidence, record=record)["guess"]
        finally:
            task.result()
        found, recollection = self.plate.recall(job, window, views, masks=masks, record=record, guess=guess)
        completed = job.run("uncover", disparity=disparity, record=record, recollection=recollection)["completed"]
        job.paste(maps["disparity"], completed, window)
        crop = Crop(window, views, masks, record, found, recollection)
        return self._painter.paint_window(job, frames, holes.record, crop, self.plate)
