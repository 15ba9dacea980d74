"""The options of `python -m export --standalone`, and writing that file."""

import argparse
from pathlib import Path

from calibration import Rig
from calibration.atomic import write_atomically
from engine.deploy.standalone import EXTRA_PORTS, standalone_graph
from engine.errors import InputError
from engine.input.checks import layout_for
from engine.options import Options
from export.format.bundle import Bundle
from export.format.catalogue import QUALITIES
from export.tensorrt import EngineBuilder

_NEED_STANDALONE = "quality", "precision", "calibration", "unit", "remove_nearer_than", "shadows", "ports"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command's own `--size`, `--max-disparity` and `--tensorrt` are used too."""
    add = parser.add_argument_group("the standalone file").add_argument
    add("--standalone", type=Path, metavar="FILE.onnx", help="write the whole step as one file, for frames of --size")
    add("--quality", choices=QUALITIES, help="default: best")
    add("--precision", choices=("fp32", "fp16"), help="of the networks (default: fp16 with --tensorrt, else fp32)")
    add("--calibration", nargs="+", type=Path, metavar="FILE", help="the rig, whose rectification is built in")
    add("--unit", help="the unit of the calibration's lengths: m, cm, mm, in, or a board square such as 25mm")
    add("--remove-nearer-than", type=float, metavar="METRES", help="also remove all that is this near")
    add("--shadows", action="store_true", default=None, help="also relight what the removed objects shade")
    add("--ports", nargs="+", choices=EXTRA_PORTS, metavar="PORT", help=f"to add: {', '.join(EXTRA_PORTS)}")


def check_arguments(args: argparse.Namespace) -> None:
    """Fail before the slow part."""
    if args.standalone is None and (given := [name for name in _NEED_STANDALONE if getattr(args, name) is not None]):
        raise InputError(f"--{given[0].replace('_', '-')} needs --standalone")
    if args.standalone and args.standalone.suffix != ".onnx":
        raise InputError(f"--standalone takes the name of an .onnx file, not {args.standalone}")
    layout_for(args.size, "bgr")
    if args.tensorrt:
        EngineBuilder()


def write_standalone(args: argparse.Namespace, bundle: Bundle) -> None:
    rig = Rig.load(*args.calibration, unit=args.unit) if args.calibration else None
    removal = {"remove_nearer_than": args.remove_nearer_than, "shadows": bool(args.shadows)}
    options = Options(args.quality or "best", rig, max_disparity=args.max_disparity, **removal)
    precision = args.precision or ("fp16" if args.tensorrt else "fp32")
    graph = standalone_graph(bundle.in_precision(precision), options, args.size, args.ports or ())
    args.standalone.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(args.standalone, graph)
    print(f"Wrote {args.standalone}: {options.quality}, {precision}, {args.size[0]}x{args.size[1]}")
    if rig and rig.swapped:
        print("The rig's second camera is its left one, so the port `left` takes that camera's frames")
    if args.tensorrt:
        write_atomically(path := args.standalone.with_suffix(".engine"), EngineBuilder().build(graph))
        print(f"Wrote {path}")
