"""A followed object's mask in the crop that `Aim` has cut. See `export.format.track`."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from export.format import track as at
from export.format.spec import Port
from export.parts.base import FRAMES, MAPS, MASKS, NUMBER, Part, to_masks, to_weights
from export.parts.masks.front import clearly_before
from export.parts.masks.windows import CROPPED, KEPT, PLANE, FollowerPart, as_crop, cut, resample, whole_frame
from train.models import cues
from train.models.cues import CROP, CUES
from train.models.follower import FollowerNet
from train.models.imaging import dilate, downsample_mask, local_mean, upsample_blocks

_SQUARE = KEPT["whole"]
# Log odds in favour of the object, and more where it was a frame ago: what is once missed is slow to come back.
_GENEROSITY, _LOYALTY = 0.9, 1.2
_TAKEN = 0.5  # belief
_PARTLY_HIDDEN, _SLACK = 0.9, 8  # the share of an object that is seen; and the samples by which the rest may be off
_ALIKE, _DOUBT = 1.0, 1.5  # the log odds of a colour that is the object's; and more, where the depth is too near
_SURE = 0.8  # confidence


class Prompt(FollowerPart):
    """See `cues.prompted`."""

    inputs: ClassVar = {"corners": Port("float32", (2, 2)), "is_box": NUMBER}
    outputs: ClassVar = {"guess": 0.01, "hint": 0.01}

    def forward(self, corners: Tensor, is_box: Tensor) -> tuple[Tensor, ...]:
        return tuple(map_[0, 0] for map_ in cues.prompted(corners[None], is_box > 0))


class FollowerCues(FollowerPart):
    """`width` is the frame's."""

    inputs: ClassVar = {
        **{"crop": CROPPED, "guess": _SQUARE, "hint": _SQUARE},
        **{"track": KEPT["track"], "palette": KEPT["palette"], "width": NUMBER},
    }
    outputs: ClassVar = {"cues": 0.02}

    def forward(
        self, crop: Tensor, guess: Tensor, hint: Tensor, track: Tensor, palette: Tensor, width: Tensor
    ) -> tuple[Tensor, ...]:
        seen, guess, hint = as_crop(crop), guess[None, None], hint[None, None]
        angle, sure = track[at.WINDOW][2:].mean() / width, track[at.SURE].view(1, 1, 1, 1)
        level = cues.object_disparity(seen, guess, track[at.LEVEL])
        return (cues.cues(seen, guess, hint, palette[None], level, angle, sure),)


class Follower(Part):
    """The network. Its `belief` is that a pixel shows the object, and that it shows something in front of it."""

    inputs: ClassVar = {"cues": Port("float32", (1, CUES, CROP, CROP))}
    outputs: ClassVar = {"belief": 0.05}
    architecture = FollowerNet

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        shown, front = self.network(inputs)[0]
        return (cues.belief(torch.stack([shown + _GENEROSITY + _LOYALTY * inputs[0, cues.GUESS].relu(), front])),)


class Draw(FollowerPart):
    """The left eye's mask, of the size of `canvas`."""

    inputs: ClassVar = {"shown": _SQUARE, "track": KEPT["track"], "canvas": PLANE}
    outputs: ClassVar = {"mask": 0}

    def forward(self, shown: Tensor, track: Tensor, canvas: Tensor) -> tuple[Tensor, ...]:
        half = canvas[::2, ::2]
        drawn = resample(shown, track[at.WINDOW], 2 * whole_frame(half), half.shape)
        return (upsample_blocks((drawn > _TAKEN).float()[None, None], 2, canvas)[0, 0].to(torch.uint8),)


class Foresee(FollowerPart):
    """What the right eye shows of an object that is partly hidden from the left, in the window of `right_track`.

    No mask covers the hidden parts, so none can be transferred. They lie where its shape and disparity put them.
    """

    inputs: ClassVar = {
        **{"frames": FRAMES, "disparities": MAPS, "confidences": MAPS},
        **{name: KEPT[name] for name in ("whole", "track", "palette")},
    }
    outputs: ClassVar = {"foreseen": 0, "right_track": 0.05}

    def forward(
        self,
        frames: Tensor,
        disparities: Tensor,
        confidences: Tensor,
        whole: Tensor,
        track: Tensor,
        palette: Tensor,
    ) -> tuple[Tensor, ...]:
        track = torch.cat([track[:1] - track[at.LEVEL], track[1:]])
        seen = as_crop(cut(frames[1], disparities[1], confidences[1], track[at.WINDOW], CROP))
        seen = seen._replace(colours=(seen.colours * track[at.GAIN].exp()[:, None, None]).clamp(max=255))
        expected = downsample_mask((whole > _TAKEN).float()[None, None], _SLACK)
        expected = upsample_blocks(dilate(expected), _SLACK, whole) * (track[at.SEEN] < _PARTLY_HIDDEN)
        in_front = (seen.disparity > clearly_before(track[at.LEVEL])) & (seen.confidence > _SURE)
        alike = (
            local_mean((cues.colour_odds(seen, palette[None])[:, :1] > _ALIKE + _DOUBT * in_front) * seen.inside) > 0.4
        )
        return (expected * alike)[0, 0], track


class Widen(Part):
    """Followed objects' `masks` with 2 px more, for their blurred edges.

    That is left until they are in both eyes, since background in a mask misleads the transfer. The right eye's has
    been widened along its rows by then.
    """

    inputs: ClassVar = {"masks": MASKS}
    outputs: ClassVar = {"widened": 0}

    def forward(self, masks: Tensor) -> tuple[Tensor, ...]:
        masked = downsample_mask(to_weights(masks))
        along_rows = torch.cat([F.max_pool2d(masked[:1], (1, 3), 1, (0, 1)), masked[1:]])
        return to_masks(upsample_blocks(torch.maximum(along_rows, F.max_pool2d(masked, (3, 1), 1, (1, 0))), 2, masks))


PARTS: dict[str, type[Part]] = {
    "prompt": Prompt,
    "follower_cues": FollowerCues,
    "follower": Follower,
    "draw": Draw,
    "foresee": Foresee,
    "widen": Widen,
}
