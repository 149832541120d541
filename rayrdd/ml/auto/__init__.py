"""A good model from a table, for those who would rather not choose features and parameters.

>>> model = classify(customers, "left", seconds=60)
>>> model.leaderboard.show()
>>> model.transform(newcomers).select("name", "prediction")
"""

from rayrdd.ml.auto.tasks import BestPipeline, classify, regress

__all__ = ["BestPipeline", "classify", "regress"]
