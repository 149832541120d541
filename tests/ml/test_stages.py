"""Parameters, pipelines and users' own stages."""

import json
import pickle
import sys

import numpy as np
import pytest

from rayrdd import keyword_only
from rayrdd.errors import IllegalArgumentException, PySparkException
from rayrdd.ml import Estimator, Model, Pipeline, PipelineModel, Transformer, UnaryTransformer
from rayrdd.ml.classification import LogisticRegression
from rayrdd.ml.feature import StandardScaler, VectorAssembler, Word2Vec, Word2VecModel
from rayrdd.ml.param import Param, Params, TypeConverters
from rayrdd.ml.param.shared import HasInputCol, HasOutputCol
from rayrdd.ml.util import DefaultParamsReadable, DefaultParamsWritable
from rayrdd.sql import functions as F
from rayrdd.sql.types import IntegerType, StringType


class Shift(Model, HasInputCol, HasOutputCol, DefaultParamsReadable, DefaultParamsWritable):
    by = Param(Params._dummy(), "by", "What is taken off.", TypeConverters.toFloat)

    @keyword_only
    def __init__(self, inputCol=None, outputCol=None, by=0.0):
        super().__init__()
        self._setDefault(by=0.0)
        self._set(**self._input_kwargs)

    def _transform(self, df):
        return df.withColumn(self.getOutputCol(), df[self.getInputCol()] - self.getOrDefault("by"))


class Centre(Estimator, HasInputCol, HasOutputCol):
    def _fit(self, df):
        return self._copyValues(Shift(by=df.agg(F.avg(self.getInputCol())).first()[0]))


class Unsaveable(Transformer):
    def _transform(self, df):
        return df


@pytest.fixture
def table(spark):
    return spark.createDataFrame([(float(at), float(at > 2)) for at in range(6)], ["x", "label"])


def _pipeline():
    return Pipeline(
        stages=[
            Centre(inputCol="x", outputCol="centred"),
            VectorAssembler(inputCols=["centred"], outputCol="features"),
            LogisticRegression(regParam=0.1),
        ]
    )


def test_one_declaration_gives_the_keyword_the_accessors_and_the_default():
    learner = LogisticRegression(maxIter=3.0)
    assert learner.getMaxIter() == 3
    assert learner.setMaxIter(4) is learner
    assert learner.explainParam("maxIter").endswith("(default: 100, current: 4)")
    assert learner.copy({learner.maxIter: 9, LogisticRegression().tol: 5}).extractParamMap() == (
        learner.extractParamMap({learner.maxIter: 9})
    )
    learner.clear(learner.maxIter)
    assert (learner.getMaxIter(), learner.isSet("maxIter")) == (100, False)
    with pytest.raises(KeyError):
        learner.getWeightCol()
    with pytest.raises(TypeError, match="maxIters"):
        LogisticRegression(maxIters=1)
    with pytest.raises(TypeError, match=r'"maxIter". Could not convert'):
        learner.setMaxIter(1.5)
    with pytest.raises(ValueError, match="does not belong"):
        learner.getOrDefault(LogisticRegression().maxIter)


def test_a_bad_value_is_refused_before_any_work(table):
    with pytest.raises(IllegalArgumentException, match="maxIter given invalid value -1"):
        LogisticRegression(maxIter=-1).fit(table)
    with pytest.raises(IllegalArgumentException, match="needs a value for inputCol"):
        StandardScaler().fit(table)
    with pytest.raises(IllegalArgumentException, match="`x` must hold vectors"):
        StandardScaler(inputCol="x").fit(table)
    with pytest.raises(IllegalArgumentException, match="Output column x already exists"):
        VectorAssembler(inputCols=["x"], outputCol="x").transform(table)


def test_a_map_of_parameters_reaches_the_stages_of_a_pipeline_and_of_its_model(table):
    pipeline = _pipeline()
    learner = pipeline.getStages()[-1]
    weak, strong = pipeline.fit(table, [{}, {learner.regParam: 10}])
    assert 0 < strong.stages[-1].coefficients[0] < weak.stages[-1].coefficients[0]
    assert learner.getRegParam() == 0.1
    assert "odds" in weak.transform(table, {learner.probabilityCol: "odds"}).columns


def test_a_model_pickles_without_its_summary(table):
    model = _pipeline().fit(table).stages[-1]
    again = pickle.loads(pickle.dumps(model))
    assert (model.copy().hasSummary, again.hasSummary) == (True, False)
    assert again.predict([2]) == 1


def test_a_stage_without_parameters_need_not_call_the_constructor(table):
    class Drop(Transformer):
        def __init__(self, name):
            self.name = name

        def _transform(self, df):
            return df.drop(self.name)

    assert Pipeline(stages=[Drop("x")]).fit(table).transform(table).columns == ["label"]


def test_what_is_lacking_can_be_imported_and_says_what_to_use():
    assert not isinstance(StandardScaler(), Word2VecModel)
    with pytest.raises(NotImplementedError, match=r"Word2Vec\. Use HashingTF"):
        Word2Vec(vectorSize=3)
    with pytest.raises(NotImplementedError, match=r"Word2VecModel\. Use HashingTF"):
        Word2VecModel.load("anywhere")
    with pytest.raises(NotImplementedError, match=r"JVM.*getRegParam"):
        LogisticRegression()._java_obj.getRegParam()


def test_a_unary_transformer_applies_its_function(spark):
    class Length(UnaryTransformer):
        def createTransformFunc(self):
            return len

        def outputDataType(self):
            return IntegerType()

        def validateInputType(self, inputType):
            if inputType != StringType():
                raise TypeError("not text")

    words, stage = spark.createDataFrame([("fjord", 1)], ["word", "n"]), Length()
    assert stage.setInputCol("word").setOutputCol("size").transform(words).first().size == 5
    with pytest.raises(TypeError, match="not text"):
        stage.setInputCol("n").transform(words)


def test_a_users_stage_is_saved_with_the_built_in_ones(table, tmp_path):
    model = _pipeline().fit(table)
    model.save(tmp_path / "model")
    loaded = PipelineModel.load(tmp_path / "model")
    assert [one.uid for one in loaded.stages] == [one.uid for one in model.stages]
    assert loaded.transform(table).collect() == model.transform(table).collect()


def test_a_save_that_fails_leaves_the_old_model(table, tmp_path):
    path, model = tmp_path / "model", _pipeline().fit(table)
    model.save(path)
    with pytest.raises(PySparkException, match=r"overwrite\(\)"):
        model.save(path)
    with pytest.raises(TypeError, match="DefaultParamsWritable"):
        PipelineModel([*model.stages, Unsaveable()]).write().overwrite().save(path)
    assert len(PipelineModel.load(path).stages) == 3
    PipelineModel(model.stages[:1]).write().overwrite().save(path)
    assert len(PipelineModel.load(path).stages) == 1
    assert [one.name for one in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"class": "this.Shift"}, "import or define the class first"),
        ({"class": "os.system"}, "no stage that this program knows"),
        ({"class": "rayrdd.ml.pipeline.Pipeline"}, "holds a Pipeline, not a Shift"),
        ({"rayrddFormat": 2}, "version 2 of saved models"),
        (None, "models that Spark saved"),
    ],
)
def test_loading_refuses_what_it_does_not_know_and_imports_nothing(tmp_path, change, message):
    Shift(by=2).save(tmp_path / "stage")
    path = tmp_path / "stage" / "metadata" / "part-00000"
    stored = json.loads(path.read_text()) | change if change else {"class": "org.apache.spark.X"}
    path.write_text(json.dumps(stored))
    with pytest.raises(PySparkException, match=message):
        Shift.load(tmp_path / "stage")
    assert "this" not in sys.modules


def test_loading_refuses_a_pickled_array(table, tmp_path):
    model = _pipeline().fit(table).stages[-1]
    model.save(tmp_path / "model")
    np.savez(tmp_path / "model" / "arrays.npz", *[np.array([object()])] * 9)
    with pytest.raises(ValueError, match="allow_pickle"):
        type(model).load(tmp_path / "model")
