"""From masks to what lies behind them: its depth, and where earlier frames showed it.

All but `Locate` work on a crop around the holes. Arrays in cells are (2, rows, columns, channels).
"""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from export.bundle import Port
from export.stages.base import FRAMES, MAPS, MASKS, StageModule, cells, interleave, planes, to_views
from export.vocabulary import MASK_CELL
from train.models.blocks import repeat_rows
from train.models.completion import CompletionNet, complete, spoiled
from train.models.imaging import eye_signs, magnify, shrink, shrink_mask
from train.models.recall import CELL, RECALLED, REVEALED, SEEN, recall
from train.models.reveal import hidden_by, seen_by_other_eye

_CUBIC_PX = 2  # how far a sample reaches


class Locate(StageModule):
    """The share of each large cell that the masks cover, from which the host picks a crop; and the frame's record."""

    inputs: ClassVar = {"masks": MASKS, "disparity": MAPS}
    outputs: ClassVar = {"coverage": 1e-3, "record": 1e-3}

    def forward(self, masks: Tensor, disparity: Tensor) -> tuple[Tensor, ...]:
        masked = shrink_mask(masks.float()[:, None], CELL).clamp(max=1)
        record = interleave(disparity[:, None, ::CELL, ::CELL], SEEN * (1 - hidden_by(masked)))
        return shrink(masked, MASK_CELL // CELL).squeeze(1), record


class Complete(StageModule):
    """Depth behind the object, as its surroundings suggest."""

    inputs: ClassVar = {"frames": FRAMES, "confidence": MAPS, "record": cells(2)}
    outputs: ClassVar = {"guess": 0.25}
    architecture = CompletionNet

    def forward(self, frames: Tensor, confidence: Tensor, record: Tensor) -> tuple[Tensor, ...]:
        observed, grade = planes(record)
        colours, confidence = to_views(frames[:, ::CELL, ::CELL]), confidence[:, None, ::CELL, ::CELL]
        return (interleave(complete(self.network, colours, observed, confidence, 1 - grade / SEEN)),)


def _grid(place: Tensor, height: Tensor, masks: Tensor) -> Tensor:
    """Where to sample the plate for each pixel, from each cell's shift and the first row of its keyframe.

    Keyframes lie `height` apart with nothing between. So near their ends, only their own whole rows are sampled.
    """
    across, down, top = place.split(1, 1)
    y, x = (torch.arange(size, device=masks.device).float() for size in masks.shape[1:])
    start = y[::CELL, None] + down
    down = torch.where((start < _CUBIC_PX) | (start > height - CELL - _CUBIC_PX), down.round(), down)

    def taller(part: Tensor) -> Tensor:
        return repeat_rows(part.squeeze(1), CELL, masks.shape[1])[:, None]

    def wider(part: Tensor) -> Tensor:
        return F.interpolate(part, scale_factor=(1, CELL)).narrow(3, 0, masks.shape[2])

    rows = (taller(down) + y[:, None]).relu().minimum(height - 1) + taller(top)
    return torch.cat([taller(wider(across) + x), wider(rows)], 1)


class Recall(StageModule):
    """Where in the plate each pixel's background is: in a keyframe, or in the other eye, which the plate starts with.

    A recollection is that background's disparity, grade and gain.
    """

    inputs: ClassVar = {
        "masks": MASKS,
        "record": cells(2),
        "guess": cells(1),
        "archive": Port("float32", (2, "archive_rows", "archive_columns", 2)),
        "motions": Port("float32", (2, "keyframes", 4, 4)),
        "keyframes": Port("float32", (3, "keyframes")),  # each one's rank, gain, and first row in the plate
    }
    outputs: ClassVar = {"grid": 0.05, "recollection": 0.05}

    def forward(
        self, masks: Tensor, record: Tensor, guess: Tensor, archive: Tensor, motions: Tensor, keyframes: Tensor
    ) -> tuple[Tensor, ...]:
        (observed, grade), (guess,) = planes(record), planes(guess)
        hidden = 1 - grade / SEEN
        ranks, gains, tops = keyframes.unbind()
        found = recall(guess, observed, hidden, archive, motions, ranks)
        behind = torch.where(hidden > 0, found.disparity, guess)
        gain, top = (part.gather(0, found.keyframe.flatten()).view_as(behind) for part in (gains, tops))
        from_plate = torch.cat([found.shift, top, found.grade, gain * (found.grade > 0)], 1)
        zeros = torch.zeros_like(behind)
        from_other_eye = torch.cat([eye_signs(behind) * behind, zeros, zeros, zeros + REVEALED, zeros + 1], 1)
        revealed = hidden * seen_by_other_eye(hidden, behind) * (found.grade < RECALLED)
        place, rest = (revealed * from_other_eye + (1 - revealed) * from_plate).split([3, 2], 1)
        return _grid(place, tops[:1], masks), interleave(behind, rest)


class Uncover(StageModule):
    """`disparity` without the object."""

    inputs: ClassVar = {"disparity": MAPS, "record": cells(2), "recollection": cells(3)}
    outputs: ClassVar = {"completed": 0.25}

    def forward(self, disparity: Tensor, record: Tensor, recollection: Tensor) -> tuple[Tensor, ...]:
        (observed, grade), (behind, _, _) = planes(record), planes(recollection)
        within = magnify(spoiled(observed, behind, 1 - grade / SEEN), CELL, disparity).squeeze(1)
        return (disparity + within * (magnify(behind, CELL, disparity).squeeze(1) - disparity),)
