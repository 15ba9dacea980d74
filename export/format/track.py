"""What the follower keeps of one object, which the engine and the parts share. Zeros are no object."""

TRACK_LENGTH = 18
WINDOW = slice(0, 4)  # px: the x and y of its middle, its width and its height
BOX = slice(4, 8)  # px: left, top, right and bottom of the whole object
MOTION = slice(8, 11)  # in a frame: px across and down, and the logarithm of its growth
LEVEL = slice(11, 12)  # its disparity
GAIN = slice(12, 15)  # the logarithms of what undoes changes of exposure
SURE = slice(15, 16)  # 1 if a segmenter has outlined it
LIFE = slice(16, 17)  # 1 while it is seen, and falls while it is not; it is lost at 0
SEEN = slice(17, 18)  # the share of its part in the frame that is not hidden; 0 if it was not found

SHAPES = {
    "track": (TRACK_LENGTH,),
    "whole": (128, 128),  # from 0 to 1, in the window: the object, with what is hidden of it as it was last seen
    "template": (4, 32, 32),  # its colours and disparity there
    "palette": (2, 4096),  # how common each colour is on it, and around it
    "thumbnail": (3, 12, 16),  # of the whole frame, by which a change of exposure is found
}
