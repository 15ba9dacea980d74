"""From the options to the source that they name."""

import argparse
import logging
from dataclasses import replace

from calibration import Rig
from engine import InputError
from engine.panorama import PROJECTIONS, Equirectangular
from engine.sources import LAYOUTS, CameraMode, Masks, StereoSource, Stretch, open_cameras, open_files
from engine.sources.bags import is_bag
from engine.sources.spherical import Sphere

log = logging.getLogger("stereofill")

FLAT = "flat"


def open_source(args: argparse.Namespace, rig: Rig | None) -> StereoSource:
    masks = Masks(args.mask, args.invert_mask) if args.mask else None
    layout = LAYOUTS.get(args.layout)
    if args.camera:
        source = open_cameras(args.camera, layout, args.swap_eyes, masks, _camera_mode(args, rig))
    else:
        stretch = Stretch(args.start, args.end) if args.start or args.end else None
        raw = is_bag(args.video[0]) and _is_for_raw_pictures(rig)
        source = open_files(args.video, layout, args.swap_eyes, masks, stretch, args.topics or (), raw)
    named, tagged = PROJECTIONS.get(args.projection), source.tags.sphere
    if named and not (tagged and tagged.projection == named):
        return replace(source, tags=replace(source.tags, sphere=Sphere.of(named)))
    if rig and args.geometry == "rectified":  # the views will be a pinhole's
        return replace(source, tags=replace(source.tags, sphere=None))
    return source


def _is_for_raw_pictures(rig: Rig | None) -> bool:
    return rig is not None and not any(rig.rectification(size).is_identity for size in rig.sizes)


def _camera_mode(args: argparse.Namespace, rig: Rig | None) -> CameraMode:
    """A calibration of one size gives the default. It also serves a scaled picture, so that size is not insisted on."""
    mode = CameraMode(args.camera_size, args.camera_rate, args.camera_format)
    if mode.size or not rig or len(rig.sizes) != 1:
        return mode
    (eye,) = rig.sizes
    size = LAYOUTS[args.layout or "sbs"].packed_size(eye) if len(args.camera) == 1 else eye
    return replace(mode, size=size, exact_size=False)


def choose_projection(args: argparse.Namespace, source: StereoSource, rig: Rig | None) -> Equirectangular | None:
    """None to take the pictures as they are, which a rig's own lenses also call for."""
    sphere = source.tags.sphere
    if sphere is None or rig or args.projection == FLAT:
        return None
    if sphere.projection is None:
        log.warning("The %s projection is not supported, so the pictures are processed as flat", sphere.name)
    return sphere.projection


def with_picks_in_stretch(args: argparse.Namespace, source: StereoSource) -> argparse.Namespace:
    """The user counts from the recording's first frame, and the engine from the first that it is given."""
    if not (excerpt := source.excerpt):
        return args
    moved = []
    for pick in args.picks:
        frame, time = pick.frame - excerpt.start.first, pick.time - excerpt.elapsed
        is_early = time <= -1 / source.tags.rate if pick.time else frame < 0
        if is_early and "@" in pick.text:
            raise InputError(f"{pick.text} is before --start, which is {args.start}: both count from the first frame")
        moved.append(pick._replace(frame=max(frame, 0), time=max(time, 0)))
    return argparse.Namespace(**vars(args) | {"picks": moved})
