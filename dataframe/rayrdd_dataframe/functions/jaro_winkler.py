"""The Jaro-Winkler similarity of whole columns, counted in UTF-16 units as Java does.

Unlike DuckDB's, it counts half transpositions, and always rewards a common start.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe.formats.values import characters

Array = np.ndarray[Any, Any]

_REWARDED_START = 4


def similarities(left: Any, right: Any) -> Any:
    """For two Arrow columns of strings."""
    texts = pa.chunked_array([*left.chunks, *right.chunks]).combine_chunks().fill_null("")
    data = str(characters(texts), "utf-8").encode("utf-16-le")
    sizes = pc.utf8_length(texts).to_numpy()
    if 2 * sizes.sum() < len(data):
        sizes = sizes + pc.count_substring_regex(texts, r"[\x{10000}-\x{10FFFF}]").to_numpy()
    units = np.frombuffer(data + bytes(2 * int(sizes.max(initial=0))), np.uint16)
    starts, sizes = (np.cumsum(sizes) - sizes).reshape(2, -1), sizes.reshape(2, -1)
    is_swapped = sizes[0] > sizes[1]
    starts, sizes = np.where(is_swapped, starts[::-1], starts), np.sort(sizes, axis=0)
    result = (sizes[1] == 0).astype(float)
    # Rows are padded to the longest among them, so those of about one length go together.
    classes = np.where(sizes[0] > 0, np.frexp(sizes[1] // 32)[1], -1)
    for rows in (np.flatnonzero(classes == one) for one in np.unique(classes[classes >= 0])):
        short, long = (_padded(units, starts[at, rows], sizes[at, rows]) for at in (0, 1))
        result[rows] = _similarities(short, long, *sizes[:, rows])
    is_null = pc.or_(left.is_null(), right.is_null())
    return pa.array(result, mask=is_null.to_numpy(zero_copy_only=False))


def _padded(units: Array, starts: Array, sizes: Array) -> Array:
    """A row for each text. What lies beyond its end means nothing."""
    padded: Array = np.lib.stride_tricks.sliding_window_view(units, int(sizes.max()))[starts]
    return padded


def _similarities(short: Array, long: Array, short_sizes: Array, long_sizes: Array) -> Array:
    rows, places = np.arange(len(short)), np.arange(long.shape[1])
    reach = np.maximum(long_sizes // 2 - 1, 0)
    free, matched = places < reach[:, None], np.zeros(short.shape, bool)
    taken = np.zeros(long.shape, bool)
    for at in range(short.shape[1]):
        # The stretch in which a unit can find its match moves on by one.
        entering, leaving = at + reach < long_sizes, at > reach
        free[rows[entering], at + reach[entering]] = True
        free[rows[leaving], at - reach[leaving] - 1] = False
        candidates = (long == short[:, at, None]) & free
        first = candidates.argmax(axis=1)
        matched[:, at] = found = candidates[rows, first] & (at < short_sizes)
        free[rows[found], first[found]], taken[rows[found], first[found]] = False, True
    counts = matched.sum(axis=1)
    misplaced = np.bincount(rows.repeat(counts), short[matched] != long[taken], len(rows))
    in_order = (counts - misplaced / 2) / np.maximum(counts, 1)
    jaro = (counts / short_sizes + counts / long_sizes + in_order) / 3
    start = short[:, :_REWARDED_START]
    common = np.minimum(
        (start == long[:, : start.shape[1]]).cumprod(axis=1).sum(axis=1), short_sizes
    )
    result: Array = jaro + 0.1 * common * (1 - jaro)
    return result
