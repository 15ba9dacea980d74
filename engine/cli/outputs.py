"""From the options to the outputs that they name."""

import argparse

from engine import InputError
from engine.sinks import Output, check_outputs, confidence_output, depth_output, masks_output, views_output
from engine.sinks.views import View
from engine.sources import StereoSource
from engine.sources.bags import BAG_SUFFIXES, is_bag_name
from engine.sources.files import list_files
from engine.sources.stills import STILL_SUFFIXES


def plan_outputs(args: argparse.Namespace, source: StereoSource, view: View, metric: bool) -> list[Output]:
    """They are `metric` if there is a rig."""
    outputs = []
    if args.out:
        if metric and args.geometry == "camera" and is_bag_name(args.out):
            raise InputError(f"{args.out}: a bag's camera_info describes rectified views; use --geometry rectified")
        outputs.append(views_output(args.out, source, view, args.min_confidence or 0))
    if args.depth_out:
        outputs.append(depth_output(args.depth_out, source, metric, args.min_confidence))
    if args.confidence_out:
        outputs.append(confidence_output(args.confidence_out, source))
    if args.mask_out:
        outputs.append(masks_output(args.mask_out, source))
    inputs = [*(args.video or ()), *(args.calibration or ()), *([args.mask] if args.mask else ())]
    within = [file for path in inputs for file in list_files(path, {*STILL_SUFFIXES, *BAG_SUFFIXES})]
    check_outputs(outputs, inputs + within)
    return outputs
