"""Simple functions of each vector."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import fft

from rayrdd.ml.attributes import vector_metadata
from rayrdd.ml.entries import Entries, Rows
from rayrdd.ml.feature.vector_stage import VectorStage, filled
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Between, Declared
from rayrdd.ml.param.shared import HasInputCol
from rayrdd_dataframe import types as T


class Normalizer(VectorStage, HasInputCol):
    """Divides each vector by its norm. A vector of zeros stays as it is."""

    p = Declared("Which norm. It may be infinite.", TypeConverters.toFloat, 2.0, Between(1))

    def _mapped(self, entries: Entries) -> pa.Array:
        p, count = self._get(self.p), len(entries.sizes)
        owners, magnitudes = entries.each(np.arange(count)), np.abs(entries.values)
        if p == math.inf:
            np.maximum.at(norms := np.zeros(count), owners, magnitudes)
        else:
            norms = np.bincount(owners, magnitudes**p, count) ** (1 / p)
        return entries.with_values(entries.values / entries.each(np.where(norms == 0, 1, norms)))


class ElementwiseProduct(VectorStage, HasInputCol):
    """Multiplies each feature by a number of its own."""

    scalingVec = Declared("The factors.", TypeConverters.toVector)

    def _metadata(self, source: T.StructField) -> dict[str, Any]:
        return vector_metadata(len(self._get(self.scalingVec)))

    def _mapped(self, entries: Entries) -> pa.Array:
        return entries.scaled(self._get(self.scalingVec).toArray())


class DCT(VectorStage, HasInputCol):
    """The discrete cosine transform of the second type, scaled so that it keeps lengths."""

    inverse = Declared("Whether the transform is undone.", TypeConverters.toBoolean, False)

    def _mapped(self, entries: Entries) -> Rows:
        transform = fft.idct if self._get(self.inverse) else fft.dct
        return transform(filled(entries), norm="ortho")
