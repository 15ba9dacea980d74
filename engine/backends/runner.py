"""The contract between a step, which orders the parts of one frame, and the backends that run it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from numpy.typing import NDArray

from engine.frame import Array
from export.format.bundle import Bundle

Tensor: TypeAlias = Any
"""What flows between parts. It has `shape` and `dtype`; its values may be out of the host's reach."""
Tensors: TypeAlias = dict[str, Tensor]
Shape: TypeAlias = tuple[int, int]  # height, width

First = TypeVar("First")
Second = TypeVar("Second")


class Window(NamedTuple):
    """The same rectangle in each image of an (N, H, W, ...) tensor."""

    top: int
    left: int
    height: int
    width: int


class Ops(Protocol):
    """All that a step may do. The CPU does each call at once; for a GPU the calls are recorded, once, as one graph."""

    def input(self, name: str, shape: Sequence[int], dtype: str) -> Tensor:
        """One of this frame's inputs, or zeros if the caller left it out."""

    def state(self, name: str, shape: Sequence[int], dtype: str) -> Tensor:
        """What any step last kept under `name`, or zeros at the start."""

    def keep(self, **state: Tensor) -> None:
        """Set the state of these names. The rest of it stays as it is."""

    def constant(self, array: NDArray[Any]) -> Tensor:
        """An array that is the same in every frame."""

    def run(self, part: str, **inputs: Tensor) -> Tensors:
        """The outputs of a part, in the order in which it declares them."""

    def stack(self, tensors: Sequence[Tensor]) -> Tensor:
        """A new tensor, with the eyes along its first axis."""

    def left_eye(self, tensor: Tensor) -> Tensor:
        """`tensor[0]`."""

    def is_needed(self, flag: Tensor) -> bool:
        """Whether to do work that changes nothing while `flag` is all zero. A graph always does it."""

    def either(self, whole: Callable[[], First], less: Callable[[], First], suffices: Callable[[], bool]) -> First:
        """`less` if that `suffices`, which may `read` values to tell. A graph never asks, and does `whole`."""

    def together(self, first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
        """Two pieces of work that do not depend on each other."""

    def windows(self, frame: Shape, choose: Callable[..., list[Window]], *tensors: Tensor) -> list[Window]:
        """What `choose` makes of the values of `tensors`. A graph has one window, the whole `frame`."""

    def crop(self, source: Tensor, window: Window) -> Tensor:
        """A copy of `window`."""

    def paste(self, target: Tensor, patch: Tensor, window: Window) -> Tensor:
        """`target` with `patch` in `window`. It may be overwritten, so only the result is to be used afterwards."""

    def read(self, tensor: Tensor) -> NDArray[Any]:
        """The values themselves. A step that asks for them, as the papers' do, cannot be one graph."""


Step: TypeAlias = Callable[[Ops], Tensors]
"""One frame's work, which gives its outputs. Equal steps make the same calls, so a runner builds each once."""

Outcome: TypeAlias = Callable[[], dict[str, Array]]
"""Gives a step's outputs, and waits for them if they are on the host. They stay valid while held."""


class Runner(Protocol):
    """Runs steps, and holds the state that they share. The engine makes one call at a time, from any thread."""

    name: str
    """The backend and its device, for people."""

    precision: str
    """The narrowest in which any network runs: "fp32", "fp16" or "int8"."""

    bundle: Bundle

    on_gpu: bool

    frames_in_flight: int
    """How many steps may have begun whose outcomes have not been asked for."""

    def prepare(self, step: Step) -> None:
        """Build and allocate all that `step` needs. It may change the state, so `reset` afterwards."""

    def begin(self, step: Step, inputs: Mapping[str, Array], cuda_stream: int | None) -> Outcome:
        """Start `step`. The caller may reuse the `inputs` at once. They may have any strides, and bool means uint8.

        If any is on the device then so are the outputs, and both are ordered on `cuda_stream`.
        """

    def to_host(self, array: Array, cuda_stream: int | None) -> NDArray[Any]:
        """One of the caller's arrays, wherever it is."""

    def write(self, **state: NDArray[Any]) -> None:
        """Set the state of these names from the host, for the steps that begin afterwards."""

    def reset(self) -> None:
        """Set all of the state to zeros."""

    def release(self) -> None:
        """Free the state and all that was built. Results that are held stay valid, and the runner can be used again."""
