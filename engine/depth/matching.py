"""Depth from the real-time networks."""

from functools import partial
from typing import Protocol

from engine.backends.runner import Ops, Tensor
from engine.depth.near import CoarsePass
from engine.depth.reach import all_is_far
from engine.depth.resizer import Depth, number, resize_depth, resize_frames
from engine.depth.search import Search

_THUMBNAIL_PX = 4  # of the matched frame, to a pixel of the thumbnail in which the temporal filter looks for change


class DepthMethod(Protocol):
    def match(self, ops: Ops, frames: Tensor) -> Depth:
        """At the frames' size."""


class Matcher:
    """Runs the part called `network`, and holds its answer still from one frame to the next.

    With a `detail` search, a small network also looks at an enlarged frame, and overrules where it is the surer.
    If it `may_shorten` the search, a CPU leaves out the nearer half of the range while nothing is there.
    """

    def __init__(
        self, network: str, search: Search, detail: Search | None, coarse: CoarsePass | None, may_shorten: bool
    ) -> None:
        self._network, self._search, self._detail, self._coarse = network, search, detail, coarse
        self._may_shorten = may_shorten

    def match(self, ops: Ops, frames: Tensor) -> Depth:
        search, frame = self._search, frames.shape[1:3]
        matched = resize_frames(ops, frames, search.shape)
        whole = partial(self._search_for, ops, frames, matched)
        shortened, suffices = partial(whole, far_only=True), partial(all_is_far, ops, search, matched)
        depth = ops.either(whole, shortened, suffices) if self._may_shorten else whole()
        if self._coarse:
            depth = self._coarse.amend(ops, matched, depth)
        depth = _filter_over_time(ops, depth, matched)
        if search.shape == frame:
            return resize_depth(ops, depth, frame)
        refined = ops.run("refine_depth", **depth._asdict(), scale=number(ops, 1 / search.scale), whole=frames)
        return Depth(*refined.values())

    def _search_for(self, ops: Ops, frames: Tensor, matched: Tensor, far_only: bool = False) -> Depth:
        """`matched` are the `frames` at the search's size."""
        search = self._search
        depth = search.run(ops, self._network, matched, far_only)
        if self._detail:
            fine = self._detail.run(ops, "depth_detail", frames, far_only)
            fine = resize_depth(ops, fine, search.shape, search.scale / self._detail.scale)
            both = {**depth._asdict(), "fine_disparity": fine.disparity, "fine_confidence": fine.confidence}
            return Depth(*ops.run("fuse", **both).values())
        return Depth(*ops.run("margins", **depth._asdict()).values()) if search.converged else depth


def _filter_over_time(ops: Ops, depth: Depth, frames: Tensor) -> Depth:
    height, width = (max(size // _THUMBNAIL_PX, 2) for size in frames.shape[1:3])
    now = {**depth._asdict(), "thumbnail": resize_frames(ops, frames, (height, width))}
    last = {f"last_{name}": ops.state(f"last_{name}", value.shape, value.dtype) for name, value in now.items()}
    camera = {"last_motion": ops.state("last_motion", (2, 4, 4), "float32"), "width": number(ops, frames.shape[2])}
    depth = Depth(*ops.run("temporal_filter", **now, **last, **camera).values())
    ops.keep(last_disparity=depth.disparity, last_confidence=depth.confidence, last_thumbnail=now["thumbnail"])
    return depth
