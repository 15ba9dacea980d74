"""Between full-size frames and maps of their blocks, so that removal can reason at half size and keep every pixel.

Frames keep their colours interleaved, as *rows* of shape (N, H, 3 W), because changing that at full size costs more
in ONNX Runtime than the rest of removal's arithmetic.
"""

import torch
from torch import Tensor
from torch.nn import functional as F


def as_rows(frames: Tensor) -> Tensor:
    return frames.flatten(2).float()


def repeat_rows(rows: Tensor, factor: int, height: int) -> Tensor:
    """Each of (N, h, ...) `rows` so many times, cut to `height`."""
    return rows.index_select(1, torch.arange(height, device=rows.device) // factor)


def widen(planes: Tensor, factor: int, width: int) -> Tensor:
    """(N, C, h, w) `planes` of one or three colours, as h rows of a frame that is `factor` times as wide."""
    count, colours, height, columns = planes.shape
    if colours == 1:
        return F.interpolate(planes, scale_factor=(1, 3 * factor)).squeeze(1).narrow(2, 0, 3 * width)
    x, colour = (torch.arange(size, device=planes.device) for size in (width, colours))
    index = (x[:, None] // factor + colour * columns).flatten()
    return planes.transpose(1, 2).flatten(2).gather(2, index.expand(count, height, -1))


def block_means(rows: Tensor) -> Tensor:
    """(N, 3, H/2, W/2): the colour of each block of 2x2 pixels. At an odd edge, that of the pixels that it has."""
    height, width = rows.shape[1], rows.shape[2] // 3
    filters = torch.eye(3, device=rows.device).repeat(1, 4).view(3, 1, 2, 6)
    sums = F.conv2d(F.pad(rows[:, None], (0, 3, 0, 1)), filters / 4, stride=(2, 6))
    tall, wide = (torch.arange(size, 0, -2, device=rows.device).float().clamp(max=2) for size in (height, width))
    return sums * (4 / (tall[:, None] * wide))


def take_blocks(picture: Tensor, top: Tensor, left: Tensor, height: int, width: int) -> Tensor:
    """(N, height, width, 3): frames whose blocks are those of `picture` nearest to (N, h, w) `top` and `left`."""
    rows, columns, _ = picture.shape
    y, x = (torch.arange(size, device=picture.device) for size in (height, width))
    starts = (top + 0.5).clamp(0, rows - 1).long() * columns + (left + 0.5).clamp(0, columns - 1).long()
    starts = starts.gather(2, (x // 2).expand(*starts.shape[:2], -1)) + x % 2
    index = (repeat_rows(starts, 2, height) + (y % 2 * columns)[:, None]).clamp(max=rows * columns - 1)
    return picture.reshape(-1, 3).index_select(0, index.flatten()).view(-1, height, width, 3)
