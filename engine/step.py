"""One frame as one function: the order of the parts, which is the same on every backend and in the standalone file."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration import Rectification
from engine.backends.runner import Ops, Tensor, Tensors
from engine.depth.methods import coarse_network, matcher_for
from engine.depth.resizer import Depth, number
from engine.depth.supplied import SuppliedDepth
from engine.input.alignment import Alignment
from engine.input.checks import Layout
from engine.input.framing import Framing, Source
from engine.masks.border import Border
from engine.masks.objects.step import in_left_eye, shared_view
from engine.masks.selection import Masks, Selection, unite
from engine.masks.transfer import Transfer
from engine.options import Options
from engine.removal.eraser import Eraser, Survey, View
from engine.removal.keyframes import Keyframes, Motion
from engine.removal.methods import inpainter_for
from engine.removal.shadows import Relighter
from export.format.bundle import Bundle


class Sight(NamedTuple):
    """A frame pair as it came in and rectified, and its depth."""

    source: Source
    frames: Tensor
    depth: Depth


class Steps:
    """The steps for one layout and alignment: `observe`, `measure`, `remove`, `preview` and `resume`.

    Their inputs are `left` and `right`, `mask` and `right_mask`, `transfer_right` and `transfer_left` (1 if that eye's
    mask is to be found from the other's), and `pose`.

    Args:
        quality: "fast" or "best".
        adjustable: build the corrections of the rows in, even if `alignment` has none, so that `grids` can change them.
        left_only: there is no `right_mask`, and the right eye's is always found from the left's.
        poses: there is a `pose` input, if there is a rig.
        supplied: there is a `disparity` input, the caller's own for the left eye, which replaces the network.
    """

    def __init__(
        self,
        bundle: Bundle,
        options: Options,
        quality: str,
        layout: Layout,
        alignment: Alignment,
        rig: Rectification | None,
        *,
        adjustable: bool = False,
        left_only: bool = False,
        poses: bool = True,
        supplied: bool = False,
    ) -> None:
        self._layout, self._left_only = layout, left_only
        self.frame = frame = layout.height, layout.width
        self.framing = Framing(layout, rig, alignment, options.geometry, adjustable)
        self._matcher = (
            SuppliedDepth(alignment.low) if supplied else matcher_for(bundle, quality, frame, alignment, options)
        )
        key, coarse = options.key_disparity(rig), coarse_network(bundle)
        self._selection = Selection(Transfer(frame, alignment.low, alignment.high), key, left_only)
        self._border = Border(rig, coarse, key, left_only) if rig and coarse and self.framing.has_border else None
        self.keyframes = Keyframes(frame, rig, poses)
        self._eraser = Eraser(frame, self.keyframes, inpainter_for(bundle, quality))
        self.relighter = Relighter(frame, self.keyframes, bundle) if options.shadows else None
        self._blank: NDArray[Any] = np.zeros(frame, np.uint8)

    def observe(self, ops: Ops) -> Tensors:
        """Depth, with nothing removed. The frame is remembered, for when something is."""
        sight = self.see(ops)
        view = self._eraser.view(ops, sight.frames, sight.depth)
        motion = self.keyframes.follow(ops, sight.frames, view.cell_depth)
        self._eraser.remember(ops, view, motion)
        if self.relighter:
            self.relighter.remember(ops, view, motion)
        return {**self._untouched(ops, sight), "followed": motion.followed}

    def measure(self, ops: Ops) -> Tensors:
        """Depth alone. The caller counts such frames in the state `skipped`, for the next that follows the camera."""
        return {**self._untouched(ops, self.see(ops)), "followed": number(ops, 1)}

    def _untouched(self, ops: Ops, sight: Sight) -> Tensors:
        source, frames, depth = sight
        nothing = ops.run("report", masks=ops.stack([ops.constant(self._blank)] * 2))["reported"]
        return {
            "views": self.framing.untouched(ops, source, frames),
            "disparity": depth.disparity,
            "confidence": ops.left_eye(depth.confidence),
            "masks": nothing,
            **({"shadow_masks": nothing} if self.relighter else {}),
        }

    def remove(self, ops: Ops) -> Tensors:
        """Depth, and both views without what is masked or keyed."""
        sight = self.see(ops)
        return self.erase(ops, sight, lambda: self.select(ops, sight, tracked=None))

    def preview(self, ops: Ops) -> Tensors:
        """The first half of `remove`, for a frame in which the host finds the objects. It gives the left eye."""
        _, frames, depth = sight = self.see(ops)
        ops.keep(previewed_frames=frames, previewed_disparity=depth.disparity, previewed_confidence=depth.confidence)
        return shared_view(ops, sight)

    def resume(self, ops: Ops) -> Tensors:
        """The second half, on the same inputs and `tracked`, the objects' mask in the rectified left eye."""
        return self.finish(ops, self.previewed(ops), lambda: self.tracked(ops))

    def finish(self, ops: Ops, sight: Sight, tracked: Callable[[], Tensor]) -> Tensors:
        """The rest of `remove`, with followed objects; see `engine.masks.objects.step`."""
        return self.erase(ops, sight, lambda: self.select(ops, sight, tracked()))

    def unpack(self, ops: Ops) -> Source:
        eyes = [ops.input(eye, self._layout.shape, "uint8") for eye in ("left", "right")]
        return self.framing.unpack(ops, ops.stack(eyes))

    def see(self, ops: Ops) -> Sight:
        source = self.unpack(ops)
        frames = self.framing.rectify(ops, source)
        return Sight(source, frames, self._matcher.match(ops, self.framing.for_matching(ops, frames)))

    def previewed(self, ops: Ops) -> Sight:
        """What `preview` saw."""
        frames = ops.state("previewed_frames", (2, *self.frame, 3), "uint8")
        depth = Depth(*(ops.state(f"previewed_{name}", (2, *self.frame), "float32") for name in Depth._fields))
        return Sight(self.unpack(ops), frames, depth)

    def tracked(self, ops: Ops) -> Tensor:
        """The objects that the host has found."""
        return in_left_eye(ops, ops.input("tracked", self.frame, "uint8"))

    def in_both_eyes(self, ops: Ops, sight: Sight, tracked: Tensor) -> Tensor:
        return self._selection.in_both_eyes(ops, sight.frames, sight.depth, tracked)

    def select(self, ops: Ops, sight: Sight, tracked: Tensor | None) -> Masks:
        drawn = self.framing.rectify_masks(ops, self._drawn(ops))
        masks = self._selection.select(ops, sight.frames, sight.depth, drawn, tracked)
        if self._border is None:
            return masks
        return self._border.extend(ops, masks, sight.source.colour, self._drawn(ops), tracked)

    def erase(self, ops: Ops, sight: Sight, select: Callable[[], Masks]) -> Tensors:
        """The outputs of `remove`."""
        source, _, depth = sight
        view, masks, surveyed, motion, relit = self.prepare(ops, sight, select)
        erased = self._eraser.erase(ops, view, masks.painted, surveyed, motion)
        shadows = {}
        if relit is not None:
            masks = masks._replace(painted=unite(ops, masks.painted, relit))
            shadows["shadow_masks"] = ops.run("report", masks=self.framing.returned_masks(ops, relit))["reported"]
        views, reported = self.framing.painted(ops, source, erased.frames, masks, self._drawn(ops))
        return {
            "views": views,
            "disparity": erased.disparity,
            "observed_disparity": ops.left_eye(depth.disparity),
            "confidence": ops.left_eye(depth.confidence),
            "masks": ops.run("report", masks=reported)["reported"],
            "origins": erased.origins,
            "followed": motion.followed,
            **shadows,
        }

    def prepare(
        self, ops: Ops, sight: Sight, select: Callable[[], Masks]
    ) -> tuple[View, Masks, Survey, Motion, Tensor | None]:
        """What the eraser needs, and the masks of what was relit. Masks are selected while the camera is followed."""
        view = self._eraser.view(ops, sight.frames, sight.depth)
        follow = partial(self.keyframes.follow, ops, view.frames, view.cell_depth)
        if self.relighter:
            masks, motion = ops.together(select, follow)
            lit, relit = self.relighter.relight(ops, view, masks.painted, motion)
            return lit, masks, self._eraser.survey(ops, lit, masks.painted), motion, relit

        def survey() -> tuple[Masks, Survey]:
            masks = select()
            return masks, self._eraser.survey(ops, view, masks.painted)

        selected, motion = ops.together(survey, follow)
        return view, *selected, motion, None

    def _drawn(self, ops: Ops) -> Tensor:
        """The caller's masks, on the raw frames."""
        right = ops.constant(self._blank) if self._left_only else ops.input("right_mask", self.frame, "uint8")
        return ops.stack([ops.input("mask", self.frame, "uint8"), right])
