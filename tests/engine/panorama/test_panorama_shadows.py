"""`shadows=True`, on a panorama."""

import numpy as np

from engine.panorama import PROJECTIONS, Equirectangular, PanoramaEngine
from engine.panorama.canvas import Canvas, Patch
from tests.engine.scenes import SHAPE, near, views


def test_a_gain_crosses_the_seam_keeps_the_detail_and_is_given_once():
    canvas = Canvas(PROJECTIONS["360"], (256, 128))
    before = np.random.default_rng(0).integers(20, 100, (128, 256, 3), np.uint8)
    view, (relit, mask), grey = before.copy(), np.zeros((2, 128, 256), bool), np.full((64, 64, 3), 50, np.uint8)
    mask[60:64, :4] = True

    def locate(angles):
        x, y = canvas.pixels(angles)
        return (x + 32) % 256, y - 32

    for _ in range(2):
        canvas.relight(view, relit, mask, (32, 64), Patch(grey, 2 * grey, None, locate, np.ones((64, 64), bool)))
    middle = np.s_[42:86, np.r_[-22:22]]
    assert np.array_equal(view[middle], np.where(mask[..., None], before, 2 * before)[middle])
    assert np.array_equal(view[~relit], before[~relit]) and not relit[:, 32:-32].any()
    assert (view[33, 0] < 1.2 * before[33, 0]).all()  # it fades out


def test_a_shadow_goes_well_beyond_the_hole_and_is_reported():
    from tests.engine.test_shadows import STANDING, gained_db, relit, removed, room  # which skips without a renderer

    clip, (height, width) = room(*STANDING), SHAPE
    above, beside = (1 - height / 210 / np.pi) / 2, (1 - width / 210 / (2 * np.pi)) / 2
    projection = Equirectangular(above, above, beside, beside)
    with PanoramaEngine(projection, (width, height), device="cpu", check_frames=False, shadows=True) as engine:
        result = engine.process(*clip.views[0], *clip.object_masks[0])
    assert gained_db(result, clip, 0).min() > 6 and result.overview.shadow_mask is None
    changed = (views(result) != clip.views[0]).any(-1)
    filled = near(removed(result), 6)  # a viewport's hole is a little wider, for having been resampled
    assert not (changed & ~relit(result) & ~filled).any() and not (relit(result) & removed(result)).any()
