"""The engine that users hold."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from numpy.typing import ArrayLike

from calibration import Rig
from engine.backends.runner import Runner
from engine.backends.selection import open_runner
from engine.backends.threads import fork_safe_lock
from engine.builder import Builder
from engine.errors import InputError, StereoFillError
from engine.frame import Array, StereoFrame
from engine.input.checks import check_frame, layout_for
from engine.input.streaming import Flight, Pending, overlap
from engine.offline.lookahead import Lookahead
from engine.options import Options
from engine.pipeline import Turn
from engine.result import StereoResult
from engine.segment import AUTO, Advisers, Detector, Segmenter
from export.format.bundle import SHIPPED, Bundle


class StereoEngine:
    """Depth for both eyes, and both views with masked objects removed. Calls from several threads take turns.

    Args:
        quality: "fast", "best", or "auto", which is "best" on a GPU.
        backend: "tensorrt", "torch", "onnxruntime", or "auto" for the fastest one that is installed.
            A function that makes a `Runner` for the bundle serves too.
        device: the number of a GPU, or "cpu".
        rig: the calibration. With it frames are rectified, and results have metres.
        max_disparity: the nearest disparity to search, in px. By default it follows the width and the rig.
        min_disparity: the farthest; negative for converged cameras.
        remove_nearer_than: remove all that is nearer than this many metres. Needs a rig.
        remove: the names of things to remove, such as ("person", "car"). Needs the `segment` extra, or a `detector`.
        segmenter: what outlines objects: a SAM 2 model's name or folder, a `Segmenter`, or None for the follower alone.
            "auto" is SAM 2.1 if the `segment` extra is installed, but for `track`, which then downloads nothing.
        detector: what finds things by name: a model's name or folder, a `Detector`, or "auto" for DETR.
        pixel_format: "bgr", "rgb", "bgra", "rgba" or "nv12". A 2-D frame is otherwise grey.
        geometry: "rectified", or "camera" for views and masks that line up with the raw frames.
        check_frames: correct or refuse first frames that are not a rectified stereo pair, and follow a knocked rig.
        trust_eye_order: take negative disparities for converged cameras, never for swapped eyes.
        models: a folder from `python -m export`, in place of the shipped models.
        precision: "fp32", "fp16", "int8", or "auto": FP16 on a GPU, and on a CPU INT8 where that is faster, else FP32.
        shadows: also relight what the removed objects shade.
    """

    def __init__(
        self,
        *,
        quality: str = "auto",
        backend: str | Callable[[Bundle], Runner] = "auto",
        device: int | str = 0,
        rig: Rig | None = None,
        max_disparity: float | None = None,
        min_disparity: float = 0,
        remove_nearer_than: float | None = None,
        remove: str | Iterable[str] = (),
        segmenter: str | Path | Segmenter | None = AUTO,
        detector: str | Path | Detector = AUTO,
        pixel_format: str = "bgr",
        geometry: str = "rectified",
        check_frames: bool = True,
        trust_eye_order: bool = False,
        models: Path | str | None = None,
        precision: str = "auto",
        shadows: bool = False,
    ) -> None:
        self._options = Options(
            quality,
            rig,
            min_disparity,
            max_disparity,
            remove_nearer_than,
            pixel_format,
            geometry,
            check_frames,
            trust_eye_order,
            precision,
            shadows,
        )
        bundle = Bundle.open(SHIPPED if models is None else models).in_precision(precision)
        on_a_gpu = self._options.quality_on(gpu=True)
        self._runner = backend(bundle) if callable(backend) else open_runner(backend, device, bundle, on_a_gpu)
        self._lock = fork_safe_lock()
        self._flight = Flight(self._lock)
        gpu = device if self._runner.on_gpu and isinstance(device, int) else None
        advisers = Advisers(segmenter, detector, remove, gpu, is_rgb=pixel_format.startswith("rgb"))
        self._builder = Builder(self._runner, self._options, self._flight.settle, advisers)
        self._objects = self._builder.objects
        self._index = 0
        self._closed = False
        self._held_beside = 0  # bytes that a layer round this engine keeps for each frame that `offline` holds back

    @property
    def backend(self) -> str:
        """The backend in use and its device, in words."""
        return self._runner.name

    @property
    def precision(self) -> str:
        """What the networks run in: "fp32", "fp16" or "int8"."""
        return self._runner.precision

    def process(
        self,
        left: Array,
        right: Array,
        mask: Array | None = None,
        right_mask: Array | None = None,
        *,
        pose: ArrayLike | None = None,
        timestamp: float | None = None,
        disparity: Array | None = None,
        cuda_stream: int | None = None,
    ) -> StereoResult:
        """One pair of uint8 frames, of any size and stride. A mask for either eye alone serves both.

        `disparity` is the caller's own for the rectified left view, in px, and replaces the network's.
        """
        return self._begin(StereoFrame(left, right, mask, right_mask, pose, timestamp, disparity), cuda_stream)()

    def stream(
        self,
        frames: Iterable[StereoFrame | Sequence[Array]],
        *,
        live: bool = False,
        offline: bool = False,
        cuda_stream: int | None = None,
    ) -> Iterator[StereoResult]:
        """`process` for each pair or `StereoFrame`, while another thread reads the next ones.

        If `live`, frames that arrive faster than the engine takes them are dropped, so that latency never grows.
        If `offline`, each result waits for later frames, and its hole is filled from those too.
        """
        if live and offline:
            raise InputError("a stream is live, or offline and waits for later frames, but not both")
        if offline:
            return self._stream_offline(frames, cuda_stream)
        begin = partial(self._begin, cuda_stream=cuda_stream, live=live, is_recorded=not live)
        return overlap(frames, begin, lambda: self._runner.frames_in_flight, live)

    def warmup(self, size: tuple[int, int], *, grey: bool = False, disparity: bool = False) -> None:
        """Build and allocate everything for frames of `size`, (width, height), ahead of the first one.

        With `disparity`, it is for frames that bring their own. After `add` or `track`, it includes following.
        """
        layout = layout_for(size, self._options.pixel_format, grey)
        with self._turn():
            self._flight.settle()
            self._builder.for_layout(layout).warm_up(supplied=disparity)

    def add(
        self,
        box: Sequence[float] | None = None,
        *,
        point: Sequence[float] | None = None,
        frame: int = 0,
        time: float = 0,
    ) -> int:
        """Also remove the object in `box`, (x, y, width, height), or at `point`, (x, y). Returns its number.

        It is picked on the next left view whose `index` has reached `frame`, `time` seconds or more after the first.
        """
        with self._lock:
            return self._objects.requests.add(box, point, True, frame, time)

    def drop(self, number: int) -> None:
        """Stop removing the object of this number, as `add` or `StereoResult.objects` gave it."""
        with self._lock:
            self._objects.requests.drop(number)

    def track(self, box: Sequence[float] | None) -> None:
        """Remove the object in `box`, (x, y, width, height) on the next left view, until it is lost. None stops.

        It takes the place of the last object that was tracked, and leaves those of `add` alone.
        """
        with self._lock:
            self._objects.requests.track(box, outlined=self._objects.advisers.is_chosen)

    def reset(self) -> None:
        """Start a new clip: forget the background and the objects, and count results from 0."""
        with self._turn():
            self._builder.reset()
            self._index = 0

    def close(self) -> None:
        """Free the models and buffers. Results that are still held stay valid."""
        with self._lock:
            if not self._closed:
                self._builder.release()
                self._objects.close()
                self._closed = True

    def __enter__(self) -> "StereoEngine":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if self._closed:
                raise StereoFillError("the engine is closed; make a new one")
            yield

    def _stream_offline(
        self, frames: Iterable[StereoFrame | Sequence[Array]], cuda_stream: int | None
    ) -> Iterator[StereoResult]:
        with closing(Lookahead(self._runner, self._held_beside)) as ahead:
            begin = partial(self._begin, cuda_stream=cuda_stream, ahead=ahead, is_recorded=True)
            yield from overlap(frames, begin, lambda: ahead.capacity, offline=True)

    def _begin(
        self,
        frame: StereoFrame,
        cuda_stream: int | None,
        live: bool = False,
        ahead: Lookahead | None = None,
        is_recorded: bool = False,
    ) -> Pending:
        started = time.perf_counter()
        frame, layout = check_frame(frame, self._options.pixel_format)
        if frame.pose is not None and self._options.rig is None:
            raise InputError("a pose is in metres, so it needs a rig")
        with self._turn():
            self._flight.settle(leave=ahead.count if ahead else self._runner.frames_in_flight - 1)
            pipeline = self._builder.for_frame(frame, layout, live, cuda_stream)
            turn = Turn(frame, self._index, live, cuda_stream, is_recorded)
            outcome = ahead.begin(pipeline, turn) if ahead else pipeline.begin(turn)
            index, timestamp = self._index, frame.timestamp
            self._index += 1

            def finish() -> StereoResult:
                fields = outcome()
                latency_ms = 1e3 * (time.perf_counter() - started)
                return StereoResult(**fields, index=index, timestamp=timestamp, latency_ms=latency_ms)

            return self._flight.add(finish)
