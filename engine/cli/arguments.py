"""The options of `python -m engine.run`."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from engine.backends.selection import BACKENDS
from engine.cli import picks
from engine.cli.inputs import FLAT
from engine.options import CHOICES
from engine.panorama import PROJECTIONS
from engine.sinks.depth_outputs import CLOUD_CONFIDENCE
from engine.sinks.views import VIEWS
from engine.sources import LAYOUTS, Moment
from engine.sources.bags import is_bag, is_bag_name
from engine.sources.cameras import is_url

_CAMERA_MODE = "camera-size", "camera-rate", "camera-format"
_NEEDS = {"invert-mask": "mask", "unit": "calibration", "remove-nearer-than": "calibration", "detector": "remove"}
_NEEDS |= dict.fromkeys(_CAMERA_MODE, "camera") | {"topics": "video"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see --help)\n")


def parse(argv: Sequence[str] | None = None) -> argparse.Namespace:
    parser = _parser()
    args = parser.parse_args(argv)
    given = {name.replace("_", "-"): value for name, value in vars(args).items() if value}
    if args.video and is_bag(args.video[0]):  # which may hold its own calibration
        given.pop("remove-nearer-than", None)
    for option in ("video", "camera", "topics"):
        if len(given.get(option, ())) > 2:
            parser.error(f"--{option} takes one packed source, or a left and a right one")
    for option, needed in _NEEDS.items():
        if option in given and needed not in given:
            parser.error(f"--{option} needs --{needed}")
    for option in _CAMERA_MODE:
        if option in given and all(map(is_url, args.camera)):
            parser.error(f"--{option} is for a camera on this machine: a stream's mode is set where it is sent from")
    if args.camera and (args.start or args.end):
        parser.error("--start and --end choose a stretch of a recording, so they do not go with --camera")
    if args.calibration and args.projection in PROJECTIONS:
        parser.error("--projection and --calibration both say what the pictures show: give one")
    if args.min_confidence is not None and not (args.depth_out or (args.out and is_bag_name(args.out))):
        parser.error("--min-confidence needs --depth-out, or a bag for --out")
    if args.offline and (args.camera or args.show):
        parser.error("--offline waits for later frames, so it takes a recording, without --camera or --show")
    if args.geometry == "camera" and args.depth_out and args.depth_out.suffix.lower() == ".ply":
        parser.error("a point cloud takes its colours from the rectified view, so it needs --geometry rectified")
    if args.geometry == "camera" and args.view == "origins":
        parser.error("origins are known for the rectified view, so --view origins needs --geometry rectified")
    return args


def _device(text: str) -> int | str:
    if text != "cpu" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is neither the number of a GPU nor cpu")
    return text if text == "cpu" else int(text)


def _size(text: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r"([1-9]\d*)[xX\u00d7]([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a width and a height, such as 2560x720")
    return int(size[1]), int(size[2])


def _rate(text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of frames a second, such as 30")
    return float(text)


def _moment(text: str) -> Moment:
    if (moment := Moment.parse(text)) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a frame from 1, such as 25, nor a time such as 1.5s")
    return moment


def _share(text: str) -> float:
    if not re.fullmatch(r"0?\.\d+|0|1(\.0*)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1")
    return float(text)


def _fourcc(text: str) -> str:
    code = "MJPG" if text.upper() == "MJPEG" else text.upper()
    if len(code) != 4 or not code.isascii():
        raise argparse.ArgumentTypeError(f"{text!r} is not a code of four characters, such as MJPG or YUYV")
    return code


def _parser() -> _Parser:
    parser = _Parser(prog="python -m engine.run", description="Stereo video in; depth and object-free views out.")

    group = parser.add_argument_group("input")
    add = group.add_mutually_exclusive_group(required=True).add_argument
    add("--video", nargs="+", type=Path, metavar="PATH", help="a bag, a clip, folder or still, or one an eye")
    add("--camera", nargs="+", metavar="N", help="a side-by-side camera or stream URL, or a left and a right")
    add("--demo", action="store_true", help="a generated clip, with an object to remove")
    add = group.add_argument
    add("--layout", choices=LAYOUTS, help="side by side or top-bottom (default: from metadata, else from content)")
    add("--topics", nargs="+", metavar="TOPIC", help="a bag's left and right images (default: its only stereo pair)")
    add("--projection", choices=[*PROJECTIONS, FLAT], help="of equirectangular footage (default: from metadata)")
    add("--start", type=_moment, metavar="WHEN", help="the first frame, counted from 1, or a time such as 1.5s")
    add("--end", type=_moment, metavar="WHEN", help="the last frame, or the time at which to stop")
    add("--swap-eyes", action="store_true", help="the eyes are swapped, as in a cross-eyed picture")
    add("--no-check", action="store_true", help="take the frames for a rectified stereo pair without checking")
    add("--calibration", nargs="+", type=Path, metavar="FILE", help="the rig: rectifies, and gives depth in metres")
    add("--unit", help="the unit of the calibration's lengths: m, cm, mm, in, or a board square such as 25mm")

    add = parser.add_argument_group("camera").add_argument
    add("--camera-size", type=_size, metavar="WxH", help="of each camera's whole picture (default: the calibration's)")
    add("--camera-rate", type=_rate, metavar="FPS", help="frames a second")
    add("--camera-format", type=_fourcc, metavar="FOURCC", help="such as MJPG, which large and fast modes often need")

    add = parser.add_argument_group("what to remove").add_argument
    add(
        "--mask", type=Path, metavar="PATH", help="a picture, folder or clip (not black is removed), or labelme or COCO"
    )
    add("--invert-mask", action="store_true", help="remove what is black in the mask")
    picks.add_options(add)
    add("--remove-nearer-than", type=float, metavar="METRES", help="all that is this near; needs --calibration")
    add("--shadows", action="store_true", help="also relight what the removed objects shade")

    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, metavar="PATH", help="both eyes: .mp4, .mov, lossless .mkv, .png, .mpo, a folder or a bag")
    add("--depth-out", type=Path, metavar="PATH", help=".npy, .pfm, 16-bit .png, .ply, or in colour .mp4 or .jpg")
    add("--confidence-out", type=Path, metavar="PATH", help="the depth's, from 0 to 1: .npy, .pfm or 8-bit .png")
    text = f"leave out depth that is less sure (default: {CLOUD_CONFIDENCE} for a .ply, else 0)"
    add("--min-confidence", type=_share, metavar="0..1", help=text)
    add("--mask-out", type=Path, metavar="PATH", help="what was removed, as --mask reads it: a folder, .png or .mkv")
    add("--view", choices=VIEWS, default="plain", help="what --out and --show present (default: plain)")
    add("--show", action="store_true", help="a window with the result and depth, where a click or a box removes")
    add("--geometry", choices=CHOICES["geometry"], default="rectified", help="camera: views stay unrectified")

    add = parser.add_argument_group("engine").add_argument
    add("--quality", choices=CHOICES["quality"], default="auto", help="default: best on a GPU, else fast")
    add("--offline", action="store_true", help="fill from later frames too, and bridge masks that are missing")
    add("--backend", choices=BACKENDS, default="auto")
    add("--device", type=_device, default=0, metavar="N|cpu", help="which GPU, or none")
    add("--models", type=Path, metavar="DIR", help="a folder from `python -m export`")
    add("--precision", choices=CHOICES["precision"], default="auto", help="default: the fastest for the device")
    add("--max-disparity", type=int, metavar="PX", help="default: follows the frame width and the rig")
    add("--min-disparity", type=int, default=0, metavar="PX", help="negative for converged cameras")
    return parser
