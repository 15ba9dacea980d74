"""A frame's work, cut in two, so that its depth and masks are found once and its removal can be run in any order."""

from collections.abc import Callable

from engine.backends.runner import Ops, Tensor, Tensors
from engine.depth.resizer import Depth, downsample_frames, scaled
from engine.masks.objects.step import shared_view
from engine.masks.selection import Masks
from engine.removal.eraser import Eraser
from engine.removal.inpainting import Inpainter
from engine.step import Sight, Steps
from export.format.vocabulary import LANDMARKS_SHAPE

_THUMBNAIL_SIDE = 320  # px; what a missing mask is looked for in


class OfflineSteps:
    """The steps from `look_back` on take a frame's inputs and the `found_` outputs of `find`."""

    def __init__(self, steps: Steps) -> None:
        self._steps, self._maps = steps, (2, *steps.frame)
        self._scout = Eraser(steps.frame, steps.keyframes, Inpainter())

    def find(self, ops: Ops) -> Tensors:
        """Depth and masks. It leaves the keyframes alone."""
        return self._find(ops, self._steps.see(ops), tracked=None)

    def see(self, ops: Ops) -> Sight:
        return self._steps.see(ops)

    def resume(self, ops: Ops) -> Tensors:
        """The same as `find`, after `Steps.preview`."""
        return self._find(ops, self._steps.previewed(ops), self._steps.tracked(ops))

    def finish(self, ops: Ops, sight: Sight, tracked: Callable[[], Tensor]) -> Tensors:
        """The rest of `find`, with followed objects."""
        return self._find(ops, sight, tracked())

    def look_back(self, ops: Ops) -> Tensors:
        """Gives what `Steps.preview` did, or would have."""
        return shared_view(ops, self._found(ops)[0])

    def amend(self, ops: Ops) -> Tensors:
        """Both eyes' masks of objects that were `tracked` in the frame only later."""
        return {"masks": self._steps.in_both_eyes(ops, self._found(ops)[0], self._steps.tracked(ops))}

    def scout(self, ops: Ops) -> Tensors:
        """Offers the frame to the keyframes, which keep those that show most of its hole."""
        sight, masks = self._found(ops)
        view, _, survey, motion, _ = self._steps.prepare(ops, sight, lambda: masks)
        self._scout.erase(ops, view, masks.painted, survey, motion)
        return {"followed": motion.followed}

    def paint(self, ops: Ops) -> Tensors:
        """Gives what `Steps.remove` does."""
        sight, masks = self._found(ops)
        return self._steps.erase(ops, sight, lambda: masks)

    def memory(self, ops: Ops) -> Tensors:
        """The keyframes, and what the last frame has left for the next; see `engine.offline.memory`."""
        keyframes, relighter = self._steps.keyframes, self._steps.relighter
        banks = keyframes.memory(ops) | (relighter.memory(ops) if relighter else {})
        shapes = {"last_masked": (2, *keyframes.cell_shape), "last_moving": LANDMARKS_SHAPE}
        return banks | {name: ops.state(name, shape, "float32") for name, shape in shapes.items()}

    def _find(self, ops: Ops, sight: Sight, tracked: Tensor | None) -> Tensors:
        found = {**sight.depth._asdict(), **self._steps.select(ops, sight, tracked)._asdict()}
        small = scaled(self._steps.frame, min(_THUMBNAIL_SIDE / max(self._steps.frame), 1))
        thumbnail = downsample_frames(ops, sight.frames, small)
        return {"thumbnail": thumbnail, **{f"found_{name}": tensor for name, tensor in found.items()}}

    def _found(self, ops: Ops) -> tuple[Sight, Masks]:
        depth = Depth(*(ops.input(f"found_{name}", self._maps, "float32") for name in Depth._fields))
        masks = Masks(*(ops.input(f"found_{name}", self._maps, "uint8") for name in Masks._fields))
        source = self._steps.unpack(ops)
        return Sight(source, self._steps.framing.rectify(ops, source), depth), masks
