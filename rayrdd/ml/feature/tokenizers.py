"""From texts to words, and from words to runs of them."""

from abc import abstractmethod

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd.ml import columns
from rayrdd.ml.base import Transformer
from rayrdd.ml.feature.terms import WORDS, Terms, words
from rayrdd.ml.param.converters import TypeConverters
from rayrdd.ml.param.declaring import NOT_NEGATIVE, POSITIVE, Declared
from rayrdd.ml.param.shared import HasInputCol, HasOutputCol
from rayrdd.ml.util import Storable
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T


class _WordMaker(Transformer, HasInputCol, HasOutputCol, Storable):
    @abstractmethod
    def _pieces(self, dataset: DataFrame) -> Column:
        """The arrays that the kernel can make."""

    @abstractmethod
    def _finished(self, pieces: Terms) -> Terms: ...

    def _transform(self, dataset: DataFrame) -> DataFrame:
        output = T.StructField(self._get(self.outputCol), WORDS)
        return columns.compute(dataset, [output], self._finish_batch, self._pieces(dataset))

    def _finish_batch(self, pieces: pa.Array) -> list[pa.Array]:
        return [self._finished(Terms.of(pieces, self._get(self.inputCol))).column()]

    def _texts(self, dataset: DataFrame) -> Column:
        name = self._get(self.inputCol)
        return columns.typed(dataset, name, "strings", lambda kind: isinstance(kind, T.StringType))


class Tokenizer(_WordMaker):
    """Puts a text in lower case, and cuts it at each white space character.

    Two spaces in a row have an empty word between them. `RegexTokenizer` leaves those out.
    """

    def _pieces(self, dataset: DataFrame) -> Column:
        return F.split(F.lower(self._texts(dataset)), r"\s")

    def _finished(self, pieces: Terms) -> Terms:
        return _without_empty_ends(pieces)


class RegexTokenizer(_WordMaker):
    """Finds a text's words with one of Java's regular expressions.

    >>> RegexTokenizer(inputCol="note", outputCol="words", pattern="[a-z]+", gaps=False)
    """

    pattern = Declared("The regular expression.", TypeConverters.toString, r"\s+")
    gaps = Declared(
        "Whether the pattern matches what lies between words, and not the words.",
        TypeConverters.toBoolean,
        True,
    )
    minTokenLength = Declared("Shorter words are left out.", TypeConverters.toInt, 1, NOT_NEGATIVE)
    toLowercase = Declared(
        "Whether the text is first put in lower case.", TypeConverters.toBoolean, True
    )

    def _pieces(self, dataset: DataFrame) -> Column:
        texts, pattern = self._texts(dataset), F.lit(self._get(self.pattern))
        texts = F.lower(texts) if self._get(self.toLowercase) else texts
        if self._get(self.gaps):
            return F.split(texts, pattern)
        return F.regexp_extract_all(texts, pattern, 0)

    def _finished(self, pieces: Terms) -> Terms:
        if not (least := self._get(self.minTokenLength)):
            return _without_empty_ends(pieces) if self._get(self.gaps) else pieces
        # Java counts a character beyond the basic plane, such as an emoji, as two.
        lengths = pc.utf8_length(pieces.values)
        if least > 1:
            wide = pc.count_substring_regex(pieces.values, r"[\x{10000}-\x{10ffff}]")
            lengths = pc.add(lengths, wide)
        return pieces.where(pc.greater_equal(lengths, least))


class NGram(_WordMaker):
    """Each run of `n` words in an array, joined by spaces."""

    n = Declared("How many words a run has.", TypeConverters.toInt, 2, POSITIVE)

    def _pieces(self, dataset: DataFrame) -> Column:
        return words(dataset, self._get(self.inputCol))

    def _finished(self, pieces: Terms) -> Terms:
        n = min(self._get(self.n), int(pieces.lengths.max(initial=0)) + 1)
        is_start = np.arange(len(pieces.values)) + n <= pieces.offsets[1:][pieces.documents]
        starts, spelled = np.flatnonzero(is_start), pieces.values.fill_null("null")
        runs = pc.binary_join_element_wise(*[spelled.take(starts + at) for at in range(n)], " ")
        return Terms(runs, np.searchsorted(starts, pieces.offsets))


def _without_empty_ends(pieces: Terms) -> Terms:
    """As Java's `split` has them. A text that was not cut is its own piece, even if empty."""
    filled = np.append(0, np.cumsum(pc.binary_length(pieces.values).to_numpy() > 0))
    has_more = filled[:-1] < filled[pieces.offsets[1:]][pieces.documents]
    return pieces.where(has_more | (pieces.lengths == 1)[pieces.documents])
