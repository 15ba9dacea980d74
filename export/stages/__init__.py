"""The stages that the engine runs, as PyTorch modules."""

from pathlib import Path

from torch import nn

from export.bundle import Bundle
from export.stages import (
    background,
    depth,
    dispnet,
    masks,
    pixel_formats,
    removal,
    resizing,
    self_guided,
    stereo_net,
    warping,
)
from export.stages.base import StageModule
from train.checkpoint import load_checkpoint

STAGES: dict[str, type[StageModule]] = {
    "unpack_grey": pixel_formats.UnpackGrey,
    "unpack_alpha": pixel_formats.UnpackAlpha,
    "unpack_nv12": pixel_formats.UnpackNv12,
    "warp": warping.Warp,
    "warp_masks": warping.WarpMasks,
    "resize_frames": resizing.ResizeFrames,
    "depth_fast": depth.Depth,
    "depth_best": depth.FineDepth,
    "depth_detail": depth.Depth,
    "fuse": depth.Fuse,
    "margins": depth.Margins,
    "steady": depth.Steady,
    "resize_depth": resizing.ResizeDepth,
    "refine_depth": resizing.RefineDepth,
    "carry_right": masks.CarryRight,
    "carry_left": masks.CarryLeft,
    "key": masks.Key,
    "unite": masks.Unite,
    "report": masks.Report,
    "locate": background.Locate,
    "complete": background.Complete,
    "recall": background.Recall,
    "swap": warping.Swap,
    "warp_sharply": warping.WarpSharply,
    "uncover": background.Uncover,
    "reveal": removal.Reveal,
    "invent_fast": removal.Invent,
    "invent_best": removal.InventBest,
    "composite": warping.Composite,
    "pack_grey": pixel_formats.PackGrey,
    "pack_alpha": pixel_formats.PackAlpha,
    "pack_nv12": pixel_formats.PackNv12,
    **self_guided.STAGES,
    **dispnet.STAGES,
    **stereo_net.STAGES,
}


def load_module(name: str, checkpoint: Path | None) -> StageModule:
    kind = STAGES[name]
    return kind(load_checkpoint(checkpoint, kind.architecture) if checkpoint and kind.architecture else None).eval()


def load_modules(bundle: Bundle) -> dict[str, nn.Module]:
    """Every stage, with the bundle's weights."""
    return {name: load_module(name, bundle.checkpoint(name)) for name in bundle.stages}
