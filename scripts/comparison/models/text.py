"""From texts to features, and the naive Bayes classifier."""

from model_cases import exact, within

_TEXTS = [
    " Two  gaps,\tthen a TAB  ",
    "",
    "   ",
    "ΟΔΟΣ İzmir\u00a0Straße é",
    "one\r\nthe Other, isn't it?",
]
_DOCUMENTS = ["ash ash ash elm oak", "ash elm elm", "", "ash fir elm ash oak", "ash yew oak yew"]


def _added(stages, frame):
    """What each stage adds, and how the schema describes it."""
    known = len(frame.columns)
    for at, stage in enumerate(stages):
        frame = stage.setOutputCol(f"out{at}").transform(frame)
    added = frame.orderBy("id").select(frame.columns[known:])
    kinds = [(repr(one.dataType), one.nullable, one.metadata) for one in added.schema]
    return added.collect(), kinds


def _documents(engine, more=()):
    rows = [*map(str.split, _DOCUMENTS), *more]
    return engine.frame(list(enumerate(rows)), "id int, words array<string>")


@exact
def tokenizers(engine):
    regex = engine.feature.RegexTokenizer
    stages = [
        engine.feature.Tokenizer(inputCol="text"),
        regex(inputCol="text"),
        regex(inputCol="text", minTokenLength=2, toLowercase=False),
        regex(inputCol="text", pattern=r"\W", minTokenLength=0),
        regex(inputCol="text", pattern="", minTokenLength=0),
        regex(inputCol="text", pattern=r"(?=[A-Z])|,", toLowercase=False, minTokenLength=0),
        regex(inputCol="text", pattern=r"\p{L}+(')?", gaps=False),
        regex(inputCol="text", pattern=r"[a-o]*", gaps=False, minTokenLength=0),
    ]
    texts = engine.frame(list(enumerate(_TEXTS)), "id int, text string")
    return _added(stages, texts), _added(stages[:3], engine.frame([(0, "😀 é")], texts.schema))


@exact
def stop_words_and_runs(engine):
    remover, runs = engine.feature.StopWordsRemover, engine.feature.NGram
    rows = [(0, ["The", "the", None, "ΟΔΟΣ", "IRMAK", "İki", "sea"]), (1, []), (2, ["a", "b"])]
    frame = engine.frame(rows, "id int, words array<string>")
    own = ["οδος", "\u0131rmak", "iki", "SEA"]
    stages = [
        remover(inputCol="words"),
        remover(inputCol="words", caseSensitive=True),
        remover(inputCol="words", stopWords=own),
        remover(inputCol="words", stopWords=own, locale="tr"),
        remover(inputCol="words", stopWords=[]),
        *(runs(inputCol="words", n=n) for n in (1, 3, 9)),
    ]
    both = remover(inputCols=["words", "words"], outputCols=["a", "b"]).transform(frame)
    return (
        _added(stages, frame),
        both.orderBy("id").collect(),
        remover.loadDefaultStopWords("english"),
    )


@exact
def hashed_terms(engine):
    hashing = engine.feature.HashingTF
    frame = _documents(engine, [["", "é", "ab", "four", "😀😀x", None, "z" * 131]]).selectExpr(
        "*",
        *(f"array({kind}(id - 2), {kind}(1)) {kind}s" for kind in ("int", "bigint", "float")),
        "array(-double(id), 0.5D) doubles",
        "array(id > 1) flags",
    )
    stages = [hashing(inputCol=name) for name in frame.columns[1:]]
    stages.append(hashing(inputCol="words", numFeatures=7, binary=True))
    terms = "elm", "", 1, -(2**40), 1.5, True, None
    return _added(stages, frame), list(map(hashing().indexOf, terms))


@exact
def hashed_columns(engine):
    rows = [(0, 2.5, True, "elm", 1e10), (1, 0.0, False, None, -3.0), (2, None, None, "é", None)]
    frame = engine.frame(rows, "id int, height double, alive boolean, kind string, code double")
    hasher = engine.feature.FeatureHasher
    stages = [
        hasher(inputCols=frame.columns),
        hasher(inputCols=frame.columns, categoricalCols=["id", "code"]),
        hasher(inputCols=frame.columns, numFeatures=3),
    ]
    return _added(stages, frame)


@exact
def counted_words(engine):
    frame, counter = _documents(engine), engine.feature.CountVectorizer
    options = [{}, {"vocabSize": 2, "binary": True}, {"minDF": 2, "maxDF": 0.7, "minTF": 2}]
    options += [{"minDF": 0.5, "minTF": 0.3}, {"minDF": 5}]
    models = [counter(inputCol="words", **some).fit(frame) for some in options]
    models.append(engine.feature.CountVectorizerModel.from_vocabulary(["oak", "bay"], "words"))
    return [one.vocabulary for one in models], _added(models, _documents(engine, [["bay", None]]))


@exact
def inverse_frequencies(engine):
    vectors = engine.linalg.Vectors
    rows = [
        vectors.dense(1, 0, 2, -1),
        vectors.sparse(4, {0: 3, 1: 0}),
        vectors.sparse(4, [(0, 1), (2, 1), (3, 4)]),
    ]
    frame = engine.frame(list(enumerate(rows)), ["id", "counts"])
    models = [engine.feature.IDF(inputCol="counts", minDocFreq=n).fit(frame) for n in (0, 2)]
    return [(one.idf, one.docFreq, one.numDocs) for one in models], _added(models, frame)


def _bayes(engine, frame, **options):
    model = engine.classification.NaiveBayes(**options).fit(frame)
    scored = model.transform(frame.where("id % 40 = 1")).orderBy("id")
    scores = scored.select("rawPrediction", "probability", "prediction").collect()
    return model.pi, model.theta, model.sigma.values, scores


@within(1e-7, partitions=(1, 3))
def bayes_on_iris(engine):
    frame = engine.bundled("iris")
    return [
        _bayes(engine, frame, weightCol="weight", smoothing=0.5, thresholds=[1, 0.9, 0.1]),
        _bayes(engine, frame, modelType="complement"),
        _bayes(engine, frame, modelType="gaussian", weightCol="weight"),
    ]


@within(1e-6)
def bayes_on_sparse_flags(engine):
    rows = [
        (
            at,
            engine.linalg.SparseVector(9, dict.fromkeys([at % 4, 4 + at % 5], 1)),
            at % 7 % 3,
            at % 5,
        )
        for at in range(90)
    ]
    frame = engine.frame(rows, ["id", "features", "label", "weight"])
    kinds = "multinomial", "complement", "bernoulli", "gaussian"
    return [_bayes(engine, frame, modelType=kind, weightCol="weight") for kind in kinds]
