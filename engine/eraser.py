"""Removal, from both eyes' masks to painted frames, with the plate that carries the background between frames."""

import logging
from collections.abc import Callable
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
from engine.threads import Helper
from export.vocabulary import RECORD_CELL

log = logging.getLogger("stereofill")

_ENTRY_CELLS = 2  # a region that first appears this near the edge has just come into view
_WHOLLY = 0.999  # covered


class Holes(NamedTuple):
    """Both eyes' masks, and what the `locate` stage makes of them."""

    objects: Buffer  # (2, H, W), as a result reports them
    masks: Buffer  # the same, as far as they are painted over
    coverage: Buffer  # (2, H / 16, W / 16): the share of each cell that they cover
    record: Buffer  # (2, H / 4, W / 4, 2): disparity in px, and grade
    thumbnail: Buffer  # (2, h, w, 3)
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
        self._warned = False
        self._helper = Helper()

    def erase(
        self, job: Job, frames: Buffer, maps: Maps, holes: Holes, pose: Matrix | None
    ) -> tuple[Buffer, list[Patch]]:
        """Paint over the holes in `frames`. Returns the disparity of what is then shown, and where that came from."""
        coverage, observed = job.read(holes.coverage), job.read(holes.record)[0, ..., 0]
        green = job.read(holes.thumbnail)[0, ..., 1]
        covered = cv2.resize(coverage[0], observed.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
        disparities = float(np.abs(observed[covered]).max(initial=0)), float(observed.min())
        windows = choose_windows(coverage, self._frame, self._fixed, *disparities)
        follow = partial(self._follow, green, observed, coverage[0], pose)
        if windows:
            maps = {**maps, "disparity": job.crop(maps["disparity"], Window(0, 0, *self._frame))}
            patches = [self._erase_in(job, windows[0], frames, maps, holes, meanwhile=follow)]
            patches += [self._erase_in(job, window, frames, maps, holes) for window in windows[1:]]
        else:
            follow()
            patches = []
        if not self.plate and coverage.min(axis=(1, 2)).max() > _WHOLLY:
            self._nothing_to_fill_from(holes.drawn)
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

    def _nothing_to_fill_from(self, drawn: bool) -> None:
        """A drawn mask is then a mistake. A hand that fills the view is none, and must not end a stream."""
        fault = f"touches every {RECORD_CELL}x{RECORD_CELL} px of the whole frame, which leaves nothing to fill from"
        if drawn:
            raise InputError(f"the mask {fault}; is it inverted?")
        if not self._warned:
            log.warning("what is removed %s; check the box, or that the distance is in metres", fault)
            self._warned = True

    def _follow(
        self, green: NDArray[np.uint8], observed: NDArray[Any], coverage: NDArray[Any], pose: Matrix | None
    ) -> None:
        free = cv2.dilate(coverage, np.ones((3, 3), np.uint8)) == 0
        if _has_newcomer(coverage > 0, self._was_free):
            self.plate.forget()
        self._was_free = free
        scale = np.float32(green.shape[1] / self._frame[1])
        self.plate.follow(Glimpse(np.ascontiguousarray(green), observed * scale, free), pose)

    def _erase_in(
        self,
        job: Job,
        window: Window,
        frames: Buffer,
        maps: Maps,
        holes: Holes,
        meanwhile: Callable[[], None] | None = None,
    ) -> Patch | None:
        """Overwrites `window` of the frames, the disparity and the record. The plate is used only after `meanwhile`."""
        wholes = frames, holes.masks, maps["disparity"], maps["confidence"]
        views, masks, disparity, confidence = (job.crop(whole, window) for whole in wholes)
        record = job.crop(holes.record, in_cells(window))
        complete = partial(job.run, "complete", frames=views, confidence=confidence, record=record)
        guess = (self._helper.side_by_side(complete, meanwhile)[0] if meanwhile else complete())["guess"]
        found, recollection = self.plate.recall(job, window, views, masks, record, guess)
        completed = job.run("uncover", disparity=disparity, record=record, recollection=recollection)["completed"]
        job.paste(maps["disparity"], completed, window)
        crop = Crop(window, views, masks, record, found, recollection)
        return self._painter.paint_window(job, frames, holes.record, crop, self.plate)
