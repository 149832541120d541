"""Features as the numbers of their bins, which take a byte each unless `maxBins` is large."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from rayrdd.ml.entries import Rows, dense, invalid
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.trees.forest import LEAF, Forest
from rayrdd.ml.trees.thresholds import Thresholds

# Bins are kept sparse where they are many, and few of them are those of zeros.
_LEAST_SPARSE_SIZE = 1 << 22
_MOST_SPARSE_DENSITY = 0.1
_MOST_GRID_CELLS = 1024
_GRID_SIZE = 1 << 22


@dataclass(frozen=True)
class Binning:
    """There is a column of bins for each feature that can be split.

    Bins are numbered from the one that holds zero, so sparse rows stay sparse. Where features are
    left out, or bins are sparse, a last column stands for no feature, and has one bin.
    """

    #: The DataFrame's column, for errors.
    name: str
    #: The feature of each column but the blank one.
    features: Array
    #: How many bins each column has.
    widths: Array
    is_category: Array
    #: The upper ends of one column's bins after another's. Each column's last is infinite.
    edges: Array
    is_sparse: bool

    @classmethod
    def of(cls, name: str, thresholds: Thresholds, arities: Array, rows: int) -> Self:
        widths = np.where(arities > 0, arities, thresholds.counts + 1)
        features = np.flatnonzero(widths > 1)
        is_sparse = bool(
            rows * len(features) > _LEAST_SPARSE_SIZE
            and thresholds.densities[features].mean() < _MOST_SPARSE_DENSITY
        )
        blank = 0, int(is_sparse or len(features) < len(widths))
        widths = np.pad(widths[features], blank, constant_values=1)
        is_category, ends = np.pad(arities[features] > 0, blank), widths.cumsum()
        edges = np.arange(ends[-1]) - np.repeat(ends - widths, widths) + 0.5
        edges[ends - 1] = np.inf
        of_numbers = thresholds.values[np.repeat(arities == 0, thresholds.counts)]
        edges[np.repeat(~is_category, widths) & np.isfinite(edges)] = of_numbers
        return cls(name, features, widths, is_category, edges, is_sparse)

    @cached_property
    def kind(self) -> np.dtype[Any]:
        return np.min_scalar_type(-1 - int(self.widths.max()))

    @cached_property
    def zeros(self) -> Array:
        """How many bins each column has below that of zero."""
        return np.add.reduceat(self.edges < 0, self._starts, dtype=np.intp)

    @cached_property
    def category_width(self) -> int:
        """Room for the values of any category, and for one that is unknown."""
        return int(self.widths.max(initial=0, where=self.is_category)) + 1

    def bins(self, rows: Rows) -> Rows:
        if len(self.features) < rows.shape[1]:
            rows = rows[:, self.features]
        self._check_categories(rows)
        shape = rows.shape[0], len(self.widths)
        if sparse.issparse(rows):
            found = self._searched(rows.data, rows.indices)
            bins = sparse.csr_array((found, rows.indices, rows.indptr), shape)
        else:
            bins = np.zeros(shape, self.kind)
            bins[:, : len(self.features)] = self._looked_up(rows)
        return sparse.csr_array(bins) if self.is_sparse else dense(bins)

    def in_values(self, forest: Forest) -> Forest:
        """Trees that were grown on bins, as trees of the features themselves."""
        inner = np.flatnonzero(forest.children != LEAF)
        features, thresholds = np.zeros_like(forest.features), np.zeros(len(forest.features))
        features[inner] = self.features[columns := forest.features[inner]]
        edges = (self._starts + self.zeros)[columns] + forest.thresholds[inner]
        thresholds[inner] = np.where(self.is_category[columns], 0, self.edges[edges])
        return replace(forest, features=features, thresholds=thresholds)

    @cached_property
    def _starts(self) -> Array:
        return np.asarray(self.widths.cumsum() - self.widths)

    def _check_categories(self, rows: Rows) -> None:
        if not len(columns := np.flatnonzero(self.is_category)):
            return
        stored = sparse.coo_array(rows[:, columns])
        values, columns = stored.data, columns[stored.col]
        is_wrong = (values < 0) | (values >= self.widths[columns]) | (values != values.round())
        if is_wrong.any():
            value, column = values[is_wrong][0], columns[is_wrong][0]
            raise invalid(
                self.name,
                f"holds {value} as feature {self.features[column]}, which its metadata says is a "
                f"category from 0 to {self.widths[column] - 1}",
            )

    def _searched(self, values: Array, columns: Array) -> Array:
        """A binary search for every value at once, each among its own column's edges."""
        starts = self._starts[columns]
        places, lasts = starts.copy(), starts + self.widths[columns] - 1
        for power in reversed(range(int(self.widths.max() - 1).bit_length())):
            probes = np.minimum(places + ((1 << power) - 1), lasts)
            places += (self.edges.take(probes) < values) * (1 << power)
        return np.asarray(places - starts - self.zeros[columns], self.kind)

    def _looked_up(self, rows: Array) -> Array:
        """Most values fall in a cell of a fine grid that has no edge in it, and need no search."""
        columns = np.arange(rows.shape[1])
        bins: Array = self._grid.take(self._cells(rows, columns))
        unsure = np.flatnonzero(bins == np.iinfo(self.kind).min)
        at = np.divmod(unsure, max(len(columns), 1))
        bins[at] = self._searched(rows[at], at[1])
        return bins

    @cached_property
    def _grid_width(self) -> int:
        return min(_MOST_GRID_CELLS, max(4, _GRID_SIZE // len(self.widths)))

    @cached_property
    def _grid(self) -> Array:
        columns = np.repeat(np.arange(len(self.widths)), self.widths - 1)
        cells = self._cells(self.edges[np.isfinite(self.edges)], columns)
        held = np.bincount(cells, minlength=len(self.widths) * self._grid_width)
        bins = held.reshape(-1, self._grid_width).cumsum(axis=1) - self.zeros[:, None]
        return np.where(held, np.iinfo(self.kind).min, bins.ravel()).astype(self.kind)

    def _cells(self, values: Array, columns: Array) -> Array:
        """However this rounds, a greater value is never in an earlier cell."""
        starts, limits = self._starts[columns], np.finfo(float)
        low, high = self.edges[starts], self.edges[starts + self.widths[columns] - 2]
        with np.errstate(over="ignore"):
            scale = (self._grid_width - 3) / np.where(high > low, high - low, 1)
            places = values - low
            places *= scale.clip(limits.tiny, limits.max)
        cells: Array = places.clip(-1, self._grid_width - 2, places).astype(np.intp)
        cells += columns * self._grid_width + 1
        return cells
