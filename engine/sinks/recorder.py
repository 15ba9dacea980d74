"""Writes results to the outputs, off the caller's thread, and puts them in place only if all goes well."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import permutations
from pathlib import Path

import av

from engine.errors import InputError
from engine.result import StereoResult
from engine.sinks.outputs import Output
from engine.sources.frames import SourceFrame

_BACKLOG = 4  # frames that an output may fall behind


def check_outputs(outputs: Sequence[Output], inputs: Iterable[Path]) -> None:
    for path in inputs:
        for output in outputs:
            if output.target.replaces(path):
                raise InputError(f"the output {output.target} would overwrite the input {path}: choose another name")
    for first, second in permutations(outputs, 2):
        if first.target.replaces(second.target.path):
            raise InputError(f"two outputs are both {first.target}: choose another name for one")


class Recorder:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._whole = True
        self.kept: list[Path] = []

    @contextmanager
    def recording(self, outputs: Sequence[Output]) -> Iterator[None]:
        """If the block fails, earlier outputs stay as they were, and `kept` lists where the frames done are."""
        try:
            for output in outputs:
                self._tracks.append(_Track(output))
            yield
            for track in self._tracks:
                track.close(self._whole)
        except BaseException:
            self._abandon()
            raise
        for track in self._tracks:
            track.output.target.publish(track.staged)

    def write(self, result: StereoResult, frame: SourceFrame) -> None:
        for track in self._tracks:
            track.write(result, frame)

    def cut_short(self) -> None:
        """The user has ended the run before its input ended, so the sound is to stop where the frames do."""
        self._whole = False

    def _abandon(self) -> None:
        for track in self._tracks:
            with suppress(OSError, InputError):  # the first failure is the one to report
                track.close(whole=False)
            if track.count:
                self.kept.append(track.staged)
            elif track.staged.is_dir():
                track.staged.rmdir()
            else:
                track.staged.unlink(missing_ok=True)


class _Track:
    """One output and its thread, which alone uses the writer, as SQLite demands."""

    def __init__(self, output: Output) -> None:
        self.output, self.staged, self.count = output, output.target.stage(), 0
        self._thread = ThreadPoolExecutor(1, "stereofill-writer")
        self._writer = self._thread.submit(output.open, self.staged).result()
        self._pending: deque[Future[None]] = deque()
        self._failed = self._closed = False

    def write(self, result: StereoResult, frame: SourceFrame) -> None:
        self._pending.append(self._thread.submit(self._write, result, frame))
        if len(self._pending) > _BACKLOG:
            self._pending.popleft().result()

    def close(self, whole: bool) -> None:
        if not self._closed:
            self._closed = True
            self._pending.append(self._thread.submit(self._close, whole))
        self._thread.shutdown()
        while self._pending:
            self._pending.popleft().result()

    def _close(self, whole: bool) -> None:
        with self._naming_the_output():
            self._writer.close(whole and not self._failed)

    def _write(self, result: StereoResult, frame: SourceFrame) -> None:
        if not self._failed:  # or the file would go on after a gap
            self._failed = True
            with self._naming_the_output():
                self._writer.write(self.output.render(result, frame), result.timestamp or 0.0)
            self._failed = False
            self.count += 1

    @contextmanager
    def _naming_the_output(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            raise OSError(f"cannot write {self.output.target}: {error.strerror}") from error
