"""Ways to show a result to people. Each gives one picture or two, of the size of an eye."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from engine.frame import StereoFrame
from engine.result import StereoResult
from engine.sources.layout import Image
from export.format.vocabulary import Origin

VIEWS = "plain", "compare", "anaglyph", "origins"

_TINTS = {Origin.EARLIER_FRAME: (60, 200, 0), Origin.OTHER_EYE: (255, 120, 0), Origin.INVENTED: (0, 110, 255)}
_OUTLINE = 255, 255, 255

Pictures: TypeAlias = Callable[[StereoResult], tuple[Image, ...]]


class View(NamedTuple):
    description: str
    pictures: Pictures
    is_stereo: bool = False  # whether its pictures are the two eyes


def anaglyph(result: StereoResult) -> tuple[Image]:
    """For red and cyan glasses. The left eye gives its brightness, so that nothing red is lost to one eye."""
    return (np.dstack([result.right[..., :2], cv2.cvtColor(result.left, cv2.COLOR_BGR2GRAY)]),)


def origins(result: StereoResult) -> tuple[Image, ...]:
    def tinted(view: Image, where: Image, mask: Image) -> Image:
        picture = view.copy()
        for origin, tint in _TINTS.items():
            picture[where == origin] = picture[where == origin] // 2 + np.array(tint, np.uint8) // 2
        outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        return cv2.drawContours(picture, outlines, -1, _OUTLINE)

    return tuple(map(tinted, (result.left, result.right), result.origins(), (result.mask, result.right_mask)))


PLAIN = View("both eyes", lambda result: (result.left, result.right), is_stereo=True)


def open_view(name: str, input_of: Callable[[StereoResult], StereoFrame]) -> View:
    legend = "green from other frames, blue from the other eye, orange invented"
    others = {
        "compare": View("the left eye before and after", lambda result: (input_of(result).left, result.left)),
        "anaglyph": View("a red and cyan anaglyph", anaglyph),
        "origins": View(f"both eyes ({legend})", origins, is_stereo=True),
    }
    return others.get(name, PLAIN)
