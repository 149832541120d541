"""One partition's ratings, laid out once so that every iteration is a few dense products.

The "members" are the partition's users or items, and the "partners" are those of the other kind.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rayrdd.ml.linalg.values import Array
from rayrdd.ml.recommendation.parts import Arrays, dealt, gathered, part_of

#: About how many numbers a tile's products read, so that they stay in a core's cache.
TILE_NUMBERS = 1 << 18
#: The place of a partner whose factors are zeros.
PADDING = -1
# A width keeps this many leading bits, which bounds both the padding and the number of widths.
_WIDTH_BITS = 4


class Members(NamedTuple):
    #: Ascending.
    ids: Array
    #: For each of the partners' partitions, the positions of the members that it needs.
    routes: dict[int, Array]


class Tile(NamedTuple):
    """Some members with about as many ratings as each other, in a padded row each."""

    positions: Array
    #: Places among the factors that arrive, which are in order of partition and then of id.
    partners: Array
    ratings: Array


def laid_out(parts: int, rank: int, pieces: Iterable[Arrays]) -> Iterator[Members | Tile]:
    """The members and then their tiles, from columns of members, partners and ratings."""
    if not (columns := gathered(pieces)):
        yield Members(np.zeros(0, np.int32), {})
        return
    ids, positions = _numbered(columns[0], parts)
    partner_ids, partners = _numbered(columns[1], parts)
    needs = pa.array(part_of(partner_ids, parts)[partners] << 32 | positions).unique()
    needs = np.sort(needs.to_numpy())
    routes = dealt(needs >> 32, needs.astype(np.int32))
    yield Members(ids, {part: route for part, (route,) in routes})
    yield from _tiles(rank, positions, partners, columns[2])


def _numbered(ids: Array, parts: int) -> tuple[Array, Array]:
    """The distinct ids in order of partition and then of id, and where among them each id is."""
    encoded = pa.array(ids).dictionary_encode()
    distinct = encoded.dictionary.to_numpy()
    order = np.lexsort((distinct, part_of(distinct, parts)))
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return distinct[order], places[encoded.indices.to_numpy()]


def _tiles(rank: int, positions: Array, partners: Array, ratings: Array) -> Iterator[Tile]:
    # Several times quicker than a stable argsort.
    order = np.sort(positions.astype(np.int64) << 32 | np.arange(len(positions))).astype(np.uint32)
    counts = np.bincount(positions)
    starts = np.cumsum(counts) - counts
    steps = 1 << np.maximum(0, np.frexp(counts)[1] - _WIDTH_BITS)
    for width, (alike,) in dealt(-(-counts // steps) * steps, np.arange(len(counts))):
        height, slots = max(1, TILE_NUMBERS // (max(width, rank) * rank)), np.arange(width)
        for some in np.split(alike, range(height, len(alike), height)):
            taken = order.take(starts[some, None] + slots, mode="clip")
            tile = Tile(some, partners[taken], ratings[taken])
            is_padding = slots >= counts[some, None]
            tile.partners[is_padding], tile.ratings[is_padding] = PADDING, 0
            yield tile
