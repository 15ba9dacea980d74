"""Telling the user how a run went: what filled the holes, and where an object may be in the output."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from engine import Origin, StereoResult

log = logging.getLogger("stereofill")

_NAMED_RANGES = 8
_MUCH = 0.2  # of the holes


class Ranges:
    """Frames' numbers, which are added in rising order. Only the first few ranges are kept."""

    def __init__(self) -> None:
        self.count = 0
        self._ranges: list[list[int]] = []

    def add(self, number: int) -> None:
        self.count += 1
        if self._ranges and self._ranges[-1][1] == number - 1:
            self._ranges[-1][1] = number
        elif len(self._ranges) < _NAMED_RANGES:
            self._ranges.append([number, number])

    def __str__(self) -> str:
        named = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in self._ranges)
        rest = self.count - sum(last - first + 1 for first, last in self._ranges)
        return f"frame{'s' * (self.count > 1)} {named}" + (f" and {rest} more" if rest else "")


class Report:
    """If the run `searches`, by masks or by distance, every frame should have something removed.

    `picks` says what the user calls each object that they have asked for, by its number, and `names` are to be found.
    """

    def __init__(self, searches: bool, picks: Mapping[int, str], names: Sequence[str]) -> None:
        self._searches, self._searched, self._picks, self._names = searches, 0, picks, names
        self._states: dict[int, str] = {}  # the latest of each object that the user has picked
        self._named: dict[int, str] = {}
        self._areas: Counter[Origin] = Counter()
        self._empty, self._unfollowed = Ranges(), Ranges()
        self._untracked: defaultdict[int, Ranges] = defaultdict(Ranges)

    def _label(self, key: int) -> str:
        return f"The object of {self._picks[key]}" if key in self._picks else "The tracked object"

    def update(self, result: StereoResult) -> None:
        number, areas = result.index + 1, result.origin_areas()
        self._areas.update(areas)
        self._named |= {key: thing.name for key, thing in result.objects.items() if thing.name}
        picked = {key: thing.state for key, thing in result.objects.items() if not thing.name}
        for key, state in picked.items():
            if state == "lost" != self._states.get(key):
                log.warning("%s was lost at frame %d, and is not removed from here on", self._label(key), number)
            if state != "tracking":
                self._untracked[key].add(number)
        self._states |= picked
        if not result.camera_followed:
            self._unfollowed.add(number)
        if self._searches or picked:
            self._searched += 1
            if not any(areas.values()):
                self._empty.add(number)

    def tell(self, suggest_offline: bool) -> None:
        for key, frames in self._untracked.items():
            log.warning("%s was hidden or lost in %s", self._label(key), frames)
        for key in sorted(self._picks.keys() - self._states.keys()):
            if "@" in self._picks[key]:  # any other was met, and then let go or renumbered in a still's window
                log.warning("The run ended before the moment of %s", self._picks[key])
        if self._named:
            counts = Counter(self._named.values()).most_common()
            print("Found by name: " + ", ".join(f"{name} ({count})" for name, count in counts))
        if unfound := sorted({*map(str.lower, self._names)} - {*map(str.lower, self._named.values())}):
            log.warning("The detector found no %s; if there is one, pick it with --box", " and no ".join(unfound))
        if self._empty.count:
            log.warning("Nothing was removed from %d of %d frames: %s", self._empty.count, self._searched, self._empty)
        if not (total := self._areas.total()):
            return
        if self._unfollowed.count:
            log.warning("There is a cut, or the camera could not be followed, at %s", self._unfollowed)
        share = {origin: area / total for origin, area in self._areas.items()}
        print(
            f"Filled {share[Origin.EARLIER_FRAME]:.0%} of the holes from other frames and "
            f"{share[Origin.OTHER_EYE]:.0%} from the other eye, and synthesised {share[Origin.INVENTED]:.0%}"
        )
        if suggest_offline and share[Origin.INVENTED] > _MUCH:
            log.warning("Much was synthesised; --offline would also fill from later frames")
