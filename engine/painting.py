"""Colouring the holes, once the depth behind them and the plate's memory of them are known."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.backends.runner import Buffer, Job, Window
from engine.crops import in_cells
from engine.origins import Patch
from engine.plate import Plate
from export.vocabulary import UNPAINTED, Origin

_RETOUCH_EVERY = 6  # frames


class Crop(NamedTuple):
    """Both eyes' part of a frame, with what the plate has `found` for it."""

    window: Window
    frames: Buffer  # (2, h, w, 3)
    masks: Buffer  # (2, h, w)
    record: Buffer  # (2, h / 4, w / 4, 2)
    found: Buffer  # (2, h, w, 3)
    recollection: Buffer  # (2, h / 4, w / 4, 3): the disparity, grade and gain of what was found


class Painter:
    """It may work on each window around the holes, or on the whole frame afterwards."""

    def paint_window(self, job: Job, frames: Buffer, record: Buffer, crop: Crop, plate: Plate) -> Patch | None:
        """Overwrite that window of `frames` and of their `record`, and say where its pixels came from."""
        return None

    def paint_frame(self, job: Job, frames: Buffer, masks: Buffer, coverage: NDArray[Any]) -> None:
        """Overwrite what `masks` cover in `frames`. `coverage` is from the `locate` stage."""


class RealTimePainter(Painter):
    """Real pixels first. The network of `stage` runs for what is left, and now and then to retouch what it invented."""

    def __init__(self, stage: str) -> None:
        self._stage = stage

    def paint_window(self, job: Job, frames: Buffer, record: Buffer, crop: Crop, plate: Plate) -> Patch:
        known = {"masks": crop.masks, "recollection": crop.recollection}
        shaky = job.stack([np.array(plate.is_shaky, np.float32)])
        revealed = job.run("reveal", frames=crop.frames, record=crop.record, found=crop.found, shaky=shaky, **known)
        job.paste(record, revealed["new_record"], in_cells(crop.window))
        views, origins = revealed["revealed"], job.read(revealed["origins"])
        retouch = plate.is_shaky or len(plate) % _RETOUCH_EVERY == 0
        if origins.max() >= (Origin.INVENTED if retouch else UNPAINTED):
            views = job.run(self._stage, frames=views, **known)["filled"]
        job.paste(frames, views, crop.window)
        return Patch(crop.window, np.minimum(origins, Origin.INVENTED))
