"""One run: from a source, through the engine, to the outputs."""

import argparse
import logging
from contextlib import closing
from dataclasses import replace
from functools import partial

from calibration import Rig
from engine import InputError, StereoEngine
from engine.cli import picks
from engine.cli.progress import Progress
from engine.cli.report import Report
from engine.cli.viewer import watch
from engine.cli.window import Closed, check_display
from engine.sinks import Output, Recorder, check_outputs, depth_output, views_output
from engine.sinks.views import View, open_view
from engine.sources import LAYOUTS, CameraMode, Masks, StereoSource, open_cameras, open_files
from engine.sources.files import list_files
from engine.sources.stills import STILL_SUFFIXES

log = logging.getLogger("stereofill")


def open_source(args: argparse.Namespace, rig: Rig | None) -> StereoSource:
    masks = Masks(args.mask, args.invert_mask) if args.mask else None
    if args.camera:
        return open_cameras(args.camera, LAYOUTS.get(args.layout), args.swap_eyes, masks, _camera_mode(args, rig))
    return open_files(args.video, LAYOUTS.get(args.layout), args.swap_eyes, masks)


def _camera_mode(args: argparse.Namespace, rig: Rig | None) -> CameraMode:
    """A calibration of one size gives the default. It also serves a scaled picture, so that size is not insisted on."""
    mode = CameraMode(args.camera_size, args.camera_rate, args.camera_format)
    if mode.size or not rig or len(rig.sizes) != 1:
        return mode
    (eye,) = rig.sizes
    size = LAYOUTS[args.layout or "sbs"].packed_size(eye) if len(args.camera) == 1 else eye
    return replace(mode, size=size, exact_size=False)


def plan_outputs(args: argparse.Namespace, source: StereoSource, view: View) -> list[Output]:
    outputs = []
    if args.out:
        outputs.append(views_output(args.out, source, view))
    if args.depth_out:
        outputs.append(depth_output(args.depth_out, source, metric=bool(args.calibration)))
    inputs = [*(args.video or ()), *(args.calibration or ()), *([args.mask] if args.mask else ())]
    check_outputs(outputs, inputs + [still for path in inputs for still in list_files(path, STILL_SUFFIXES)])
    return outputs


def run(args: argparse.Namespace, recorder: Recorder) -> None:
    """Everything that the user can get wrong is checked before the engine is built, which may take minutes."""
    if args.show:
        check_display()
    rig = Rig.load(*args.calibration, unit=args.unit) if args.calibration else None
    with closing(open_source(args, rig)) as opened:
        view, frames = open_view(args.view, opened.frames)
        source = replace(opened, frames=frames)
        outputs = plan_outputs(args, source, view)
        with recorder.recording(outputs), _build_engine(args, rig, source) as stereo:
            in_two = len(args.video or args.camera) == 2
            log.info("Reading %dx%d an eye, %s", *source.size, "from two sources" if in_two else source.layout)
            report = Report(bool(args.mask or args.remove_nearer_than), picks.add_to(stereo, args))
            if source.length != 1 and not args.offline:  # for these, no later frame has to be quick
                stereo.warmup(source.size)
            progress = _process(args, stereo, source, view, recorder, report)
            if lost := source.lost():
                raise InputError(f"the result is incomplete: the input is damaged, and lacks {lost} of its frames")
    for output in outputs:
        print(f"Wrote {output.target}: {output.content}")
    print(progress.summary())


def _process(
    args: argparse.Namespace, stereo: StereoEngine, source: StereoSource, view: View, recorder: Recorder, report: Report
) -> Progress:
    with closing(Progress(source.length)) as progress:
        frames = progress.reading(source.frames) if args.offline else source.frames
        stream = partial(stereo.stream, frames, live=source.live, offline=args.offline)
        try:
            for result in watch(stereo, source, view) if args.show else stream():
                recorder.write(result)
                progress.update(result)
                report.update(result)
        except (Closed, KeyboardInterrupt) as ending:
            if isinstance(ending, KeyboardInterrupt) and not source.live:  # Ctrl-C is how a live run ends
                raise
            recorder.cut_short()
    report.tell(suggest_offline=not (args.offline or source.live or source.still))
    return progress


def _build_engine(args: argparse.Namespace, rig: Rig | None, source: StereoSource) -> StereoEngine:
    return StereoEngine(
        quality=args.quality,
        backend=args.backend,
        device=args.device,
        rig=rig,
        max_disparity=args.max_disparity,
        min_disparity=args.min_disparity,
        remove_nearer_than=args.remove_nearer_than,
        geometry=args.geometry,
        check_frames=not args.no_check,
        trust_eye_order=source.ordered,
        models=args.models,
        precision=args.precision,
        **picks.engine_options(args),
    )
