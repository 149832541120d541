"""The stages of `feature` that work on numbers, labels and vectors."""

from math import inf, nan

from model_cases import exact, within


def _added(before, after):
    """The rows and the fields of the columns that a stage has added."""
    frame = after.orderBy("id").drop(*before.columns)
    fields = [(one.name, one.dataType.simpleString(), one.nullable) for one in frame.schema]
    return fields, [one.metadata for one in frame.schema], frame.collect()


def _applied(stage, frame):
    return _added(frame, stage.transform(frame))


def _printed(model):
    return repr(model).replace(model.uid, "")


def _table(engine):
    rows = [
        (0, "pear", 3, 1.5, True),
        (1, "Fig", 10, nan, False),
        (2, "pear", None, -2.0, True),
        (3, "éclair", 3, 0.0, None),
        (4, None, 2, None, False),
        (5, "apple", 10, 1.5, False),
        (6, "apple", 7, 8.25, True),
    ]
    return engine.frame(rows, "id int, word string, n int, x double, flag boolean")


def _whole(engine):
    return _table(engine).where("id in (0, 5, 6)")


def _vectors(engine):
    dense, sparse = engine.linalg.Vectors.dense, engine.linalg.Vectors.sparse
    rows = [
        dense(1, 0, -3, 0, 7, 0),
        sparse(6, {0: 2.5, 4: 7}),
        dense(4, 0, 2, 0, 7, 1),
        sparse(6, {2: -1, 4: 7}),
        sparse(6, {0: 1, 2: 2, 4: 7}),
    ]
    return engine.frame(list(enumerate(rows)), ["id", "v"])


def _sized(engine):
    return engine.feature.VectorSizeHint(inputCol="v", size=6).transform(_vectors(engine))


def _indexed(engine):
    indexer = engine.feature.StringIndexer(inputCol="word", outputCol="k")
    return indexer.fit(_whole(engine)).transform(_whole(engine))


@exact
def label_orders(engine):
    names = ["word", "n", "x"]
    indexer = engine.feature.StringIndexer(inputCols=names, outputCols=["a", "b", "c"])
    orders = ["frequencyDesc", "frequencyAsc", "alphabetDesc", "alphabetAsc"]
    models = [indexer.setStringOrderType(one).fit(_table(engine)) for one in orders]
    return [repr(one.labelsArray) for one in models], _printed(models[0])


@exact
def unseen_labels(engine):
    indexer = engine.feature.StringIndexer(inputCols=["word", "x"], outputCols=["a", "b"])
    model, frame = indexer.fit(_whole(engine)), _table(engine)
    return [_applied(model.setHandleInvalid(one), frame) for one in ("keep", "skip")]


@exact
def given_labels_and_back(engine):
    feature, frame = engine.feature, _whole(engine)
    model = feature.StringIndexerModel.from_labels(["pear", "apple"], "word", "k")
    several = feature.StringIndexerModel.from_arrays_of_labels(
        [["pear", "fig"], ["7", "3"]], ["word", "n"], ["a", "b"], "keep"
    )
    back = feature.IndexToString(inputCol="k", outputCol="again").transform(model.transform(frame))
    stated = feature.IndexToString(inputCol="n", outputCol="letter", labels=list("abcdefghijk"))
    return [
        (model.labels, _printed(model), _added(frame, back), _applied(several, frame)),
        (model.transform(frame.drop("word")).columns, _applied(stated, frame)),
    ]


@exact
def one_hot(engine):
    frame = _indexed(engine)
    encoder = engine.feature.OneHotEncoder(inputCols=["k", "n"], outputCols=["a", "b"])
    model = encoder.fit(frame.where("n < 10"))
    found = [model.categorySizes, _printed(model)]
    for drops in (True, False):
        model.setDropLast(drops).setHandleInvalid("error")
        found.append(_applied(model, frame.where("n < 10")))
        found.append(_applied(model.setHandleInvalid("keep"), frame))
    return found


@exact
def one_hot_of_null(engine):
    encoder = engine.feature.OneHotEncoder(inputCol="id", outputCol="a")
    model = encoder.fit(_table(engine).limit(3)).setInputCol("n").setHandleInvalid("keep")
    return _applied(model, _table(engine))


@exact
def assembled(engine):
    feature, frame = engine.feature, _indexed(engine).join(_vectors(engine).limit(1).drop("id"))
    frame = feature.OneHotEncoder(inputCol="k", outputCol="hot").fit(frame).transform(frame)
    return [
        _applied(feature.VectorAssembler(inputCols=names, outputCol="all"), frame)
        for names in (["k", "n", "flag", "hot"], ["v", "x", "hot"])
    ]


@exact
def assembled_with_gaps(engine):
    frame = _table(engine).join(_sized(engine), "id", "left")
    assembler = engine.feature.VectorAssembler(inputCols=["n", "x", "v"], outputCol="all")
    return [_applied(assembler.setHandleInvalid(one), frame) for one in ("keep", "skip")]


@exact
def kinds_of_vector(engine):
    """For each size, how many of the vectors with 0, 1, 2... nonzeros come out sparse."""
    feature, vectors = engine.feature, engine.linalg.Vectors
    stages = [
        feature.VectorAssembler(inputCols=["v"], outputCol="w"),
        feature.Binarizer(inputCol="v", outputCol="w"),
        feature.Interaction(inputCols=["all"], outputCol="w"),
    ]
    found = []
    for size in (2, 3, 4, 7, 8, 20):
        rows = [(vectors.dense([1] * at + [0] * (size - at)),) for at in range(size + 1)]
        frame = stages[0].transform(engine.frame(rows, ["v"])).withColumnRenamed("w", "all")
        scaler = feature.MinMaxScaler(inputCol="v", outputCol="w").fit(frame)
        each = (one.transform(frame).collect() for one in (*stages, scaler))
        found.append([sum(hasattr(row.w, "indices") for row in rows) for rows in each])
    return found


@exact
def size_hints(engine):
    dense = engine.linalg.Vectors.dense
    frame = engine.frame([(0, dense(1, 2)), (1, None), (2, dense(3))], ["id", "v"])
    hint = engine.feature.VectorSizeHint(inputCol="v", size=2)
    hinted = (hint.setHandleInvalid(one).transform(frame) for one in ("skip", "optimistic"))
    return [_added(frame.select("id"), one) for one in hinted]


@exact
def imputed(engine):
    frame, found = _table(engine), []
    imputer = engine.feature.Imputer(inputCols=["n", "x"], outputCols=["a", "b"])
    for strategy in ("mean", "median", "mode"):
        model = imputer.setStrategy(strategy).fit(frame)
        found.append((_printed(model), model.surrogateDF.collect(), _applied(model, frame)))
    in_place = engine.feature.Imputer(inputCol="x", outputCol="x", missingValue=1.5).fit(frame)
    rest = _added(frame.select("id", "word", "flag"), in_place.transform(frame))
    return found, rest, in_place.surrogateDF.schema.json()


def _scaled(engine, scaler, *learned):
    model = scaler.setInputCol("v").setOutputCol("w").fit(_vectors(engine))
    values = [getattr(model, name) for name in learned]
    return _printed(model), values, _applied(model, _vectors(engine))


@exact
def standard_scaler(engine):
    return [
        _scaled(engine, engine.feature.StandardScaler(withMean=mean, withStd=std), "mean", "std")
        for mean, std in [(False, True), (True, True), (True, False)]
    ]


@exact
def range_scalers(engine):
    feature, ends = engine.feature, ("originalMin", "originalMax")
    robust = feature.RobustScaler(withCentering=True, lower=0.1, upper=0.6)
    return [
        _scaled(engine, feature.MinMaxScaler(), *ends),
        _scaled(engine, feature.MinMaxScaler(min=-1, max=1), *ends),
        _scaled(engine, feature.MaxAbsScaler(), "maxAbs"),
        _scaled(engine, feature.RobustScaler(), "median", "range"),
        _scaled(engine, robust, "median", "range"),
    ]


@exact
def scalers_with_nan(engine):
    rows = [[1, nan], [nan, 4], [3, 2], [6, -8]]
    frame = engine.frame(list(enumerate(map(engine.linalg.DenseVector, rows))), ["id", "v"])
    names = ["MinMaxScaler", "MaxAbsScaler", "RobustScaler"]
    scalers = (getattr(engine.feature, one)(inputCol="v", outputCol="w") for one in names)
    return [_applied(one.fit(frame), frame)[2] for one in scalers]


@exact
def functions_of_vectors(engine):
    feature = engine.feature
    stages = [
        *(feature.Normalizer(p=p) for p in (1, 2, 3, inf)),
        feature.ElementwiseProduct(scalingVec=engine.linalg.DenseVector([2, 1, 0, 1, -1, 0.5])),
        feature.DCT(),
        feature.DCT(inverse=True),
        feature.PolynomialExpansion(),
        feature.VectorSlicer(indices=[4, 0, 1]),
        feature.Binarizer(threshold=1),
        feature.Binarizer(threshold=-0.5),
    ]
    stages = [one.setInputCol("v").setOutputCol("w") for one in stages]
    return [(_applied(one, _vectors(engine)), _applied(one, _sized(engine))[1]) for one in stages]


@exact
def cubic_expansion(engine):
    vectors = engine.linalg.Vectors
    frame = engine.frame(
        [(0, vectors.dense(2, 3, -5)), (1, vectors.sparse(3, {0: 2, 2: 7}))], ["id", "v"]
    )
    return _applied(
        engine.feature.PolynomialExpansion(degree=3, inputCol="v", outputCol="w"), frame
    )


@exact
def named_features(engine):
    feature = engine.feature
    assembler = feature.VectorAssembler(inputCols=["k", "n", "x"], outputCol="v")
    frame = assembler.transform(_indexed(engine))
    stages = [
        feature.VectorSlicer(inputCol="v", outputCol="w", indices=[2], names=["k"]),
        feature.Interaction(inputCols=["k", "x"], outputCol="w"),
        feature.Interaction(inputCols=["v", "k"], outputCol="w"),
        feature.VectorIndexer(inputCol="v", outputCol="w", maxCategories=2).fit(frame),
    ]
    return [_applied(one, frame) for one in stages]


@exact
def binarized(engine):
    frame = _table(engine).selectExpr("id", "x", "double(n) AS y")
    several = engine.feature.Binarizer(inputCols=["x", "y"], outputCols=["a", "b"])
    return _applied(several, frame), _applied(several.setThresholds([-3, 3]), frame)


@exact
def buckets(engine):
    frame, splits = _table(engine), [[-inf, 0, 1.5, 8.25], [2, 3, 1e21], [0, 3, 6]]
    several = engine.feature.Bucketizer(
        inputCols=["x", "n", "id"], outputCols=["a", "b", "c"], splitsArray=splits
    )
    return [_applied(several.setHandleInvalid(one), frame) for one in ("keep", "skip")]


@exact
def quantile_buckets(engine):
    discretizer, frame = engine.feature.QuantileDiscretizer, _table(engine)
    one = discretizer(inputCol="x", outputCol="a", numBuckets=3, handleInvalid="keep").fit(frame)
    several = discretizer(inputCols=["n", "id"], outputCols=["a", "b"], numBucketsArray=[9, 4])
    ranges = [
        discretizer(inputCol="id", numBuckets=count, relativeError=0).fit(engine.spark.range(size))
        for size, count in [(10, 10), (100, 10), (30, 6), (49, 7)]
    ]
    splits = several.fit(frame).getSplitsArray(), [each.getSplits() for each in ranges]
    return one.getSplits(), one.uid[:-12], _applied(one, frame), splits


@exact
def vector_indexer(engine):
    frame = _vectors(engine)
    indexer = engine.feature.VectorIndexer(inputCol="v", outputCol="w", maxCategories=3)
    model, narrow = indexer.fit(frame), indexer.fit(frame.where("id in (1, 2)"))
    # Spark overlooks an unseen zero that is not stored, as row 3 has.
    copies = (narrow.copy({narrow.handleInvalid: one}) for one in ("keep", "skip"))
    unseen = [_applied(one, frame.where("id != 3")) for one in copies]
    return _printed(model), model.categoryMaps, _applied(model, frame), unseen


@within(1e-7, partitions=(1, 3))
def principal_components(engine):
    found = []
    for frame in (engine.bundled("iris"), engine.bundled("wine")):
        model = engine.feature.PCA(k=3, inputCol="features", outputCol="w").fit(frame)
        shown = _applied(model, frame.where("id < 2"))
        found.append((_printed(model), model.pc, model.explainedVariance, shown))
    return found


@within(1e-7)
def components_of_sparse_vectors(engine):
    model = engine.feature.PCA(k=2, inputCol="v", outputCol="w").fit(_vectors(engine))
    return model.pc, model.explainedVariance


@exact
def query(engine):
    statement = "SELECT *, __THIS__.n + 1 AS more, '{x}' AS text FROM __THIS__ WHERE n > 3"
    result = engine.feature.SQLTransformer(statement=statement).transform(_indexed(engine))
    return _added(_table(engine), result)


def _selection(selector, frame):
    model = selector.setOutputCol("w").fit(frame)
    return _printed(model), model.selectedFeatures, _applied(model, frame.where("id < 2"))


@exact
def selected_by_variance(engine):
    selector = engine.feature.VarianceThresholdSelector(featuresCol="v")
    frame = _vectors(engine)
    return [_selection(selector.setVarianceThreshold(one), frame) for one in (0, 1)]


@exact
def selected_by_tests(engine):
    feature, found = engine.feature, []
    modes = {"numTopFeatures": 3, "percentile": 0.5, "fpr": 0.01, "fdr": 0.01, "fwe": 0.01}
    for data, features, labels in [
        ("digits", "categorical", "categorical"),
        ("wine", "continuous", "categorical"),
        ("diabetes", "continuous", "continuous"),
    ]:
        frame = engine.bundled(data).where("id % 9 = 0")
        selector = feature.UnivariateFeatureSelector().setFeatureType(features).setLabelType(labels)
        for mode, threshold in modes.items():
            selector.setSelectionMode(mode).setSelectionThreshold(threshold)
            kept = selector.fit(frame).selectedFeatures
            # Where nothing ranks them, Spark's are in the order of its shuffle.
            found.append(sorted(kept) if mode in ("fpr", "fwe") else kept)
        selector.setSelectionMode("numTopFeatures").setSelectionThreshold(4)
        found.append(_selection(selector, frame))
    frame = _vectors(engine).selectExpr("id", "v AS features", "id % 2 AS label")
    return found, _selection(feature.ChiSqSelector(numTopFeatures=2), frame)
