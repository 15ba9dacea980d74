"""Putting what was done in the viewports and in the overview back on the panorama."""

import time
from collections.abc import Mapping, Sequence

import numpy as np

from engine.input.input_masks import InputMasks
from engine.panorama.canvas import Canvas, Image, Patch
from engine.panorama.overview import Overview
from engine.panorama.result import PanoramaResult
from engine.panorama.survey import Surveyed


def composite(
    canvas: Canvas,
    overview: Overview,
    surveyed: Surveyed,
    patches: Mapping[int, Sequence[Patch]],
    shadows: bool,
    began: float,
) -> PanoramaResult:
    """Paints on the plan's own views. `patches` are both eyes' for each aim, and work on them `began` at that time."""
    plan, small = surveyed.plan, surveyed.result
    work = [(plan.aims[number].cells, eyes) for number, eyes in patches.items()]
    if surveyed.rest.any():
        work.append((surveyed.rest, _overview_patches(overview, surveyed)))
    origins = np.zeros((2, *plan.masks[0].shape), np.uint8)
    relit = np.zeros(origins.shape, bool)
    for eye, (view, mask) in enumerate(zip(plan.views, plan.masks, strict=True)):
        for cells, eyes in work:  # first, so that no fill is brightened
            canvas.relight(view, relit[eye], mask, cells.shape, eyes[eye])
        for cells, eyes in work:
            canvas.paint(view, origins[eye], mask, cells, eyes[eye])
    disparity = observed = overview.disparity(small.disparity, 0)
    if small.observed_disparity is not small.disparity:
        observed = overview.disparity(small.observed_disparity, 0)
    return PanoramaResult(
        left=plan.views[0],
        right=plan.views[1],
        disparity=disparity,
        right_disparity=overview.disparity(small.right_disparity, 1),
        observed_disparity=observed,
        confidence=overview.confidence(small.confidence),
        mask=plan.masks[0],
        right_mask=plan.masks[1],
        shadow_mask=relit[0] if shadows else None,
        right_shadow_mask=relit[1] if shadows else None,
        index=small.index,
        timestamp=small.timestamp,
        latency_ms=small.latency_ms + 1e3 * (surveyed.seconds + time.perf_counter() - began),
        dropped=small.dropped,
        overview=small,
        place_back=overview.place_back,
        pixel_origins=origins,
        _input_masks=InputMasks(small.swapped),
    )


def _overview_patches(overview: Overview, surveyed: Surveyed) -> list[Patch]:
    small, areas = surveyed.result, surveyed.result.origin_areas()
    mostly: Image = np.full(small.mask.shape, max(areas, key=areas.__getitem__), np.uint8)
    eyes = zip(surveyed.before, (small.left, small.right), strict=True)
    return [Patch(*views, mostly, overview.pixels) for views in eyes]
