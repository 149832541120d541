"""Counting the words of a vocabulary that is learned from the documents."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.attributes import Attribute, vector_metadata
from rayrdd.ml.base import Estimator, Fitted
from rayrdd.ml.entries import Rows, invalid
from rayrdd.ml.feature.terms import Terms, words
from rayrdd.ml.param.converters import TypeConverters
from rayrdd.ml.param.declaring import NOT_NEGATIVE, POSITIVE, Declared
from rayrdd.ml.param.shared import HasInputCol, HasOutputCol
from rayrdd.ml.util import Storable
from rayrdd.sql import functions as F
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

_TALLY = "word string, uses double, documents long"


class _VocabularyParams(HasInputCol, HasOutputCol):
    vocabSize = Declared("The most words that are kept.", TypeConverters.toInt, 1 << 18, POSITIVE)
    minDF = Declared(
        "The fewest documents that a kept word is in; below 1, as a share of them all.",
        TypeConverters.toFloat,
        1.0,
        NOT_NEGATIVE,
    )
    maxDF = Declared(
        "The most documents that a kept word is in; below 1, as a share of them all.",
        TypeConverters.toFloat,
        float(2**63),
        NOT_NEGATIVE,
    )
    minTF = Declared(
        "A lower count in a document is left out; below 1, as a share of the document's words.",
        TypeConverters.toFloat,
        1.0,
        NOT_NEGATIVE,
    )
    binary = Declared("Whether every count above 0 is 1.", TypeConverters.toBoolean, False)


class CountVectorizerModel(Fitted, _VocabularyParams):
    """Counts an array's words into a sparse vector, each at its place in `vocabulary`."""

    vocabulary: list[str]

    @classmethod
    def from_vocabulary(
        cls,
        vocabulary: Sequence[str],
        inputCol: str,
        outputCol: str | None = None,
        minTF: float | None = None,
        binary: bool | None = None,
    ) -> Self:
        """A model of these words, which needs no fitting."""
        if not (known := TypeConverters.toListString(vocabulary)):
            raise ValueError("A vocabulary needs at least one word.")
        return cls(known).setParams(
            inputCol=inputCol, outputCol=outputCol, minTF=minTF, binary=binary, vocabSize=len(known)
        )

    def _details(self) -> dict[str, int]:
        return {"vocabularySize": len(self.vocabulary)}

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, metadata = (
            self._get(self.inputCol),
            vector_metadata([Attribute()] * len(self.vocabulary)),
        )
        output = T.StructField(self._get(self.outputCol), columns.VECTOR, metadata=metadata)
        known = pa.array(self.vocabulary, pa.string())
        count = partial(_counts, name, known, self._get(self.minTF), self._get(self.binary))
        return columns.compute(dataset, [output], count, words(dataset, name))


class CountVectorizer(Estimator[CountVectorizerModel], _VocabularyParams, Storable):
    """Learns the most frequent words. Those that are equally frequent are in alphabetical order.

    >>> CountVectorizer(inputCol="words", outputCol="counts", minDF=2).fit(notes).vocabulary
    """

    def _fit(self, dataset: DataFrame) -> CountVectorizerModel:
        name, limits = self._get(self.inputCol), [self._get(self.minDF), self._get(self.maxDF)]
        documents = dataset.select(words(dataset, name))
        count = documents.count() if min(limits) < 1 else 0
        least, most = (one * count if one < 1 else one for one in limits)
        if most < least:
            raise IllegalArgumentException(
                f"maxDF comes to {most} documents, which is less than minDF's {least}."
            )
        ranked = (
            documents.mapInArrow(partial(_tallies, name), _TALLY)
            .groupBy("word")
            .agg(F.sum("uses").alias("uses"), F.sum("documents").alias("documents"))
            .where(F.col("documents").between(least, most))
            .orderBy(F.desc("uses"), "word")
        )
        kept = ranked.limit(self._get(self.vocabSize)).select("word").toArrow()
        return self._fitted(CountVectorizerModel(kept[0].to_pylist()))


def _tallies(name: str, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        terms = Terms.of(batch[0], name)
        if terms.values.null_count:
            raise invalid(name, "holds a null among its words", "array_compact drops those.")
        coded = terms.values.dictionary_encode()
        counts = Terms(coded.indices, terms.offsets).counted(size := len(coded.dictionary))
        tally = coded.dictionary, counts.sum(axis=0), np.bincount(counts.indices, minlength=size)
        yield pa.record_batch(list(tally), ["word", "uses", "documents"])


def _counts(name: str, known: pa.Array, least: float, binary: bool, column: pa.Array) -> list[Rows]:
    terms = Terms.of(column, name)
    places = pc.index_in(terms.values, known)
    counts = Terms(places, terms.offsets).where(places.is_valid()).counted(len(known))
    needed = np.repeat(terms.lengths * least, np.diff(counts.indptr)) if least < 1 else least
    counts.data[counts.data < needed] = 0
    counts.eliminate_zeros()
    return [counts.sign() if binary else counts]
