"""Removal, from both eyes' masks to the frames and the depth without the object."""

from functools import partial
from typing import NamedTuple

import numpy as np

from engine.backends.runner import Ops, Shape, Tensor, Tensors, Window
from engine.depth.resizer import Depth, resize_frames
from engine.removal.crops import choose_windows, in_cells, surrounding
from engine.removal.inpainting import Hole, Inpainter
from engine.removal.keyframes import Keyframe, Keyframes, Motion
from export.format.vocabulary import fresh_entry


class View(NamedTuple):
    """A rectified frame pair and its depth, whole and in cells."""

    frames: Tensor
    depth: Depth
    cell_colours: Tensor
    cell_depth: Depth


class Survey(NamedTuple):
    """What the present frame alone says of the masks."""

    masked: Tensor  # all but the last are cells of the whole frame
    lately_masked: Tensor
    trusted: Tensor  # 0 where the mask may be at fault
    validity: Tensor  # see `export.parts.update.cells`
    disparity: Tensor  # the background's: measured there, and completed elsewhere
    windows: dict[Window, Tensors]  # each one's outline, and its `guess` at the disparity behind the object


class Erased(NamedTuple):
    frames: Tensor
    disparity: Tensor
    origins: Tensor  # each cell's `Origin`


class Eraser:
    def __init__(self, frame: Shape, keyframes: Keyframes, inpainter: Inpainter) -> None:
        self._frame, self._keyframes, self._inpainter = frame, keyframes, inpainter
        self._cells = 2, *keyframes.cell_shape

    def view(self, ops: Ops, frames: Tensor, depth: Depth) -> View:
        cell_depth = Depth(*ops.run("cell_depth", **depth._asdict()).values())
        return View(frames, depth, resize_frames(ops, frames, self._keyframes.cell_shape), cell_depth)

    def remember(self, ops: Ops, view: View, motion: Motion, survey: Survey | None = None) -> None:
        """Make the present frame a keyframe."""
        survey = survey or self._blank_survey(ops, view, self._zeros(ops))
        present = Keyframe(view.frames, motion.grey, survey.disparity, survey.validity)
        self._keyframes.store(ops, motion.slot, present, view.cell_colours, fresh_entry())
        ops.keep(last_masked=survey.lately_masked)

    def _blank_survey(self, ops: Ops, view: View, masked: Tensor) -> Survey:
        """Before any window has been looked at."""
        last = ops.state("last_masked", self._cells, "float32")
        trusted, lately_masked = ops.run("suspect", masked=masked, last_masked=last).values()
        return Survey(masked, lately_masked, trusted, trusted, view.cell_depth.disparity, {})

    def survey(self, ops: Ops, view: View, masks: Tensor) -> Survey:
        survey = self._blank_survey(ops, view, ops.run("locate", masks=masks)["masked"])
        validity, disparity, windows = _copy(ops, survey.validity), _copy(ops, survey.disparity), {}
        for window in ops.windows(self._frame, partial(choose_windows, self._frame), survey.masked, disparity):
            cells = in_cells(window)
            depth = {name: ops.crop(whole, cells) for name, whole in view.cell_depth._asdict().items()}
            outline = ops.run("outline", masks=ops.crop(masks, window), **depth)
            colours, observed = ops.crop(view.cell_colours, cells), depth["disparity"]
            known = {"measured": outline["measured"], "hidden": outline["hidden"]}
            completed = ops.run("completion", colours=colours, disparity=observed, **known)["completed"]
            known |= {"seen": outline["seen"], "trusted": ops.crop(survey.trusted, cells)}
            both = ops.run("reconcile", completed=completed, observed=observed, **known)
            validity = ops.paste(validity, both["validity"], cells)
            disparity = ops.paste(disparity, both["guess"], cells)
            windows[window] = {**outline, "colours": colours, "observed": observed, "guess": both["guess"]}
        return survey._replace(validity=validity, disparity=disparity, windows=windows)

    def erase(self, ops: Ops, view: View, masks: Tensor, survey: Survey, motion: Motion) -> Erased:
        """Overwrites the view's frames."""
        self.remember(ops, view, motion, survey)
        present = {"colours": view.cell_colours, "observed": view.cell_depth.disparity, "masked": survey.masked}
        review = partial(self._keyframes.review, ops, **present)
        reprojected, disproved = ops.together(partial(self._reproject, ops, survey), review)
        windows, moving, ledger, slot = reprojected
        ops.keep(ledger=ledger)

        def aside() -> Tensors:
            self._keyframes.strike_out(ops, disproved, moving)
            return self._uncover(ops, view, survey, windows)

        (frames, origins), uncovered = ops.together(partial(self._paint, ops, view.frames, survey, windows), aside)
        frames = self._inpainter.in_frame(ops, frames, masks, survey.masked)
        finished = Keyframe(frames, motion.grey, uncovered["cells"], uncovered["validity"])
        return Erased(self._inpainter.keep(ops, self._keyframes, slot, finished), uncovered["uncovered"], origins)

    def _reproject(self, ops: Ops, survey: Survey) -> tuple[dict[Window, Tensors], Tensor, Tensor, Tensor]:
        """All that is known of each window; and over all of them what is moving, the ledger, and the slot to fill."""
        windows, moving = {}, self._zeros(ops)
        ledger, slot = self._keyframes.bank(ops, "ledger"), ops.constant(self._keyframes.no_slot)
        for window, known in survey.windows.items():
            windows[window] = found = known | self._keyframes.reproject(ops, window, known, ledger=ledger, slot=slot)
            ledger, slot = found["new_ledger"], found["new_slot"]
            moving = ops.paste(moving, found["moving"], in_cells(window))
        return windows, moving, ledger, slot

    def _paint(self, ops: Ops, frames: Tensor, survey: Survey, windows: dict[Window, Tensors]) -> tuple[Tensor, Tensor]:
        """The frames without the object, and each cell's origin."""
        origins = self._zeros(ops, "uint8")
        for window, known in windows.items() if self._inpainter.uses_real_pixels else ():
            views = self._keyframes.reveal(ops, ops.crop(frames, window), known)
            maps = {name: known[name] for name in Hole._fields if name in known}
            sources = partial(self._sources, ops, frames, survey, window)
            views = self._inpainter.in_window(ops, views, Hole(window, **maps, sources=sources))
            frames, origins = ops.paste(frames, views, window), ops.paste(origins, known["origins"], in_cells(window))
        return frames, origins

    def _sources(self, ops: Ops, frames: Tensor, survey: Survey, window: Window) -> Tensors:
        wide = surrounding(window, self._frame)
        source = ops.crop(frames, wide)
        return {
            "source": source,
            "source_half": resize_frames(ops, source, in_cells(wide, 2)[2:]),
            "source_validity": ops.crop(survey.validity, in_cells(wide)),
            "source_disparity": ops.crop(survey.disparity, in_cells(wide)),
            "corner": ops.constant(np.subtract(window[:2], wide[:2], dtype=np.float32)),
        }

    def _uncover(self, ops: Ops, view: View, survey: Survey, windows: dict[Window, Tensors]) -> Tensors:
        """The outputs of the `uncover` part, for the whole frame."""
        disparity = _copy(ops, view.depth.disparity)
        cells = {"cells": _copy(ops, survey.disparity), "validity": _copy(ops, survey.trusted)}
        for window, known in windows.items():
            inputs = {name: known[name] for name in ("hole", "observed", "hidden", "front", "behind")}
            inputs |= {"disparity": ops.crop(disparity, window), "trusted": ops.crop(survey.trusted, in_cells(window))}
            patches = ops.run("uncover", **inputs)
            disparity = ops.paste(disparity, patches["uncovered"], window)
            cells = {name: ops.paste(whole, patches[name], in_cells(window)) for name, whole in cells.items()}
        return {"uncovered": disparity, **cells}

    def _zeros(self, ops: Ops, dtype: str = "float32") -> Tensor:
        """New cells for the whole frame, which may be pasted into."""
        return ops.constant(np.zeros(self._cells, dtype))


def _copy(ops: Ops, maps: Tensor) -> Tensor:
    return ops.crop(maps, Window(0, 0, *maps.shape[1:3]))
