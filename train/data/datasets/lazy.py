"""Sequences that read their items on demand, and keep as many as fit in memory."""

import operator
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, SupportsIndex, TypeVar, overload

from train.data.scenes import Pair

Source = TypeVar("Source", bound=Hashable)
Item = TypeVar("Item")

_CAPACITY = 1_500_000_000


class Cache:
    """Keeps the first `capacity` bytes that it reads: as draws are random, replacing them would gain nothing."""

    def __init__(self, capacity: int = _CAPACITY) -> None:
        self._capacity, self._size = capacity, 0
        self._items: dict[Hashable, Any] = {}

    def __reduce__(self) -> tuple[type["Cache"], tuple[int]]:
        """A spawned worker starts with an empty one."""
        return Cache, (self._capacity,)

    def get(self, source: Source, read: Callable[[Source], Item]) -> Item:
        item: Any = self._items.get(source)
        if item is None:
            item = read(source)
            size = item.frames.nbytes + item.disparity.nbytes if isinstance(item, Pair) else item.nbytes
            if self._size + size <= self._capacity:
                self._items[source], self._size = item, self._size + size
        return item


class Lazy(Sequence[Item], Generic[Source, Item]):
    def __init__(self, sources: Sequence[Source], read: Callable[[Source], Item], cache: Cache) -> None:
        self._sources, self._read, self._cache = sources, read, cache

    def __len__(self) -> int:
        return len(self._sources)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Item | Sequence[Item]:
        if isinstance(index, slice):
            return Lazy(self._sources[index], self._read, self._cache)
        return self._cache.get(self._sources[operator.index(index)], self._read)
