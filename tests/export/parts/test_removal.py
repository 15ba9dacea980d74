import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from export.format.bundle import SHIPPED
from export.format.vocabulary import Origin
from export.parts import load_module
from export.parts.blocks import as_rows, block_means, repeat_rows, take_blocks, widen
from export.parts.inpaint.underpainting import Underpaint
from export.parts.masks.key import Key
from export.parts.restore.completion import Reconcile
from train.models.surroundings import surroundings


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(height=st.integers(1, 9), width=st.integers(1, 9))
def test_blocks_hold_every_pixel_of_any_size(height, width):
    frames = torch.randint(256, (2, height, width, 3), dtype=torch.uint8)
    means = block_means(as_rows(frames))
    torch.testing.assert_close(means, F.avg_pool2d(frames.float().permute(0, 3, 1, 2), 2, ceil_mode=True))
    for planes in means, means[:, :1]:
        wanted = F.interpolate(planes.expand_as(means), scale_factor=2)[:, :, :height, :width].permute(0, 2, 3, 1)
        assert torch.equal(repeat_rows(widen(planes, 2, width), 2, height), as_rows(wanted))
    top, left = (2 * torch.tensor(place)[None].float() for place in np.indices(means.shape[2:]))
    assert torch.equal(take_blocks(frames[0], top, left, height, width), frames[:1])
    assert torch.equal(
        take_blocks(frames[0], top - 99, left - 99, height, width)[0, ::2, ::2].flatten(0, 1).unique(dim=0),
        frames[0, 0, :1],
    )
    assert (take_blocks(frames[0], top + 99, left + 99, height, width) == frames[0, -1, -1]).all()


def test_the_surroundings_are_the_nearest_known_pixels_or_else_the_mean():
    row, known = torch.tensor([[9.0, 1, 9, 9, 4, 9], [0, 1, 0, 0, 1, 0]]).view(2, 1, 1, 1, 6)
    around = surroundings(row, known)
    assert around.values[0, :2].flatten().tolist() == pytest.approx([2.5, 1, 1, 1, 4, 4, 1, 1, 4, 4, 4, 2.5])
    assert around.between()[0, 0].flatten().tolist() == pytest.approx([1, 1, 2, 3, 4, 4], abs=1e-3)
    assert surroundings(row, 0 * known).mean().isfinite().all()


def completed(truth):
    hidden = torch.zeros_like(truth)
    hidden[0, :, 22:38, 40:56] = hidden[1, :, 22:38, 25:41] = 1
    truth, hidden = truth[:, 0], hidden[:, 0]
    colours, observed = (4 * truth + 60)[..., None].expand(-1, -1, -1, 3), truth.masked_fill(hidden > 0, 60)
    with torch.no_grad():
        (own,) = load_module("completion", SHIPPED / "completion_fast.safetensors")(
            colours, observed, 1 - hidden, hidden
        )
    guess, _ = Reconcile()(own, observed, hidden, *[1 - hidden] * 3)
    return (guess - truth)[hidden > 0]


def test_a_floor_is_continued_behind_an_object():
    assert completed((0.5 * torch.arange(60.0))[:, None].expand(2, 1, 60, 80)).abs().mean() < 0.5  # a constant: 2 px


def test_so_is_the_edge_between_two_surfaces():
    step = torch.where(torch.arange(60) < 28, 8.0, 24.0)[:, None].expand(2, 1, 60, 80)
    assert (completed(step).abs() < 2).float().mean() > 0.9


def test_an_error_at_the_rim_leaves_no_streak():
    floor, hidden = (0.5 * torch.arange(60.0))[:, None].expand(2, 60, 80), torch.ones(2, 60, 80)
    streaked = floor.clone()
    streaked[:, 30:32], streaked[:, :, 40] = 5, 25
    guess, _ = Reconcile()(streaked, torch.full_like(floor, 60), hidden, *[1 - hidden] * 3)
    assert (guess - floor)[0, 3:-3].abs().max() < 1.5


def test_a_partial_renewal_tints_the_old_fill_and_keeps_its_texture():
    frames, hole = torch.randint(90, 130, (1, 96, 160, 3), dtype=torch.uint8).repeat(2, 1, 1, 1), torch.zeros(2, 48, 80)
    hole[:, 8:40, 24:56] = 1
    views, provenance = block_means(as_rows(frames)), Origin.INVENTED * hole[:, ::2, ::2]
    painted = views + hole[:, None] * (150 - views)
    renewed, _, fresh, *_ = Underpaint()(
        frames, views, hole, painted, hole, 0 * provenance, provenance, torch.tensor([0.5])
    )
    change = renewed.float() - frames
    assert not fresh.any() and not change[:, :16].any()
    assert change[:, 28:68, 60:100].mean() == pytest.approx(20, abs=1) and change[:, 28:68, 60:100].std() < 1


def test_the_key_follows_an_arm_through_the_margin_where_nothing_is_trusted_and_leaves_speckle_there():
    disparity, confidence = torch.full((2, 240, 320), 10.0), torch.full((2, 240, 320), 0.9)
    disparity[0, 180:220, :200], disparity[0, 20:30, 20:30], confidence[0, :, :90] = 90, 90, 0.3
    keyed, _ = Key()(torch.zeros(2, 240, 320, dtype=torch.uint8), disparity, confidence, torch.tensor([40.0]))
    assert keyed[0, 180:220, :200].all() and not keyed[0, :170].any()
