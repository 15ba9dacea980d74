"""The window of `--show`: the left view beside its depth, and what the user clicks or drags on them."""

import subprocess
import sys
from collections import deque

import cv2
import numpy as np

from engine.errors import InputError
from engine.frame import Box
from engine.result import StereoResult
from engine.sinks.depth import ColourScale
from engine.sinks.views import View

TITLE = "stereofill"
PANEL = 640  # px: the longer side of a view on the screen

_HELP = "click or drag: remove   click again: keep   right click: keep all   q: quit"
_BAR = 28  # px of text below the views
_SMALLEST_DRAG = 4  # px; less is a click
_QUIT_KEYS = ord("q"), ord("Q"), 27
_WHITE = 255, 255, 255


class Closed(Exception):
    """The user has quit."""


def check_display() -> None:
    """Tries a window in another process, since Qt aborts the one in which it finds no display."""
    trial = subprocess.run([sys.executable, "-c", "import cv2; cv2.namedWindow('trial')"], capture_output=True)
    if b"not implemented" in trial.stderr:
        raise InputError("--show needs an OpenCV with windows: replace opencv-python-headless with opencv-python")
    if trial.returncode:
        raise InputError("--show cannot open a window: there is no display (check DISPLAY); write to --out instead")


class Window:
    def __init__(self, view: View) -> None:
        self._view = view
        self.requests: deque[Box | None] = deque()  # a drag; a click, which has no size; or None for a right click
        self._colours = ColourScale()
        self._canvas = np.zeros((PANEL + _BAR, 2 * PANEL, 3), np.uint8)
        self._panel, self._zoom = (PANEL, PANEL), 1.0
        self._anchor: tuple[int, int] | None = None  # where the drag under way began
        self._pointer = 0, 0
        cv2.namedWindow(TITLE, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)  # the latter frees the right button
        cv2.setMouseCallback(TITLE, self._on_mouse)
        self._open = _visibility()

    def show(self, result: StereoResult, status: str) -> None:
        """Sets what `refresh` draws."""
        height, width = result.left.shape[:2]
        self._zoom = PANEL / max(height, width)
        self._panel = max(round(width * self._zoom), 1), max(round(height * self._zoom), 1)
        pictures = self._view.pictures(result)[: 1 if self._view.is_stereo else 2]
        view, *beside = (cv2.resize(picture, self._panel, interpolation=cv2.INTER_AREA) for picture in pictures)
        beside = beside or [self._colours(cv2.resize(result.disparity, self._panel), view)]
        self._canvas = np.zeros((len(view) + _BAR, 2 * self._panel[0], 3), np.uint8)
        self._canvas[:-_BAR] = np.hstack([view, *beside])
        origin = 8, len(self._canvas) - 9
        cv2.putText(self._canvas, f"{status}   |   {_HELP}", origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, _WHITE)

    def refresh(self, milliseconds: int = 1) -> None:
        """Draws, and takes the user's input for this long. Raises `Closed` if they quit."""
        canvas = self._canvas.copy()
        if self._anchor:
            cv2.rectangle(canvas, self._anchor, self._pointer, _WHITE, 2)
        cv2.imshow(TITLE, canvas)
        if cv2.waitKey(milliseconds) in _QUIT_KEYS or _visibility() < self._open:
            raise Closed

    def close(self) -> None:
        cv2.destroyAllWindows()

    def _on_mouse(self, event: int, x: int, y: int, *_: object) -> None:
        self._pointer = x, y
        if event == cv2.EVENT_LBUTTONDOWN:
            self._anchor = x, y
        elif event == cv2.EVENT_RBUTTONDOWN:
            self._anchor = None
            self.requests.append(None)
        elif event == cv2.EVENT_LBUTTONUP and self._anchor:
            self._request_box(self._anchor, self._pointer)
            self._anchor = None

    def _request_box(self, start: tuple[int, int], end: tuple[int, int]) -> None:
        """The drag, cut to the panel in which it began."""
        panel_origin = self._panel[0] * (start[0] >= self._panel[0]), 0
        low, high = np.sort(np.subtract([start, end], panel_origin).clip(0, self._panel), axis=0)
        x, y, width, height = (np.r_[low, high - low] / self._zoom).tolist()
        if min(high - low) >= _SMALLEST_DRAG:
            self.requests.append((x, y, width, height))
        elif max(high - low) < _SMALLEST_DRAG and (low < self._panel).all():
            self.requests.append((x, y, 0, 0))


def _visibility() -> float:
    """Falls when the window is closed, except with a toolkit that cannot tell."""
    try:
        return cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE)
    except cv2.error:  # Qt shuts down with its last window
        return 0
