"""The matcher that goes with a bundle's depth model."""

from collections.abc import Callable

from engine.backends.runner import Shape
from engine.depth.imported import ImportedMatcher
from engine.depth.matching import DepthMethod, Matcher
from engine.depth.near import CoarsePass
from engine.depth.search import Search
from engine.input.alignment import Alignment
from engine.options import Options
from engine.papers.dispnet import DispNetMatcher
from engine.papers.self_guided import SelfGuidedMatcher
from export.format import contracts
from export.format.bundle import Bundle

_DETAIL_ZOOM = 1.6  # more gains little on fine detail, and loses on dim and blank areas
_PUBLISHED_MATCHERS: dict[str, Callable[[Shape, float, float], DepthMethod]] = {
    contracts.SELF_GUIDED: SelfGuidedMatcher,
    contracts.DISPNET: DispNetMatcher,
}


def coarse_network(bundle: Bundle) -> str | None:
    """The quickest part that matches small frames over any range, if the bundle has a real-time depth network."""
    model = bundle.model("depth", "fast")
    return None if model.kind in {contracts.LEFT_DEPTH, *_PUBLISHED_MATCHERS} else model.parts[0]


def matcher_for(bundle: Bundle, quality: str, frame: Shape, alignment: Alignment, options: Options) -> DepthMethod:
    model = bundle.model("depth", quality)
    if model.kind == contracts.LEFT_DEPTH:
        return ImportedMatcher(model.parts[0], bundle.parts[model.parts[0]].inputs["frames"], frame, alignment.low)
    if model.kind in _PUBLISHED_MATCHERS:
        return _PUBLISHED_MATCHERS[model.kind](frame, alignment.low, alignment.high)
    detail = Search(frame, alignment.low, alignment.high, _DETAIL_ZOOM) if bundle.detail(model) else None
    search, coarse = Search(frame, alignment.low, alignment.high), coarse_network(bundle)
    beyond = CoarsePass(coarse, search) if coarse and options.sees_near else None
    return Matcher(model.parts[0], search, detail, beyond, may_shorten=options.remove_nearer_than is None)
