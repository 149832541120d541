"""Collaborative filtering by alternating least squares."""

import math
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import blocks, columns
from rayrdd.ml.base import Estimator, Fitted
from rayrdd.ml.entries import numbers_of
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import NOT_NEGATIVE, Between, Declared, OneOf
from rayrdd.ml.param.shared import (
    UNUSED,
    HasBlockSize,
    HasCheckpointInterval,
    HasIntermediateStorageLevel,
    HasMaxIter,
    HasPredictionCol,
    HasRegParam,
    HasSeed,
)
from rayrdd.ml.recommendation.alternating import factorize
from rayrdd.ml.recommendation.parts import Arrays
from rayrdd.ml.recommendation.ranking import recommendations
from rayrdd.ml.recommendation.solving import Solver
from rayrdd.ml.util import Storable
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

_MOST_RANK, _MOST_BLOCKS = 4096, 1_000_000
_ID, _FACTORS = "rayrdd_ml_id", ("rayrdd_ml_user_factors", "rayrdd_ml_item_factors")


def _block_count(kind: str) -> Declared[int]:
    doc = f"How Spark groups the {kind}. Here it settles only their random start and their order."
    return Declared(doc, TypeConverters.toInt, 10, Between(1, _MOST_BLOCKS))


class _ALSModelParams(HasPredictionCol, HasBlockSize):
    userCol = Declared("The column of users' integer ids.", TypeConverters.toString, "user")
    itemCol = Declared("The column of items' integer ids.", TypeConverters.toString, "item")
    coldStartStrategy = Declared(
        "Whether a row with an unknown user or item gets NaN (nan) or is left out (drop).",
        TypeConverters.toString,
        "nan",
        OneOf("nan", "drop"),
    )
    blockSize = HasBlockSize.blockSize.having(4096)

    @property
    def _id_names(self) -> tuple[str, str]:
        return self._get(self.userCol), self._get(self.itemCol)


class ALSModel(Fitted, _ALSModelParams):
    """Predicts a rating as the product of a user's factors and an item's.

    `userFactors` and `itemFactors` have the columns `id` and `features`.
    """

    rank: int
    userFactors: DataFrame
    itemFactors: DataFrame

    def recommendForAllUsers(self, numItems: int) -> DataFrame:
        """Each user with an array of the best items and their ratings, rated already or not."""
        return self._recommend(0, numItems)

    def recommendForAllItems(self, numUsers: int) -> DataFrame:
        """Each item with an array of the users who would rate it highest, and those ratings."""
        return self._recommend(1, numUsers)

    def recommendForUserSubset(self, dataset: DataFrame, numItems: int) -> DataFrame:
        """As `recommendForAllUsers`, for the known users that occur in `dataset`."""
        return self._recommend(0, numItems, dataset)

    def recommendForItemSubset(self, dataset: DataFrame, numUsers: int) -> DataFrame:
        """As `recommendForAllItems`, for the known items that occur in `dataset`."""
        return self._recommend(1, numUsers, dataset)

    def _recommend(self, own: int, count: int, subset: DataFrame | None = None) -> DataFrame:
        if (count := TypeConverters.toInt(count)) < 1:
            raise IllegalArgumentException(f"Ask for 1 recommendation or more, not {count}.")
        names, tables = self._id_names, (self.userFactors, self.itemFactors)
        members = tables[own]
        if subset is not None:
            columns.field(subset, names[own])
            wanted = subset.select(columns.column(subset, names[own]).alias(_ID))
            members = members.join(wanted, F.col("id") == F.col(_ID), "left_semi")
        return recommendations(members, tables[1 - own], (names[own], names[1 - own]), count)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        joined = dataset.withColumns({name: _ids(dataset, name) for name in self._id_names})
        for name, table, new in zip(self._id_names, (self.userFactors, self.itemFactors), _FACTORS):
            is_same = columns.column(joined, name) == F.col(_ID)
            joined = joined.join(table.toDF(_ID, new), is_same, "left").drop(_ID)
        rating = F.coalesce(F.vector_inner_product(*_FACTORS), F.lit(math.nan).cast(T.FloatType()))
        if self._get(self.coldStartStrategy) == "drop":
            joined = joined.dropna(subset=list(_FACTORS))
        output = T.StructField(self._get(self.predictionCol), T.FloatType(), False)
        return columns.add(joined, output, rating).drop(*_FACTORS)

    def _details(self) -> dict[str, Any]:
        return {"rank": self.rank}


class ALS(
    Estimator[ALSModel],
    _ALSModelParams,
    HasMaxIter,
    HasRegParam,
    HasSeed,
    HasCheckpointInterval,
    HasIntermediateStorageLevel,
    Storable,
):
    """Learns `rank` factors for each user and each item, whose products are near to the ratings.

    Each one's penalty is `regParam` times its number of ratings. A seed gives Spark's factors.

    >>> model = ALS(userCol="reader", itemCol="book", ratingCol="stars", seed=1).fit(reviews)
    >>> model.recommendForAllUsers(5)
    """

    ratingCol = Declared("The column of ratings.", TypeConverters.toString, "rating")
    rank = Declared("How many factors.", TypeConverters.toInt, 10, Between(1, _MOST_RANK))
    implicitPrefs = Declared(
        "Whether ratings are amounts of interest, of which every missing pair has none.",
        TypeConverters.toBoolean,
        False,
    )
    alpha = Declared(
        "The confidence that a unit of interest adds.", TypeConverters.toFloat, 1.0, NOT_NEGATIVE
    )
    nonnegative = Declared("Whether no factor may be below 0.", TypeConverters.toBoolean, False)
    numUserBlocks = _block_count("users")
    numItemBlocks = _block_count("items")
    maxIter = HasMaxIter.maxIter.having(10)
    regParam = HasRegParam.regParam.having(0.1)
    checkpointInterval = HasCheckpointInterval.checkpointInterval.having(10)
    finalStorageLevel = Declared(UNUSED, TypeConverters.toString, "MEMORY_AND_DISK")

    def setNumBlocks(self, value: int) -> "ALS":
        """Sets both `numUserBlocks` and `numItemBlocks`."""
        return self._set(numUserBlocks=value, numItemBlocks=value)

    def _fit(self, dataset: DataFrame) -> ALSModel:
        ids, name = [_ids(dataset, one) for one in self._id_names], self._get(self.ratingCol)
        ratings = blocks.batches(dataset, *ids, columns.numbers(dataset, name).cast(T.FloatType()))
        alpha = self._get(self.alpha) if self._get(self.implicitPrefs) else None
        rank, penalty = self._get(self.rank), self._get(self.regParam)
        factors = factorize(
            dataset._session,
            ratings.map(partial(_as_arrays, name)),
            Solver(rank, penalty, alpha, self._get(self.nonnegative)),
            self._get(self.maxIter),
            self._get(self.seed),
            (self._get(self.numUserBlocks), self._get(self.numItemBlocks)),
        )
        return self._fitted(ALSModel(rank, *factors))


def _ids(df: DataFrame, name: str) -> Column:
    """As integers. Any other value raises, since rounding would merge two ids."""
    given = columns.typed(df, name, "numbers", lambda kind: isinstance(kind, T.NumericType))
    ids, shown = given.try_cast(T.IntegerType()), F.coalesce(given.cast("string"), F.lit("a null"))
    fault = F.lit(f"The column `{name}` must hold whole numbers of 32 bits, but holds ")
    return F.when(ids == given, ids).otherwise(F.raise_error(F.concat(fault, shown)))


def _as_arrays(name: str, batch: pa.RecordBatch) -> Arrays:
    return batch[0].to_numpy(), batch[1].to_numpy(), numbers_of(batch[2], name).astype(np.float32)
