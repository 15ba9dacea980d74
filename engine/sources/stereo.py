"""A stream of stereo frames, from one packed source or from one for each eye."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from calibration import Rig
from engine.errors import InputError
from engine.sources.bags import BagCameras, is_bag
from engine.sources.bit_depth import in_8_bits
from engine.sources.files import open_media
from engine.sources.frames import SourceFrame
from engine.sources.guess import guess_layout
from engine.sources.layout import Image, Layout
from engine.sources.masks import Masks
from engine.sources.media import BEGINNING, Media, Picture, VideoTags, check_size
from engine.sources.pairing import pair_files
from engine.sources.stretch import Excerpt, Stretch


@dataclass(frozen=True)
class StereoSource:
    frames: Iterator[SourceFrame]
    size: tuple[int, int]  # width and height of the first frame's eyes
    layout: Layout
    tags: VideoTags
    length: int | None = None  # for showing progress
    still: bool = False  # a single picture
    live: bool = False
    ordered: bool = False  # the file or the user has said which eye is the left
    close: Callable[[], None] = lambda: None
    lost: Callable[[], int] = lambda: 0  # how many frames have so far been lost to damage, in the worse eye
    apart: bool = False  # each eye comes from a source of its own
    excerpt: Excerpt | None = None  # the part of the recording that is read, unless all is
    names: Callable[[], list[str]] | None = None  # of all the recording's frames, where they have any
    first_name: str | None = None  # of the first that is read
    rig: Callable[[], Rig | None] = lambda: None  # finds the calibration that a bag holds


def open_files(
    paths: Path | str | Sequence[Path | str],
    layout: Layout | None = None,
    swap: bool = False,
    masks: Masks | None = None,
    stretch: Stretch | None = None,
    topics: Sequence[str] = (),
    raw: bool = False,
) -> StereoSource:
    """Opens one packed clip, folder or still, or a left and a right one, or a ROS bag.

    `layout` overrides the packing that metadata or content gives, and `swap` reverses the order of the eyes. `topics`
    are a bag's left and right images, or its packed ones. Of those that it finds itself, it prefers rectified ones,
    unless the caller has a rig for the `raw` ones.
    """
    files = [Path(path) for path in ([paths] if isinstance(paths, Path | str) else paths)]
    bag = _open_bag(files, topics, raw)
    media, *right = in_8_bits(bag.eyes if bag else list(map(open_media, files)))
    excerpt = stretch.in_recording(media) if stretch else None
    if masks:
        masks.pair_with(media, excerpt)
    layout = (layout or Layout()) if right else _packing(media, layout)
    layout = replace(layout, right_first=layout.right_first != swap)
    start = excerpt.start if excerpt else BEGINNING
    pictures = pair_files(media, right[0], start) if right else media.read(start)
    frames, first = stereo_frames(excerpt.cut(pictures) if excerpt else pictures, layout, masks)
    tags = replace(media.tags, stereo=media.layout is not None)
    if excerpt:
        tags = replace(tags, start=first.timestamp, excerpt=True)
    still = len(media.stills) == 1
    return StereoSource(
        frames,
        first.size,
        layout,
        tags if all(eye.tags.deep for eye in right) else replace(tags, deep=None),
        excerpt.length(media) if excerpt else media.length,
        still=still,
        ordered=swap or (tags.stereo and not right),
        lost=lambda: max(eye.lost() for eye in (media, *right)),
        apart=bool(right),
        excerpt=excerpt,
        names=None if still else media.names,
        first_name=None if still else first.name,
        rig=partial(bag.rig, first) if bag else lambda: None,
    )


def stereo_frames(
    pictures: Iterator[Picture], layout: Layout, masks: Masks | None
) -> tuple[Iterator[SourceFrame], SourceFrame]:
    """The frames, and the first of them. That is read here, so that bad input is refused before any other work."""

    def deep_eyes(picture: Picture) -> tuple[Image, Image]:
        return layout.eyes([convert() for convert in picture.deep])

    def unpack() -> Iterator[SourceFrame]:
        for picture in pictures:
            left, right = layout.eyes(picture.views)
            (height, width), (right_height, right_width) = left.shape[:2], right.shape[:2]
            if left.shape != right.shape:
                raise InputError(
                    f"the eyes differ in size in frame {picture.index + 1}: "
                    f"the left is {width}x{height} and the right {right_width}x{right_height}"
                )
            check_size(f"frame {picture.index + 1}", width, height, eyes=1)
            mask, right_mask = masks.at(picture.index, (height, width), layout, picture.time) if masks else (None, None)
            headers = picture.headers[:: -1 if layout.right_first else 1]
            deep = partial(deep_eyes, picture) if picture.deep else None
            yield SourceFrame(
                left, right, mask, right_mask, timestamp=picture.time, name=picture.name, headers=headers, deep=deep
            )
        if masks:
            masks.finish()

    frames = unpack()
    if (first := next(frames, None)) is None:
        raise InputError("there is no frame that both eyes have in that stretch")
    return chain([first], frames), first


def _open_bag(paths: Sequence[Path], topics: Sequence[str], raw: bool) -> BagCameras | None:
    if not any(map(is_bag, paths)):
        if topics:
            raise InputError(f"{paths[0]} is not a ROS bag, so it has no topics")
        return None
    if len(paths) > 1:
        raise InputError("a bag holds both eyes: give one alone, and name its cameras with --topics")
    return BagCameras(paths[0], topics, raw)


def _packing(media: Media, chosen: Layout | None) -> Layout:
    if chosen:
        return replace(chosen, right_first=bool(media.layout and media.layout.right_first))
    layout = media.layout or guess_layout(media)
    squeezed = media.tags.pixel_aspect == (0.5 if layout.stacked else 2)
    return replace(layout, half=layout.half or squeezed)
