"""Leaving out the words that say little."""

import re
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.base import Transformer
from rayrdd.ml.feature.pairs import HasColumnPairs
from rayrdd.ml.feature.terms import Terms, words
from rayrdd.ml.param.converters import TypeConverters
from rayrdd.ml.param.declaring import Declared
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported

# The Snowball project's English list (https://snowballstem.org, BSD licence; copyright Martin
# Porter and Richard Boulton), with the few additions and in the order that Spark has.
_ENGLISH = """
    i me my myself we our ours ourselves you your yours yourself yourselves he him his himself she
    her hers herself it its itself they them their theirs themselves what which who whom this that
    these those am is are was were be been being have has had having do does did doing a an the and
    but if or because as until while of at by for with about against between into through during
    before after above below to from up down in out on off over under again further then once here
    there when where why how all any both each few more most other some such no nor not only own
    same so than too very s t can will just don should now i'll you'll he'll she'll we'll they'll
    i'd you'd he'd she'd we'd they'd i'm you're he's she's it's we're they're i've we've you've
    they've isn't aren't wasn't weren't haven't hasn't hadn't don't doesn't didn't won't wouldn't
    shan't shouldn't mustn't can't couldn't cannot could here's how's let's ought that's there's
    what's when's where's who's why's would
"""
_NOT_SHIPPED = (
    *("danish", "dutch", "finnish", "french", "german", "hungarian", "italian", "norwegian"),
    *("portuguese", "russian", "spanish", "swedish", "turkish"),
)
_WITH_DOTLESS_I = ("tr", "az")
_DOTTED_AND_DOTLESS = str.maketrans("İI", "i\N{LATIN SMALL LETTER DOTLESS I}")


class StopWordsRemover(Transformer, HasColumnPairs, Storable):
    """Takes the stop words out of arrays of words. Nulls in an array stay."""

    stopWords = Declared("The words to take out.", TypeConverters.toListString, _ENGLISH.split())
    caseSensitive = Declared("Whether letter case counts.", TypeConverters.toBoolean, False)
    locale = Declared(
        "Whose rules give a word's lower case, where case does not count.",
        TypeConverters.toString,
        "en_US",
    )

    @staticmethod
    def loadDefaultStopWords(language: str) -> list[str]:
        """rayrdd has the list for "english" alone."""
        if language in _NOT_SHIPPED:
            raise unsupported(f"the {language} stop words", "Give your own list as stopWords.")
        if language != "english":
            raise IllegalArgumentException(f"There are no stop words for {language!r}.")
        return _ENGLISH.split()

    def _transform(self, dataset: DataFrame) -> DataFrame:
        sources, targets = zip(*self._pairs())
        kinds = [columns.field(dataset, name).dataType for name in sources]
        stop_words, language = pa.array(self._get(self.stopWords), pa.string()), self._language()
        remove = partial(_without, _folded(stop_words, language), language, sources)
        inputs = [words(dataset, name) for name in sources]
        return columns.compute(dataset, list(map(T.StructField, targets, kinds)), remove, *inputs)

    def _language(self) -> str | None:
        """The one whose lower case is compared, if any."""
        if self._get(self.caseSensitive):
            return None
        if (language := re.split("[-_]", self._get(self.locale))[0].lower()) == "lt":
            raise unsupported("Lithuanian rules of letter case", "Set another locale.")
        return language


def _without(
    stop_words: pa.Array, language: str | None, names: tuple[str, ...], *arrays: pa.Array
) -> list[pa.Array]:
    kept = []
    for terms in map(Terms.of, arrays, names):
        encoded = terms.values.dictionary_encode(null_encoding="encode")
        is_stop = pc.is_in(_folded(encoded.dictionary, language), stop_words)
        kept.append(terms.where(pc.invert(is_stop).take(encoded.indices)).column())
    return kept


def _folded(terms: pa.Array, language: str | None) -> pa.Array:
    if language is None:
        return terms
    # Arrow maps one letter to one letter, in one way for all languages. Few words need more.
    table = _DOTTED_AND_DOTLESS if language in _WITH_DOTLESS_I else {}
    is_special = pc.match_substring_regex(terms, "[İΣI]" if table else "[İΣ]").fill_null(False)
    special = terms.filter(is_special).dictionary_encode()
    exact = [one.translate(table).lower() for one in special.dictionary.to_pylist()]
    replacements = pa.array(exact, pa.string()).take(special.indices)
    return pc.replace_with_mask(pc.utf8_lower(terms), is_special, replacements)
