"""Write a bundle: the networks as FP32 and FP16 ONNX graphs, with their manifest, and TensorRT engines if asked."""

import argparse
import logging
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.reduction import TOLERANCE, int8_losses
from calibration import CalibrationError
from calibration.ranges import Ranges
from engine.deploy.command import add_arguments, check_arguments, write_standalone
from engine.deploy.engines import build_engines
from export.deploy import export_bundle
from export.format.bundle import Bundle
from export.format.catalogue import ROLES
from export.format.draft import Draft
from export.reduction import fitted_graphs
from export.tensorrt import TensorRTError

_IN_ONNX = {"depth": "a stereo model", "inpaint": "a picture-and-mask model"}


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)[x\u00d7](\d+)", text.lower())):
        raise argparse.ArgumentTypeError(f"{text!r} is not WIDTHxHEIGHT")
    return int(match[1]), int(match[2])


def _model(role: str, text: str) -> str | Path:
    if text not in ROLES[role] and not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"{text!r} is not {', '.join(ROLES[role])} or a file")
    return text if text in ROLES[role] else Path(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m export", description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="the bundle's folder")
    for role, models in ROLES.items():
        files = f"a checkpoint, or {_IN_ONNX[role]} in ONNX" if role in _IN_ONNX else "or a checkpoint"
        text = f"{', '.join(models)}, {files} (default: the shipped real-time ones)"
        add(f"--{role}", type=partial(_model, role), metavar="MODEL", help=text)
    add("--ranges", type=Path, metavar="FILE", help="from `python -m calibration ranges`: guards FP16, and adds INT8")
    add("--tolerance", type=float, default=TOLERANCE, help="points or dB that INT8 may lose (default: %(default)s)")
    add("--tensorrt", action="store_true", help="also build the TensorRT engines")
    add("--size", type=_size, default=(640, 480), metavar="WxH", help="of one eye (default: 640x480)")
    add("--max-disparity", type=int, metavar="PX", help="default: as the engine chooses it")
    add_arguments(parser)
    return parser


def _reduce(bundle: Bundle, ranges: Ranges, tolerance: float) -> Bundle:
    networks = [name for name, part in bundle.parts.items() if part.checkpoint and bundle.owner(name) is bundle]
    known = {name: bounds for name in networks if (bounds := ranges.of(bundle.graph(name)))}
    if missing := [name for name in networks if name not in known]:
        advice = f"record them with `python -m calibration ranges --models {bundle.folder}`"
        fault = f"the ranges are not those of these weights of {', '.join(missing)}; {advice}"
        if not known:
            raise ValueError(fault)
        print(f"warning: {fault}", file=sys.stderr)
    draft = Draft.of(bundle)
    for loss in int8_losses(bundle, known):
        accepted = loss.amount <= tolerance
        print(f"{loss}: " + ("written" if accepted else f"refused, since the tolerance is {tolerance}"))
        for name in loss.model.parts:
            graphs = fitted_graphs(bundle, name, known[name], ["fp16", "int8", "uint8"] if accepted else ["fp16"])
            draft.put(name, replace(bundle.parts[name], prefers_int8=accepted and loss.suits_a_default), graphs)
    return draft.write(bundle.folder)


def _write_bundle(args: argparse.Namespace, folder: Path) -> Bundle:
    if folder.is_file():
        raise ValueError(f"{folder} is a file, and --out takes a folder")
    ranges = Ranges.load(args.ranges) if args.ranges else None
    bundle = export_bundle(folder, {role: getattr(args, role) for role in ROLES if getattr(args, role)})
    worst = {p: max(part.parity.get(p, 0) for part in bundle.parts.values()) for p in ("fp32", "fp16")}
    print(f"Wrote {', '.join(model.key for model in bundle.models)} to {folder}")
    print(f"Values that differ from PyTorch's, at worst: {worst['fp32']:.2%} in FP32, {worst['fp16']:.2%} in FP16")
    return _reduce(bundle, ranges, args.tolerance) if ranges else bundle


def _export(args: argparse.Namespace) -> None:
    if not (args.out or args.standalone):
        raise ValueError("give --out DIR for a bundle, or --standalone FILE.onnx for one file")
    check_arguments(args)
    with TemporaryDirectory() as scratch:
        is_new = args.out or args.ranges or any(getattr(args, role) for role in ROLES)
        bundle = _write_bundle(args, args.out or Path(scratch)) if is_new else Bundle.open()
        if args.standalone:
            write_standalone(args, bundle)
    if args.out and args.tensorrt:
        engines = build_engines(bundle, args.size, args.max_disparity, args.out)
        print(f"Built {len(engines)} TensorRT engines for {args.size[0]}x{args.size[1]}")


def main(argv: Sequence[str] | None = None) -> None:
    try:
        _export(_parser().parse_args(argv))
    except (OSError, ValueError, CalibrationError, TensorRTError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    logging.getLogger("stereofill").addHandler(logging.StreamHandler())
    logging.getLogger("stereofill").setLevel(logging.INFO)
    main()
