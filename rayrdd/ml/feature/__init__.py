"""Stages that prepare features."""

from rayrdd.ml.feature.hashing import FeatureHasher, HashingTF
from rayrdd.ml.feature.idf import IDF, IDFModel
from rayrdd.ml.feature.stop_words import StopWordsRemover
from rayrdd.ml.feature.tokenizers import NGram, RegexTokenizer, Tokenizer
from rayrdd.ml.feature.vocabulary import CountVectorizer, CountVectorizerModel

__all__ = [
    "IDF",
    "CountVectorizer",
    "CountVectorizerModel",
    "FeatureHasher",
    "HashingTF",
    "IDFModel",
    "NGram",
    "RegexTokenizer",
    "StopWordsRemover",
    "Tokenizer",
]
