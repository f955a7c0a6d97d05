"""The one way to cut work on a large array into blocks, so that the array is not copied whole."""

from scvstats._arrays import Ints

IN_CACHE = 100_000
"""Cells of about a megabyte, for a block that is read several times."""

SCRATCH = 1_000_000
"""Cells of 8 MB, for a block that a matrix product reads once."""


def blocks(count: int, cells_each: int, cells: int = SCRATCH, least: int = 1) -> list[slice]:
    """Slices of ``count`` items, each with about so many ``cells``, or else ``least`` items."""
    size = max(cells // max(cells_each, 1), least)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def in_blocks(items: Ints, cells_each: int, cells: int = SCRATCH) -> list[Ints]:
    """The ``items`` in each of their ``blocks``."""
    return [items[part] for part in blocks(len(items), cells_each, cells)]
