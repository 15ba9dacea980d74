"""Both views of a crop without the object: first with real pixels, then with invented ones."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from export.bundle import Port
from export.stages.base import FRAMES, MASKS, StageModule, cells, interleave, planes, to_bytes, to_views, to_weights
from export.vocabulary import UNPAINTED, Origin
from train.models.fill import FillNet, WideFillNet
from train.models.imaging import magnify, shrink_mask
from train.models.invention import invent
from train.models.recall import CELL, INVENTED, RECALLED, REVEALED, SEEN
from train.models.reveal import eye_gain, has_moved, hole_of, paste


class Reveal(StageModule):
    """Also gives the record of what is then shown, and each cell's `Origin`, which may be `UNPAINTED`."""

    inputs: ClassVar = {
        **{"frames": FRAMES, "masks": MASKS, "record": cells(2)},
        **{"found": FRAMES, "recollection": cells(3), "shaky": Port("float32", (1,))},
    }
    outputs: ClassVar = {"revealed": 1, "new_record": 0.25, "origins": 0}

    def forward(
        self, frames: Tensor, masks: Tensor, record: Tensor, found: Tensor, recollection: Tensor, shaky: Tensor
    ) -> tuple[Tensor, ...]:
        (_, seen), (behind, grade, gain) = planes(record), planes(recollection)
        hole, hidden, real = hole_of(to_weights(masks)), 1 - seen / SEEN, (grade >= RECALLED).float()
        colours, remembered = (to_views(views[:, ::CELL, ::CELL]) for views in (frames, found))
        tint = 1 + (grade == REVEALED).float() * (eye_gain(colours, hidden, behind) - 1)
        revealed = paste(frames, found, hole, gain * tint)
        # What moves will soon be elsewhere, and a shaky motion misplaces copies: both are no better than a guess.
        moved = has_moved(colours, gain * remembered, real * (1 - hidden))
        doubted = hidden * (1 - real * (1 - shaky)) + (1 - hidden) * moved
        new_grade = (seen + hidden * RECALLED) * (1 - doubted) + INVENTED * doubted
        grades = (0, UNPAINTED), (INVENTED, Origin.INVENTED), (REVEALED, Origin.OTHER_EYE)
        origins = sum(
            ((grade == which) * float(origin) for which, origin in grades), real * float(Origin.EARLIER_FRAME)
        )
        return (
            to_bytes(revealed),
            interleave(behind, new_grade),
            (origins * shrink_mask(hole)).squeeze(1).to(torch.uint8),
        )


class Invent(StageModule):
    inputs: ClassVar = {"frames": FRAMES, "masks": MASKS, "recollection": cells(3)}
    outputs: ClassVar = {"filled": 2}
    architecture: ClassVar[type[nn.Module]] = FillNet

    def forward(self, frames: Tensor, masks: Tensor, recollection: Tensor) -> tuple[Tensor, ...]:
        behind, grade, _ = planes(recollection)
        hole = hole_of(to_weights(masks))
        fresh, kept = (hole * magnify((grade == which).float(), 2, hole) for which in (0, INVENTED))
        return (to_bytes(invent(self.network, frames, fresh, kept, behind)),)


class InventBest(Invent):
    architecture = WideFillNet
