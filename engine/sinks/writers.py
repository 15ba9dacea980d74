"""Writers put each frame on disk as it comes, and leave a readable file wherever they are stopped."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from engine.errors import InputError
from engine.sources.layout import Image


class Writer(Protocol):
    def write(self, content: Any, time: float, /) -> None:
        """`content` is what the output renders."""

    def close(self, whole: bool) -> None:
        """`whole` says that the input was read to its end."""


class FileWriter:
    """A file for each frame. `path_of` takes the number of earlier ones, and the frame's own name if it has one."""

    def __init__(self, path_of: Callable[[int, str | None], Path]) -> None:
        self._path_of = path_of
        self._count = 0

    def write(self, content: tuple[str | None, bytes], time: float) -> None:
        name, data = content
        path = self._path_of(self._count, name)
        try:
            path.write_bytes(data)
        except OSError:
            path.unlink(missing_ok=True)
            raise
        self._count += 1

    def close(self, whole: bool) -> None:
        """Each file was closed as it was written."""


class NpyWriter:
    """Frames x height x width. The header is rewritten after each frame: NumPy leaves room for its count to grow."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")
        self._count = 0
        self._shape: tuple[int, ...] | None = None

    def write(self, frame: Image, time: float) -> None:
        if self._shape is None:
            self._shape = frame.shape
            self._write_header()
        check_same_size(self._shape, frame)
        self._file.write(np.ascontiguousarray(frame, "<f4").data)
        self._count += 1
        self._write_header()

    def close(self, whole: bool) -> None:
        self._file.close()

    def _write_header(self) -> None:
        header = {"descr": "<f4", "fortran_order": False, "shape": (self._count, *(self._shape or ()))}
        self._file.seek(0)
        np.lib.format.write_array_header_1_0(self._file, header)
        self._file.seek(0, os.SEEK_END)


def check_same_size(shape: tuple[int, ...], frame: Image) -> None:
    if frame.shape != shape:
        raise InputError(
            f"the frame size changes from {shape[1]}x{shape[0]} to {frame.shape[1]}x{frame.shape[0]}, "
            "and a video or .npy holds only one: write a file for each frame, such as .png or .pfm"
        )
