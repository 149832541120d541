"""Learn which parcels arrive late: a pipeline, tuned by cross validation."""

from rayrdd.ml import Pipeline
from rayrdd.ml.classification import LogisticRegression
from rayrdd.ml.evaluation import BinaryClassificationEvaluator
from rayrdd.ml.feature import OneHotEncoder, StringIndexer, VectorAssembler
from rayrdd.ml.tuning import CrossValidator, ParamGridBuilder
from rayrdd.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
parcels = spark.range(0, 5000, 1, 2).selectExpr(
    "elt(int(id % 3) + 1, 'road', 'rail', 'sea') AS way", "900 * rand(1) AS km"
)
parcels = parcels.selectExpr("*", "int(km / 300 + if(way = 'sea', 2, 0) + randn(2) > 3) AS label")
train, test = parcels.randomSplit([4.0, 1.0], seed=3)

learner = LogisticRegression()
pipeline = Pipeline(
    stages=[
        StringIndexer(inputCol="way", outputCol="way_number"),
        OneHotEncoder(inputCol="way_number", outputCol="way_flags"),
        VectorAssembler(inputCols=["km", "way_flags"], outputCol="features"),
        learner,
    ]
)
grid = ParamGridBuilder().addGrid(learner.regParam, [0.001, 1.0]).build()
area = BinaryClassificationEvaluator()
model = CrossValidator(estimator=pipeline, estimatorParamMaps=grid, evaluator=area).fit(train)

print(f"held-out area under ROC: {area.evaluate(model.transform(test)):.1f}")
spark.stop()
