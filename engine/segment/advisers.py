"""The segmenter and the detector of one engine: chosen, loaded when they are needed, and held to their contracts."""

import logging
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from engine.errors import BackendError, InputError
from engine.frame import Box
from engine.input.checks import check_box
from engine.segment.contracts import Detection, Detector, Picture, Segmenter

log = logging.getLogger("stereofill")

AUTO, SEGMENTER, DETECTOR = "auto", "facebook/sam2.1-hiera-tiny", "facebook/detr-resnet-50"
Answer = TypeVar("Answer")


def _has_the_extra() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def _require_the_extra(purpose: str) -> None:
    if not _has_the_extra():
        raise BackendError(f"{purpose} needs transformers and PyTorch: pip install '.[segment]' in stereofill's folder")


class Advisers:
    """See `StereoEngine` for the arguments. `gpu` is the engine's, and `is_rgb` is the frames' order of colours."""

    def __init__(
        self,
        segmenter: str | Path | Segmenter | None = None,
        detector: str | Path | Detector = AUTO,
        remove: str | Iterable[str] = (),
        gpu: int | None = None,
        is_rgb: bool = False,
    ) -> None:
        self._gpu, self._order, self._is_pretrained = gpu, 1 if is_rgb else -1, False
        self.is_chosen = segmenter not in (None, AUTO)  # by the caller, and not for being installed
        self._segmenter = None if segmenter == AUTO and not _has_the_extra() else segmenter
        if not isinstance(segmenter, str | Path | None) and not callable(segmenter):
            raise InputError(f"segmenter must be a model's name, a folder, a function or None, not {segmenter!r}")
        self.names = _names(remove)
        self._detector = self._open_detector(detector) if self.names else None
        if self.is_chosen or self.names:
            self.load()

    @property
    def can_outline(self) -> bool:
        return self._segmenter is not None

    def load(self) -> Segmenter | None:
        """The segmenter. One that nobody asked for by name is done without, with a notice, if it cannot be had."""
        if isinstance(name := self._segmenter, str | Path):
            _require_the_extra("a segmenter")
            try:
                from engine.segment.sam import Sam

                self._segmenter, self._is_pretrained = Sam(SEGMENTER if name == AUTO else name, self._gpu), True
            except (BackendError, ImportError) as error:
                if self.is_chosen:
                    raise
                log.warning("%s. Objects are outlined without it", error)
                self._segmenter = None
        assert not isinstance(self._segmenter, str | Path)
        return self._segmenter

    def outline(self, picture: Picture, box: Box) -> NDArray[np.bool_] | None:
        if (segmenter := self.load()) is None:
            return None
        mask = np.ascontiguousarray(segmenter(self._rgb(picture), box))
        if mask.shape != picture.shape[:2] or mask.dtype != np.bool_:
            raise InputError(
                f"the segmenter must give bool of shape {picture.shape[:2]}, not {mask.dtype} {mask.shape}"
            )
        return mask

    def detect(self, picture: Picture) -> list[Detection]:
        found = self._detector(self._rgb(picture)) if self._detector else ()
        things = list(found) if isinstance(found, Iterable) else found  # so that a generator's own errors pass
        try:
            return [Detection(name, check_box(box)) for name, box in things if name.lower() in self.names]
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"the detector must give a (name, box) for each thing that it finds: {error}") from None

    def in_the_background(self, work: Callable[[], Answer]) -> Callable[[], Answer]:
        """`work`, on no more than its share of the cores."""

        def modestly() -> Answer:
            self.load()
            if self._is_pretrained:
                from engine.segment.hub import half_the_cores
            with half_the_cores() if self._is_pretrained else nullcontext():
                return work()

        return modestly

    def _rgb(self, picture: Picture) -> Picture:
        return picture[..., :: self._order].copy()

    def _open_detector(self, detector: str | Path | Detector) -> Detector:
        if isinstance(detector, str | Path):
            _require_the_extra("removal by name")
            from engine.segment.detector import HubDetector

            detector, self._is_pretrained = HubDetector(DETECTOR if detector == AUTO else detector, self._gpu), True
        if not callable(detector) or not hasattr(detector, "names"):
            raise InputError(f"detector must be a model's name, a folder, or a callable with `names`, not {detector!r}")
        known = sorted({name.lower() for name in detector.names})
        if unknown := sorted(self.names.difference(known)):
            hint = "".join(f" (did you mean {name!r}?)" for name in get_close_matches(unknown[0], known, 1))
            raise InputError(f"the detector does not know {unknown[0]!r}{hint}; it knows {', '.join(known)}")
        return detector


def _names(remove: object) -> set[str]:
    names = list(remove) if isinstance(remove, Iterable) and not isinstance(remove, str) else [remove]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f'remove takes names, such as ("person", "car"), not {remove!r}')
    return {str(name).lower() for name in names}
