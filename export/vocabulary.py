"""The units and the codes in which the stages and the engine speak to each other. Needs no PyTorch."""

from enum import IntEnum

MASK_CELL = 16  # pixels to a side of the cells that the `locate` stage reports
RECORD_CELL = 4  # the same for a frame's record in the plate
SEEN = 3  # the grade, in a record, of what no mask hides
LEVEL_PX = 4  # pixels of disparity between the `levels` of a cost volume
LEVELS_MULTIPLE = 4  # the number of levels is a multiple of this
COMPOSITE_PX = 2  # how far beyond the masks the `composite` stage takes painted pixels


class Origin(IntEnum):
    """Where a pixel of a result came from."""

    CAMERA = 0
    EARLIER_FRAME = 1
    OTHER_EYE = 2
    INVENTED = 3


UNPAINTED = Origin.INVENTED + 1  # what the `reveal` stage calls the part of a hole that has yet to be invented
