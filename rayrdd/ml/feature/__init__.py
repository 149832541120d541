"""Stages that prepare features."""

from rayrdd.ml.feature.absent import (
    BucketedRandomProjectionLSH,
    BucketedRandomProjectionLSHModel,
    MinHashLSH,
    MinHashLSHModel,
    RFormula,
    RFormulaModel,
    TargetEncoder,
    TargetEncoderModel,
    Word2Vec,
    Word2VecModel,
)
from rayrdd.ml.feature.arithmetic import DCT, ElementwiseProduct, Normalizer
from rayrdd.ml.feature.assembling import VectorAssembler, VectorSizeHint
from rayrdd.ml.feature.buckets import Binarizer, Bucketizer, QuantileDiscretizer
from rayrdd.ml.feature.hashing import FeatureHasher, HashingTF
from rayrdd.ml.feature.idf import IDF, IDFModel
from rayrdd.ml.feature.imputing import Imputer, ImputerModel
from rayrdd.ml.feature.labels import IndexToString, StringIndexer, StringIndexerModel
from rayrdd.ml.feature.one_hot import OneHotEncoder, OneHotEncoderModel
from rayrdd.ml.feature.pca import PCA, PCAModel
from rayrdd.ml.feature.products import Interaction, PolynomialExpansion
from rayrdd.ml.feature.scalers import (
    MaxAbsScaler,
    MaxAbsScalerModel,
    MinMaxScaler,
    MinMaxScalerModel,
    RobustScaler,
    RobustScalerModel,
    StandardScaler,
    StandardScalerModel,
)
from rayrdd.ml.feature.selectors import (
    ChiSqSelector,
    ChiSqSelectorModel,
    UnivariateFeatureSelector,
    UnivariateFeatureSelectorModel,
    VarianceThresholdSelector,
    VarianceThresholdSelectorModel,
    VectorSlicer,
)
from rayrdd.ml.feature.statement import SQLTransformer
from rayrdd.ml.feature.stop_words import StopWordsRemover
from rayrdd.ml.feature.tokenizers import NGram, RegexTokenizer, Tokenizer
from rayrdd.ml.feature.vector_indexer import VectorIndexer, VectorIndexerModel
from rayrdd.ml.feature.vocabulary import CountVectorizer, CountVectorizerModel

__all__ = [
    "DCT",
    "IDF",
    "PCA",
    "Binarizer",
    "BucketedRandomProjectionLSH",
    "BucketedRandomProjectionLSHModel",
    "Bucketizer",
    "ChiSqSelector",
    "ChiSqSelectorModel",
    "CountVectorizer",
    "CountVectorizerModel",
    "ElementwiseProduct",
    "FeatureHasher",
    "HashingTF",
    "IDFModel",
    "Imputer",
    "ImputerModel",
    "IndexToString",
    "Interaction",
    "MaxAbsScaler",
    "MaxAbsScalerModel",
    "MinHashLSH",
    "MinHashLSHModel",
    "MinMaxScaler",
    "MinMaxScalerModel",
    "NGram",
    "Normalizer",
    "OneHotEncoder",
    "OneHotEncoderModel",
    "PCAModel",
    "PolynomialExpansion",
    "QuantileDiscretizer",
    "RFormula",
    "RFormulaModel",
    "RegexTokenizer",
    "RobustScaler",
    "RobustScalerModel",
    "SQLTransformer",
    "StandardScaler",
    "StandardScalerModel",
    "StopWordsRemover",
    "StringIndexer",
    "StringIndexerModel",
    "TargetEncoder",
    "TargetEncoderModel",
    "Tokenizer",
    "UnivariateFeatureSelector",
    "UnivariateFeatureSelectorModel",
    "VarianceThresholdSelector",
    "VarianceThresholdSelectorModel",
    "VectorAssembler",
    "VectorIndexer",
    "VectorIndexerModel",
    "VectorSizeHint",
    "VectorSlicer",
    "Word2Vec",
    "Word2VecModel",
]
