"""One run: from a source, through the engine, to the outputs."""

import argparse
import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

from calibration import Rig
from engine import InputError, StereoEngine
from engine.cli import picks
from engine.cli.inputs import choose_projection, open_source, with_picks_in_stretch
from engine.cli.outputs import plan_outputs
from engine.cli.progress import Progress
from engine.cli.report import Report
from engine.cli.viewer import watch
from engine.cli.window import Closed, check_display
from engine.panorama import PanoramaEngine
from engine.sinks import Recorder
from engine.sinks.views import View, open_view
from engine.sources import StereoSource
from engine.sources.frames import Inputs

log = logging.getLogger("stereofill")


def run(args: argparse.Namespace, recorder: Recorder) -> None:
    """Everything that the user can get wrong is checked before the engine is built, which may take minutes."""
    if args.show:
        check_display()
    rig = Rig.load(*args.calibration, unit=args.unit) if args.calibration else None
    with closing(open_source(args, rig)) as opened:
        rig, args = rig or opened.rig(), with_picks_in_stretch(args, opened)
        inputs = Inputs(pictures=args.view == "compare" or bool(opened.tags.deep))
        source, view = replace(opened, frames=inputs.noting(opened.frames)), open_view(args.view, inputs.of)
        outputs = plan_outputs(args, source, view, metric=rig is not None)
        with recorder.recording(outputs), _build_engine(args, rig, source) as stereo:
            log.info("Reading %dx%d an eye, %s", *source.size, "from two sources" if source.apart else source.layout)
            report = Report(bool(args.mask or args.remove_nearer_than), picks.add_to(stereo, args), args.remove)
            if source.length != 1 and not args.offline:  # for these, no later frame has to be quick
                stereo.warmup(source.size)
            progress = _process(args, stereo, source, inputs, view, recorder, report)
            if lost := source.lost():
                raise InputError(f"the result is incomplete: the input is damaged, and lacks {lost} of its frames")
    for output in outputs:
        print(f"Wrote {output.target}: {output.content}")
    print(progress.summary())


def _process(
    args: argparse.Namespace,
    stereo: StereoEngine,
    source: StereoSource,
    inputs: Inputs,
    view: View,
    recorder: Recorder,
    report: Report,
) -> Progress:
    skipped = source.excerpt.start.first if source.excerpt else 0  # notices count frames as the user does
    with closing(Progress(source.length)) as progress:
        frames = progress.reading(source.frames) if args.offline else source.frames
        stream = partial(stereo.stream, frames, live=source.live, offline=args.offline)
        try:
            for result in watch(stereo, source, view) if args.show else stream():
                recorder.write(result, inputs.of(result))
                progress.update(result)
                report.update(replace(result, index=result.index + skipped))
        except (Closed, KeyboardInterrupt) as ending:
            if isinstance(ending, KeyboardInterrupt) and not source.live:  # Ctrl-C is how a live run ends
                raise
            recorder.cut_short()
    report.tell(suggest_offline=not (args.offline or source.live or source.still))
    return progress


def _build_engine(args: argparse.Namespace, rig: Rig | None, source: StereoSource) -> StereoEngine:
    keeps_rows = source.tags.sphere and args.view != "origins"  # or its projection would no longer fit it
    build: Callable[..., StereoEngine] = StereoEngine
    if projection := choose_projection(args, source, rig):
        log.info("Taking the pictures as %s", projection)
        build = partial(PanoramaEngine, projection, source.size)
    return build(
        quality=args.quality,
        backend=args.backend,
        device=args.device,
        rig=rig,
        max_disparity=args.max_disparity,
        min_disparity=args.min_disparity,
        remove_nearer_than=args.remove_nearer_than,
        geometry="camera" if keeps_rows else args.geometry,
        check_frames=not args.no_check,
        trust_eye_order=source.ordered,
        models=args.models,
        precision=args.precision,
        shadows=args.shadows,
        **picks.engine_options(args),
    )
