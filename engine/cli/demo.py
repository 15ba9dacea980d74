"""Turns a generated clip into files, so that the demo is the same job that a user runs on their own."""

import argparse
import logging
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from engine.cli import job
from engine.sinks import Recorder
from engine.sinks.video import VideoWriter
from engine.sources.layout import Image, Layout
from engine.sources.media import VideoTags

log = logging.getLogger("stereofill")

FOLDER = Path("stereofill-demo")
Clip = Iterable[tuple[Image, Image]]


def run(args: argparse.Namespace, recorder: Recorder, clip: Clip) -> None:
    """With `--out` only what was asked for is kept, and otherwise everything is, in `FOLDER`."""
    log.info("Generating the demo clip")
    if args.out:
        with TemporaryDirectory() as folder:
            job.run(_as_files(args, clip, Path(folder)), recorder)
        return
    FOLDER.mkdir(exist_ok=True)
    args.out, args.depth_out = FOLDER / "clean.mp4", args.depth_out or FOLDER / "depth.mp4"
    job.run(_as_files(args, clip, FOLDER), recorder)
    print(f"Look in {FOLDER.absolute()}: input.mp4 has the object, and clean.mp4 does not")


def _as_files(args: argparse.Namespace, clip: Clip, folder: Path) -> argparse.Namespace:
    """Writes the clip's frames (2, H, W, 3) and left masks into `folder`, and points `args` at them."""
    video, mask, tags, layout = folder / "input.mp4", folder / "mask.mkv", VideoTags(), Layout()
    writers = VideoWriter(video, tags, layout), VideoWriter(mask, tags, layout)
    for index, (frames, masks) in enumerate(clip):
        images = layout.pack(*frames), np.dstack([masks[0] * np.uint8(255)] * 3)
        for writer, image in zip(writers, images, strict=True):
            writer.write(image, float(index / tags.rate))
    for writer in writers:
        writer.close(whole=True)
    args.video, args.layout = [video], "sbs"
    if not (args.mask or args.picks or args.remove or args.remove_nearer_than):
        args.mask = mask
    return args
