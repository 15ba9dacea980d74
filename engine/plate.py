"""The background plate: a few earlier results, and the motion from the present frame to each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration import Rectification
from engine.backends.runner import Buffer, Job, Window
from engine.crops import Shape, in_cells
from engine.motion import Glimpse, Matrix, Motion, exposure_gain, from_poses, track

_KEYFRAMES = 6
_MAX_PIXELS = 26_000_000  # over all of one eye's keyframes; larger frames get fewer
_MAX_ROWS = 32_000  # what OpenCV can resample from
# In the glimpses' pixels: what tracked points miss by anyway, a rough motion, and the sum that retires a keyframe.
_NOISE_PX, _SHAKY_PX, _MAX_ERROR_PX = 0.08, 0.2, 0.4
_TO_LEFT_EYE = np.array([[1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], float)


class Plate:
    """Frame n replaces keyframe k when n is an odd multiple of 2^k, so a few keyframes reach far back.

    The keyframes are results, without the object, and so pass on what they had themselves remembered.
    """

    def __init__(self, frame: Shape, rig: Rectification | None) -> None:
        self._whole, self._rig = Window(0, 0, *frame), rig
        self._count = max(min(_KEYFRAMES, _MAX_PIXELS // (frame[0] * frame[1]), _MAX_ROWS // frame[0] - 1), 1)
        self._buffers: tuple[Buffer, Buffer] | None = None
        self.forget()

    def forget(self) -> None:
        self._stored = 0
        self._born = np.zeros(self._count)  # the value of `_stored` after each was written; 0 if it is empty
        self._motions = np.tile(np.eye(4), (self._count, 1, 1))
        self._gains, self._errors = np.ones(self._count), np.zeros(self._count)
        self.is_shaky = False  # whether the last motion was too rough to bring remembered colours exactly into line
        self._last: tuple[Glimpse, Matrix | None] | None = None

    def __len__(self) -> int:
        """How many frames it has been shown since it last forgot."""
        return self._stored

    def follow(self, glimpse: Glimpse, pose: Matrix | None) -> None:
        """Move to a new frame, and forget everything if it shows another scene."""
        motion = self._motion(glimpse, pose, *self._last) if self._last else None
        if motion is None:
            self.forget()
        else:
            self._motions, self._gains = self._motions @ motion.backward, self._gains * motion.gain
            self._errors += max(motion.error - _NOISE_PX, 0)
            self.is_shaky = motion.error > _SHAKY_PX
        self._last = glimpse, pose

    def _motion(self, now: Glimpse, pose: Matrix | None, before: Glimpse, last_pose: Matrix | None) -> Motion | None:
        down, across = np.divide(self._whole[2:], now.grey.shape)
        to_frame = np.diag([across, down, across, 1])
        to_frame[:2, 3] = (across - 1) / 2, (down - 1) / 2
        to_glimpse = np.linalg.inv(to_frame)
        if pose is not None and last_pose is not None and self._rig:
            backward = from_poses(pose, last_pose, self._rig)
            return Motion(backward, exposure_gain(now, before, to_glimpse @ backward @ to_frame))
        tracked = track(now, before)
        return tracked._replace(backward=to_frame @ tracked.backward @ to_glimpse) if tracked else None

    def recall(
        self, job: Job, window: Window, views: Buffer, masks: Buffer, record: Buffer, guess: Buffer
    ) -> tuple[Buffer, Buffer]:
        """The colours found for the `views` in `window`, and their recollection. All buffers are of that window."""
        frames, archive = self._memory(job)
        job.paste(frames, job.run("swap", frames=views)["swapped"], window._replace(top=0, left=0))
        from_crop = np.eye(4)
        from_crop[:2, 3] = window.left, window.top
        eyes = self._motions, np.linalg.inv(_TO_LEFT_EYE) @ self._motions @ _TO_LEFT_EYE
        usable = (self._born > 0) & ((self._errors < _MAX_ERROR_PX) | (self._born == self._stored))
        ranks = (self._born.argsort().argsort() + 1) * usable
        found = job.run(
            "recall",
            masks=masks,
            record=record,
            guess=guess,
            archive=archive,
            motions=_upload(job, [motions @ from_crop for motions in eyes]),
            keyframes=_upload(job, [ranks, self._gains, (np.arange(self._count) + 1) * self._whole.height]),
        )
        return job.run("warp_sharply", images=frames, grid=found["grid"])["warped"], found["recollection"]

    def store(self, job: Job, frames: Buffer, record: Buffer) -> None:
        lowest_bit = self._stored & -self._stored
        slot = min(lowest_bit.bit_length() - 1, self._count - 1) % self._count
        (colours, records), cells = self._memory(job), in_cells(self._whole)
        job.paste(colours, frames, self._whole._replace(top=(slot + 1) * self._whole.height))
        job.paste(records, record, cells._replace(top=slot * cells.height))
        self._stored += 1
        self._born[slot], self._motions[slot], self._gains[slot], self._errors[slot] = self._stored, np.eye(4), 1, 0

    def _memory(self, job: Job) -> tuple[Buffer, Buffer]:
        """The keyframes' colours and records, one below the other. A stream with no masks never allocates them.

        Above the colours there is room for the other eye's present view, so that one resampling serves both.
        """
        if self._buffers is None:
            cells = in_cells(self._whole)
            colours = np.zeros(((self._count + 1) * self._whole.height, self._whole.width, 3), np.uint8)
            records = np.zeros((self._count * cells.height, cells.width, 2), np.float32)
            self._buffers = job.stack([colours] * 2), job.stack([records] * 2)
        return self._buffers


def _upload(job: Job, arrays: list[NDArray[Any]]) -> Buffer:
    return job.stack([array.astype(np.float32) for array in arrays])
