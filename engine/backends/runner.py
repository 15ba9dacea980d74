"""The contract between the pipeline and whatever runs its stages."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from engine.frame import Array
from export.bundle import Bundle

Buffer: TypeAlias = Any
"""A contiguous array in a runner's memory. It has `shape` and `dtype`, and lasts while it is held."""

Arrays: TypeAlias = dict[str, NDArray[Any]]
Program: TypeAlias = Callable[[Arrays], Sequence[NDArray[Any]]]
Loader: TypeAlias = Callable[[str, Mapping[str, int]], Program]
"""Makes a stage's program for the CPU. Sizes that are given are fixed, which is faster, and the rest stay free."""


class Window(NamedTuple):
    """The same rectangle in each image of an (N, H, W, ...) buffer."""

    top: int
    left: int
    height: int
    width: int


class Job(Protocol):
    """The work on one frame. Calls take effect in order, and only `read` and `deliver` may wait for the device."""

    def stack(self, arrays: Sequence[Array]) -> Buffer:
        """Copy the caller's arrays, of one shape and dtype and of any stride, into one (N, ...) buffer."""

    def run(self, stage: str, **inputs: Buffer) -> dict[str, Buffer]:
        """Run a stage of the bundle. It gives its outputs in the manifest's order."""

    def crop(self, source: Buffer, window: Window) -> Buffer:
        """A copy of `window`."""

    def paste(self, target: Buffer, patch: Buffer, window: Window) -> None:
        """Overwrite `window` of `target`."""

    def read(self, buffer: Buffer) -> NDArray[Any]:
        """Bring a small buffer to the host, waiting for the work of this job alone."""

    def deliver(self, **buffers: Buffer) -> dict[str, Array]:
        """End the job with arrays that stay valid while held, on the device if the job began `on_device`."""

    def close(self) -> None:
        """Give back the job's memory, delivered or not. Safe to call twice."""


class Runner(Protocol):
    """Runs a bundle's stages. The engine makes one call at a time, from any thread."""

    name: str
    """The backend and its device, for people."""

    precision: str
    """The narrowest in which any of its stages runs: "fp32", "fp16" or "int8"."""

    bundle: Bundle

    frames_in_flight: int
    """How many jobs may be open at once."""

    fixed_shapes: bool
    """True on a GPU, where each new size of a stage is costly to prepare, so that crops come in a few sizes only."""

    def prepare(self, stage: str, sizes: Mapping[str, int]) -> None:
        """Build `stage` for these values of its named dimensions. `Job.run` does so too, if need be."""

    def constant(self, array: NDArray[np.generic]) -> Buffer:
        """A buffer that lasts until `release`."""

    def begin(self, on_device: bool, cuda_stream: int | None) -> Job:
        """Open a job. Device arrays, in and out, are ordered on `cuda_stream`."""

    def release(self) -> None:
        """Free all that was prepared. Results that are still held stay valid, and the runner can be used again."""
