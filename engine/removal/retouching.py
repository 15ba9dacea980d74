"""The user's own inpainter, which is too slow for a frame, and so improves on the built-in fill afterwards.

It is given each newly hidden area once, in the left eye. Its answer becomes the inpainted keyframe, and from there on
is treated as any fill is: shared between the eyes, and held to the scene.
"""

from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from engine.backends.runner import Ops, Shape, Tensor, Tensors, Window
from engine.backends.threads import Helper
from engine.removal.inpainting import Hole, RealTimeInpainter, share
from engine.removal.keyframes import Keyframe, Keyframes
from export.format.vocabulary import LEDGER_AGE, LEDGER_EXPOSURE, fresh_entry

_LEAST_AREA = 100  # blocks of 2x2 px; the built-in fill does for fewer
_SUPERSEDES = 0.25  # of the area that is being retouched: a newer one this large may show that one to be wrong
_FADE = 6  # frames over which a late answer replaces the built-in fill
_CONTEXT = 2  # times the area's longer side, that the model is shown


class _Area(NamedTuple):
    hole: Hole
    soft: Tensors  # the outputs of `underpaint`
    size: float  # in blocks of 2x2 px


@dataclass
class _Job:
    keyframe: Keyframe  # with the built-in fill
    size: float
    answer: Future[Tensor] = field(init=False)
    entry: NDArray[np.float32] = field(default_factory=fresh_entry)  # from the inpainted keyframe to this one
    faded: int = 0


def _chained(first: NDArray[np.float32], then: NDArray[np.float32]) -> NDArray[np.float32]:
    """The ledger's row that leads as far as these two, one after the other."""
    row = first.copy()
    row[:16] = (then[:16].reshape(4, 4) @ first[:16].reshape(4, 4)).flat
    row[LEDGER_EXPOSURE] += then[LEDGER_EXPOSURE]
    return row


class Retoucher(RealTimeInpainter):
    """Runs the part called `model` on pictures of `shape`. It reads values, so its step is not one graph."""

    def __init__(self, network: str, model: str, shape: Shape) -> None:
        super().__init__(network)
        self._model, self._shape = model, shape
        self._areas: list[_Area] = []  # this frame's
        self._job: _Job | None = None
        self._helper = Helper()

    def finish(self, ops: Ops, soft: Tensors, hole: Hole) -> Tensor:
        if (size := ops.read(soft["fresh"])[0].sum()) >= _LEAST_AREA:
            self._areas.append(_Area(hole, soft, size))
        return super().finish(ops, soft, hole)

    def keep(self, ops: Ops, keyframes: Keyframes, slot: Tensor, present: Keyframe) -> Tensor:
        """With the step's input `waits`, the answer is in the present frame already."""
        areas, self._areas = self._areas, []
        if areas and ops.read(ops.input("waits", (1,), "float32")).any():
            self._job, present = None, present._replace(frames=self._retouched(ops, present.frames, areas))
            return super().keep(ops, keyframes, slot, present)
        to_slot, size = ops.read(keyframes.bank(ops, "ledger"))[-1].copy(), sum(area.size for area in areas)
        if self._job and (not to_slot[LEDGER_AGE] or size > _SUPERSEDES * self._job.size):  # no age after a cut
            self._job = None
        super().keep(ops, keyframes, slot, present)
        if self._job:
            self._advance(ops, keyframes, self._job, to_slot, is_stored=ops.is_needed(slot))
        elif areas:
            self._job = job = _Job(Keyframe(*(ops.read(tensor).copy() for tensor in present)), size)
            job.answer = self._helper.submit(partial(self._unless_dropped, ops, job, areas))
        return present.frames

    def _advance(
        self, ops: Ops, keyframes: Keyframes, job: _Job, to_slot: NDArray[np.float32], is_stored: bool
    ) -> None:
        """`to_slot` leads from the present frame to the inpainted keyframe, as it was before this frame `is_stored`."""
        entry = _chained(to_slot, job.entry)
        if not job.answer.done():
            job.entry = entry if is_stored else job.entry
            return
        job.faded, job.entry = job.faded + 1, fresh_entry()
        self._job = job if job.faded < _FADE else None
        weight, pairs = job.faded / _FADE, zip(job.answer.result(), job.keyframe.frames, strict=True)
        frames = np.stack([cv2.addWeighted(new, weight, old, 1 - weight, 0) for new, old in pairs])
        keyframes.store_inpainted(ops, keyframes.inpainted_slot, job.keyframe._replace(frames=frames), entry)

    def _unless_dropped(self, ops: Ops, job: _Job, areas: list[_Area]) -> Tensor:
        return self._retouched(ops, job.keyframe.frames.copy(), areas) if job is self._job else job.keyframe.frames

    def _retouched(self, ops: Ops, frames: Tensor, areas: list[_Area]) -> Tensor:
        """Overwrites `frames`."""
        for hole, soft, _ in areas:
            mask, (top, left, height, width) = np.zeros(frames.shape[1:3], np.uint8), hole.window
            mask[top : top + height, left : left + width] = soft["fresh"][0].repeat(2, 0).repeat(2, 1)[:height, :width]
            self._paint(ops, frames[0], mask)
            views = share(ops, ops.crop(frames, hole.window), soft, hole)
            frames = ops.paste(frames, views, hole.window)
        return frames

    def _paint(self, ops: Ops, view: NDArray[np.uint8], mask: NDArray[np.uint8]) -> None:
        """In place. A small area is shown at its own size, and a large one shrunk."""
        box = np.array(cv2.boundingRect(mask)).reshape(2, 2)[:, ::-1]
        scale = min(1, *np.divide(self._shape, _CONTEXT * box[1].max()))
        extent = np.minimum(np.divide(self._shape, scale).astype(int), mask.shape)
        window = Window(*np.clip(box[0] + (box[1] - extent) // 2, 0, mask.shape - extent), *extent)
        around = np.s_[window.top : window.top + window.height, window.left : window.left + window.width]
        rows, columns = np.clip((extent * scale).round().astype(int), 1, self._shape).tolist()

        def shown(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
            small = cv2.resize(image[around], (columns, rows), interpolation=cv2.INTER_AREA)
            margins = 0, self._shape[0] - rows, 0, self._shape[1] - columns
            return np.asarray(cv2.copyMakeBorder(small, *margins, cv2.BORDER_REFLECT))

        answer = ops.run(self._model, picture=shown(view), hole=shown(255 * mask).clip(max=1))["retouched"]
        answer = cv2.resize(answer[:rows, :columns], (window.width, window.height), interpolation=cv2.INTER_CUBIC)
        np.copyto(
            view[around], answer.round().clip(0, 255), "unsafe", (mask[around] > 0)[..., None] & np.isfinite(answer)
        )
