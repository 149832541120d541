"""The stages for texts, and naive Bayes: what Spark's recorded answers do not cover."""

import math

import pytest

from rayrdd.errors import IllegalArgumentException, PySparkException, PySparkNotImplementedError
from rayrdd.ml import feature
from rayrdd.ml.classification import NaiveBayes
from rayrdd.ml.linalg import Vectors


def labelled(spark, *rows):
    rows = [(label, Vectors.dense(numbers)) for label, numbers in rows]
    return spark.createDataFrame(rows, ["label", "features"])


def test_a_null_or_a_wrong_type_names_the_column(spark):
    frame = spark.createDataFrame([(None, None)], "note string, words array<string>")
    counter = feature.CountVectorizerModel.from_vocabulary(["ash"], "words")
    of_words = feature.NGram, feature.StopWordsRemover, feature.HashingTF
    stages = [
        counter,
        feature.Tokenizer(inputCol="note"),
        *(one(inputCol="words") for one in of_words),
    ]
    for stage in stages:
        name = stage.getInputCol()
        with pytest.raises(PySparkException, match=f"`{name}` holds a null"):
            stage.transform(frame).collect()
        with pytest.raises(IllegalArgumentException, match=f"`{name}` must hold"):
            stage.transform(spark.range(1).toDF(name))
    with pytest.raises(PySparkException, match="`words` holds a null among its words"):
        feature.CountVectorizer(inputCol="words").fit(spark.sql("SELECT array('a', NULL) words"))


def test_stop_words_that_are_not_shipped_are_named():
    with pytest.raises(PySparkNotImplementedError, match="french stop words"):
        feature.StopWordsRemover.loadDefaultStopWords("french")


def test_equally_frequent_words_are_in_alphabetical_order(spark):
    frame = spark.sql(
        "SELECT explode(array(array('yew', 'oak', 'elm'), array('yew', 'ash'))) words"
    )
    model = feature.CountVectorizer(inputCol="words", vocabSize=3).fit(frame.repartition(2))
    assert model.vocabulary == ["yew", "ash", "elm"]


def test_idf_refuses_vectors_of_another_size(spark):
    model = feature.IDF(inputCol="features").fit(labelled(spark, (0, [1, 2])))
    with pytest.raises(PySparkException, match="`features` holds a vector of size 1"):
        model.transform(labelled(spark, (0, [1]))).collect()


def test_bayes_predicts_the_labels_that_it_saw_when_some_are_missing(spark):
    frame = labelled(spark, (1, [9, 0]), (3, [0, 9]))
    model = NaiveBayes().fit(frame)
    scored = model.transform(frame).orderBy("label").collect()
    assert [row.prediction for row in scored] == [1, 3]
    assert list(scored[1].probability) == pytest.approx([0, 0, 0, 1], abs=1e-6)
    assert list(model.pi) == pytest.approx([math.log(0.5)] * 2)


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
def test_bayes_without_smoothing_rules_classes_out(spark, kind):
    frame = labelled(spark, (0, [1, 0, 1]), (0, [1, 0, 0]), (1, [0, 1, 1]))
    model = NaiveBayes(smoothing=0, modelType=kind).fit(frame)
    assert list(model.predictProbability(Vectors.dense(0, 1, 1))) == [0, 1]


def test_bayes_refuses_values_that_its_model_cannot_have(spark):
    with pytest.raises(PySparkException, match="`features` holds the value -1"):
        NaiveBayes().fit(labelled(spark, (0, [-1])))
    model = NaiveBayes(modelType="bernoulli").fit(labelled(spark, (0, [1])))
    with pytest.raises(IllegalArgumentException, match="`features` holds the value 2"):
        model.predict(Vectors.dense(2))
