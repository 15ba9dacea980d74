"""`python -m engine.run`: stereo video in; depth and object-free views out."""

import logging
import sys
import warnings
from collections.abc import Sequence

import cv2
from PIL.Image import DecompressionBombWarning

from engine.cli import arguments, demo, job
from engine.cli.failures import explain
from engine.cli.progress import NoticeHandler
from engine.cli.signals import interrupt_on_signals
from engine.sinks import Recorder

FAILED, INCOMPLETE, INTERRUPTED = 1, 3, 130


def main(argv: Sequence[str] | None = None) -> int:
    args = arguments.parse(argv)
    log = logging.getLogger("stereofill")
    log.handlers = [NoticeHandler()]
    log.setLevel(logging.INFO)
    recorder = Recorder()
    try:
        if args.demo:
            demo.run(args, recorder)
        else:
            job.run(args, recorder)
    except KeyboardInterrupt:
        cause, status = "interrupted", INTERRUPTED
    except Exception as error:
        if (explanation := explain(error)) is None:
            raise
        cause, status = f"error: {explanation}", INCOMPLETE if recorder.kept else FAILED
    else:
        return 0
    kept = f"; the frames done so far are in {' and '.join(map(str, recorder.kept))}" if recorder.kept else ""
    log.info("%s%s", cause, kept)
    return status


if __name__ == "__main__":
    interrupt_on_signals()
    warnings.simplefilter("ignore", DecompressionBombWarning)  # the sources have their own size limit
    # OpenCV logs a missing camera once for each of its backends. Newer versions keep this call in `utils.logging`.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    sys.exit(main())
