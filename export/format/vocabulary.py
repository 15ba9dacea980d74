"""The units and the codes in which the parts and the engine speak to each other. Needs no PyTorch."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

OPSET = 18  # TensorRT 10.3 parses it, and TensorRT's GridSample is reported to be wrong at 20
IR_VERSION = 10  # of the graphs that are traced; ONNX Runtime 1.19 reads no later one
CELL = 4  # pixels to a side of the cells in which removal reasons
LEVEL_PX = 4  # pixels of disparity between the `levels` of a cost volume
LEVELS_MULTIPLE = 4  # the number of levels is a multiple of this
COMPOSITE_PX = 2  # how far beyond the masks the `composite` part takes painted pixels
NEAREST_SHARE = 0.5  # of the frame's width: the greatest disparity that is matched by default
SOURCE_REACH = 1.25  # how far around a hole its texture is sought, in widths of that hole
PROBE_COUNT = 128  # points of a mask that are sought in the other eye; see `export.parts.masks.probes`
TRACKED_SHAPE = 240, 320  # of the thumbnail on which the camera is followed, whatever the frame's shape
LANDMARKS_SHAPE = 24, 32  # the blocks of that thumbnail, each of which gives one landmark
LEDGER_WIDTH = 20  # numbers for each keyframe; see `export.parts.update.ledger`
LEDGER_EXPOSURE, LEDGER_AGE, LEDGER_WORTH = 16, 17, 19  # the columns that the host reads
SHADOW_PLANES = 8  # that are kept for each keyframe; see `export.parts.shadows.thumbnails`


def fresh_entry() -> NDArray[np.float32]:
    """The ledger's row for the present frame: no motion, the same exposure, age 1, a perfect fit and no worth yet."""
    return np.array([*np.eye(4).flat, 0, 1, 1, 0], np.float32)


class Origin(IntEnum):
    """Where a pixel of a result came from."""

    CAMERA = 0
    EARLIER_FRAME = 1
    OTHER_EYE = 2
    INVENTED = 3


MISSING = Origin.INVENTED + 1  # the provenance of a hole's cell that no keyframe shows, and that is yet to be inpainted
