"""The demo, which is the same job that a user runs on their own clip."""

import argparse
import shutil
from pathlib import Path

from engine import demo
from engine.cli import job, picks
from engine.sinks import Recorder

FOLDER = Path("stereofill-demo")


def run(args: argparse.Namespace, recorder: Recorder) -> None:
    """With `--out` only what was asked for is kept, and otherwise everything is, in `FOLDER`."""
    args.video, args.layout = [demo.CLIP], "sbs"
    if not (args.mask or args.picks or args.remove or args.remove_nearer_than):
        args.picks, args.segmenter = [picks.Pick("the vase", list(demo.BOX), 0, 0)], "none"  # so nothing is downloaded
    if args.out:
        job.run(args, recorder)
        return
    FOLDER.mkdir(exist_ok=True)
    shutil.copyfile(demo.CLIP, FOLDER / "input.mp4")
    args.out, args.depth_out = FOLDER / "clean.mp4", args.depth_out or FOLDER / "depth.mp4"
    job.run(args, recorder)
    print(f"Look in {FOLDER.absolute()}: input.mp4 has a green vase, and clean.mp4 does not")
