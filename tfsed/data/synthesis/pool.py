"""A cache that amortizes the cost of augmenting audio."""

from collections.abc import Callable
from typing import Generic

import numpy as np

from tfsed.data.synthesis.signals import Item, choose_random


class ReusePool(Generic[Item]):
    """Recent results of a slow factory, replaced in rotation.

    Args:
        rng: Chooses among the items.
        create_item: The factory.
        reuse_count: The number of draws for each new item, once the pool is full.
        size: The number of items to keep.
    """

    def __init__(
        self, rng: np.random.Generator, create_item: Callable[[], Item], *, reuse_count: int, size: int
    ) -> None:
        self._rng = rng
        self._create_item = create_item
        self._reuse_count = reuse_count
        self._size = size
        self._items: list[Item] = []
        self._draw_count = 0

    def draw_item(self) -> Item:
        """Return a new item while the pool is filling, and then a random one. Do not modify it."""
        self._draw_count += 1
        if len(self._items) < self._size:
            self._items.append(self._create_item())
            return self._items[-1]
        if self._draw_count % self._reuse_count == 0:
            self._items[self._draw_count // self._reuse_count % self._size] = self._create_item()
        return choose_random(self._rng, self._items)
