"""The parts that the engine runs, as PyTorch modules."""

from pathlib import Path

from torch import nn

from export.format.bundle import Bundle
from export.parts import pixel_formats, resizing, shadows, warping
from export.parts.base import Part
from export.parts.depth import matching, near, supplied
from export.parts.inpaint import network, synthesis, underpainting
from export.parts.masks import aim, following, key, learn, outline, seek, selection, transfer
from export.parts.motion.part import Motion
from export.parts.papers import dispnet, self_guided, stereo_net
from export.parts.restore import completion, reprojection, sampling
from export.parts.update import cell_depth, cells, store, suspicion
from train.checkpoint import load_checkpoint

PARTS: dict[str, type[Part]] = {
    "unpack_grey": pixel_formats.UnpackGrey,
    "unpack_alpha": pixel_formats.UnpackAlpha,
    "unpack_nv12": pixel_formats.UnpackNv12,
    "warp": warping.Warp,
    "warp_masks": warping.WarpMasks,
    "resize_frames": resizing.ResizeFrames,
    "depth_fast": matching.Depth,
    "depth_best": matching.FineDepth,
    "depth_detail": matching.Depth,
    "supplied_depth": supplied.SuppliedDepth,
    "fuse": matching.Fuse,
    "margins": matching.Margins,
    "find_near": near.FindNear,
    "bring_near": near.BringNear,
    "temporal_filter": matching.TemporalFilter,
    "resize_depth": resizing.ResizeDepth,
    "refine_depth": resizing.RefineDepth,
    "seek": seek.Seek,
    "transfer": transfer.Transfer,
    "key": key.Key,
    "beyond_view": selection.BeyondView,
    "unite": selection.Unite,
    "report": selection.Report,
    "locate": outline.Locate,
    "outline": outline.Outline,
    "motion": Motion,
    "completion": completion.Completion,
    "reconcile": completion.Reconcile,
    "reproject": reprojection.Reproject,
    "reveal": sampling.Reveal,
    "uncover": completion.Uncover,
    "inpainting_cues": network.InpaintingCues,
    "inpaint_fast": network.Inpaint,
    "inpaint_best": network.InpaintBest,
    "underpaint": underpainting.Underpaint,
    "synthesise": synthesis.Synthesise,
    "share": synthesis.Share,
    "cell_depth": cell_depth.CellDepth,
    "suspect": suspicion.Suspect,
    "describe": cells.Describe,
    "review": cells.Review,
    "strike_out": cells.StrikeOut,
    "store": store.Store,
    "composite": warping.Composite,
    "pack_grey": pixel_formats.PackGrey,
    "pack_alpha": pixel_formats.PackAlpha,
    "pack_nv12": pixel_formats.PackNv12,
    "aim": aim.Aim,
    **following.PARTS,
    **shadows.PARTS,
    "learn": learn.Learn,
    **self_guided.PARTS,
    **dispnet.PARTS,
    **stereo_net.PARTS,
}


def load_module(name: str, checkpoint: Path | None) -> Part:
    kind = PARTS[name]
    return kind(load_checkpoint(checkpoint, kind.architecture) if checkpoint and kind.architecture else None).eval()


def load_modules(bundle: Bundle) -> dict[str, nn.Module]:
    """Every part, with the bundle's weights."""
    return {name: load_module(name, bundle.checkpoint(name)) for name in bundle.parts}
