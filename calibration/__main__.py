"""`python -m calibration`: fit a stereo rig to pictures of a board, or record activation ranges on real frames."""

import argparse
import logging
import re
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
from tqdm import tqdm

from calibration import CalibrationError, Rig
from calibration.fitting import Charuco, Chessboard, find_views, fit_rig, report
from calibration.fitting.fit import LENS_CHOICES
from calibration.ranges import Ranges
from calibration.units import metres
from engine.backends.cpu.probing import record_bounds
from engine.errors import StereoFillError
from engine.sources import LAYOUTS, Masks, open_files, read_images
from export.bundle import BundleError
from export.format.bundle import SHIPPED, Bundle


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = _parser().parse_args(argv)
    logging.basicConfig(format="%(message)s")
    try:
        arguments.run(arguments)
    except (CalibrationError, BundleError, StereoFillError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _fit(arguments: argparse.Namespace) -> None:
    columns, rows = arguments.board
    square, marker, out = arguments.square, arguments.marker, arguments.out
    board = Charuco(columns, rows, square, marker) if marker else Chessboard(columns, rows, square)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tqdm(read_images(arguments.left), "finding the board", unit=" pairs", leave=False, disable=None) as left:
        views = find_views(board, left, read_images(arguments.right))
    fit = fit_rig(views, arguments.lens)

    fit.rig.save(out)
    pictures = {
        out.with_name(f"{out.stem}_coverage.png"): report.coverage_picture(fit.views),
        out.with_name(f"{out.stem}_rectified.png"): report.rectified_picture(fit),
    }
    for path, picture in pictures.items():
        path.write_bytes(cv2.imencode(".png", picture)[1].tobytes())  # cv2.imwrite fails on non-ASCII Windows paths
    print(report.summary(fit))
    print("wrote", ", ".join(map(str, [out, *pictures])))


def _record(arguments: argparse.Namespace) -> None:
    if len(arguments.video) > 2 or arguments.frames < 1:
        raise CalibrationError("give --video one packed source or a left and a right one, and --frames at least 1")
    bundle, rig = Bundle.open(arguments.models), arguments.calibration and Rig.load(*arguments.calibration)
    networks = [name for name, part in bundle.parts.items() if part.checkpoint and bundle.owner(name) is bundle]
    masks = arguments.mask and Masks(arguments.mask)
    with closing(open_files(arguments.video, LAYOUTS.get(arguments.layout), masks=masks)) as source:
        length = max(source.length or 0, arguments.frames)
        chosen = {index * length // arguments.frames for index in range(arguments.frames)}
        spread = (frame for index, frame in enumerate(islice(source.frames, length)) if index in chosen)
        frames = tqdm(spread, "recording", leave=False, disable=None)
        recorded = record_bounds(bundle, networks, frames, rig=rig)
    ranges = Ranges()
    for name, bounds in recorded.items():
        ranges.add(bundle.graph(name), bounds)
        print(f"{name}: the ranges of {len(bounds)} tensors")
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    ranges.save(arguments.out)
    print("wrote", arguments.out)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m calibration", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    ranges = commands.add_parser("ranges", help="record activation ranges, for `python -m export --ranges`")
    ranges.set_defaults(run=_record)
    add = ranges.add_argument
    add("--video", nargs="+", type=Path, required=True, metavar="PATH", help="packed frames, or left and right ones")
    add("--layout", choices=LAYOUTS, help="default: from metadata, else from content")
    add("--calibration", nargs="+", type=Path, metavar="FILE", help="the rig, if the frames are not rectified")
    add("--mask", type=Path, metavar="PATH", help="default: the middle of each frame")
    add("--frames", type=int, default=16, metavar="N", help="how many, spread over the clip (default: %(default)s)")
    add("--models", type=Path, default=SHIPPED, metavar="DIR", help="a folder from `python -m export`")
    add("--out", type=partial(_path, ".json"), required=True, metavar="ranges.json")

    rig = commands.add_parser("rig", help="fit a rig to pictures or clips of a board")
    rig.set_defaults(run=_fit)
    rig.add_argument("--left", type=Path, required=True, metavar="PATH", help="a folder of pictures, or a clip")
    rig.add_argument(
        "--right", type=Path, required=True, metavar="PATH", help="the same instants from the other camera"
    )
    rig.add_argument(
        "--board",
        type=_shape,
        required=True,
        metavar="9x6",
        help="a chessboard's inner corners, or a ChArUco board's squares, either way round",
    )
    rig.add_argument("--square", type=_length, required=True, metavar="25mm", help="the side of a square, as printed")
    rig.add_argument(
        "--marker", type=_length, metavar="18mm", help="the side of a marker; says that the board is ChArUco"
    )
    rig.add_argument(
        "--lens", choices=["auto", *LENS_CHOICES], default="auto", help="default: pinhole or fisheye, by the fit"
    )
    rig.add_argument(
        "--out",
        type=partial(_path, ".yaml .yml"),
        required=True,
        metavar="rig.yaml",
        help="two pictures are written beside it",
    )
    return parser


def _shape(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+) *[xX*,\u00d7] *(\d+)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not two counts, as in 9x6")
    return int(match[1]), int(match[2])


def _length(text: str) -> float:
    try:
        return metres(text)
    except CalibrationError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _path(suffixes: str, text: str) -> Path:
    if Path(text).suffix.lower() not in suffixes.split():  # which also keeps it from replacing a picture or a clip
        raise argparse.ArgumentTypeError(f"end {text!r} in {suffixes.split()[0]}")
    return Path(text)


if __name__ == "__main__":
    sys.exit(main())
