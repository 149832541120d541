"""The parameters that several stages have. Users' own stages can inherit them too."""

import zlib

from rayrdd.ml.param.converters import TypeConverters
from rayrdd.ml.param.declaring import (
    NOT_NEGATIVE,
    POSITIVE,
    SHARE,
    Between,
    Declared,
    OneOf,
    Param,  # noqa: F401  Programs import it from here, as they can in PySpark.
)
from rayrdd.ml.param.params import Params

UNUSED = "This tunes how Spark runs, and changes no result. rayrdd chooses for itself."


def _output_name(owner: Params) -> str:
    return f"{owner.uid}__output"


def _seed_of_class(owner: Params) -> int:
    return zlib.crc32(type(owner).__name__.encode())


class HasFeaturesCol(Params):
    featuresCol = Declared("The column of feature vectors.", TypeConverters.toString, "features")


class HasLabelCol(Params):
    labelCol = Declared("The column of labels.", TypeConverters.toString, "label")


class HasWeightCol(Params):
    weightCol = Declared(
        "The column of each row's weight. Without it, each weighs 1.", TypeConverters.toString
    )


class HasPredictionCol(Params):
    predictionCol = Declared(
        "The new column of predictions.", TypeConverters.toString, "prediction"
    )


class HasRawPredictionCol(Params):
    rawPredictionCol = Declared(
        "The new column of each class's score.", TypeConverters.toString, "rawPrediction"
    )


class HasProbabilityCol(Params):
    probabilityCol = Declared(
        "The new column of each class's probability.", TypeConverters.toString, "probability"
    )


class HasVarianceCol(Params):
    varianceCol = Declared("The new column of each prediction's variance.", TypeConverters.toString)


class HasValidationIndicatorCol(Params):
    validationIndicatorCol = Declared(
        "The column that is true for held-out rows.", TypeConverters.toString
    )


class HasInputCol(Params):
    inputCol = Declared("The column to read.", TypeConverters.toString)


class HasInputCols(Params):
    inputCols = Declared("The columns to read.", TypeConverters.toListString)


class HasOutputCol(Params):
    outputCol = Declared("The column to add.", TypeConverters.toString, _output_name)


class HasOutputCols(Params):
    outputCols = Declared("The columns to add.", TypeConverters.toListString)


class HasHandleInvalid(Params):
    handleInvalid = Declared(
        "What becomes of a row that cannot be transformed.", TypeConverters.toString
    )


class HasNumFeatures(Params):
    numFeatures = Declared("The size of the vectors.", TypeConverters.toInt, 1 << 18, POSITIVE)


class HasRelativeError(Params):
    relativeError = Declared(
        "How far a quantile's rank may be off.", TypeConverters.toFloat, 0.001, SHARE
    )


class HasSeed(Params):
    seed = Declared("The seed of the random draws.", TypeConverters.toInt, _seed_of_class)


class HasMaxIter(Params):
    maxIter = Declared("The most iterations.", TypeConverters.toInt, check=NOT_NEGATIVE)


class HasTol(Params):
    tol = Declared(
        "The change below which iterating stops.", TypeConverters.toFloat, check=NOT_NEGATIVE
    )


class HasStepSize(Params):
    stepSize = Declared("How far each iteration moves.", TypeConverters.toFloat, check=POSITIVE)


class HasRegParam(Params):
    regParam = Declared("The strength of the penalty.", TypeConverters.toFloat, check=NOT_NEGATIVE)


class HasElasticNetParam(Params):
    elasticNetParam = Declared(
        "The share of the penalty that is L1 and not L2.", TypeConverters.toFloat, 0.0, SHARE
    )


class HasFitIntercept(Params):
    fitIntercept = Declared("Whether the model has an intercept.", TypeConverters.toBoolean, True)


class HasStandardization(Params):
    standardization = Declared(
        "Whether the penalty sees features of unit variance.", TypeConverters.toBoolean, True
    )


class HasSolver(Params):
    solver = Declared("The method that finds the optimum.", TypeConverters.toString, "auto")


class HasLoss(Params):
    loss = Declared("What training makes small.", TypeConverters.toString)


class HasThreshold(Params):
    threshold = Declared("Where the second of two classes begins.", TypeConverters.toFloat, 0.5)


class HasThresholds(Params):
    thresholds = Declared(
        "What each class's probability is divided by before the largest wins.",
        TypeConverters.toListFloat,
        check=NOT_NEGATIVE,
    )


class HasDistanceMeasure(Params):
    distanceMeasure = Declared(
        "How far apart two vectors are.",
        TypeConverters.toString,
        "euclidean",
        OneOf("euclidean", "cosine"),
    )


class HasParallelism(Params):
    parallelism = Declared("How many models are fitted at once.", TypeConverters.toInt, 1, POSITIVE)


class HasCollectSubModels(Params):
    collectSubModels = Declared(
        "Whether every model that was tried is kept.", TypeConverters.toBoolean, False
    )


class HasAggregationDepth(Params):
    aggregationDepth = Declared(UNUSED, TypeConverters.toInt, 2, Between(2))


class HasCheckpointInterval(Params):
    checkpointInterval = Declared(UNUSED, TypeConverters.toInt)


class HasBlockSize(Params):
    blockSize = Declared(UNUSED, TypeConverters.toInt, check=POSITIVE)


class HasMaxBlockSizeInMB(Params):
    maxBlockSizeInMB = Declared(UNUSED, TypeConverters.toFloat, 0.0, NOT_NEGATIVE)


class HasIntermediateStorageLevel(Params):
    intermediateStorageLevel = Declared(UNUSED, TypeConverters.toString, "MEMORY_AND_DISK")
