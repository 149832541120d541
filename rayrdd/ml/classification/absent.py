"""The classifiers of PySpark's that rayrdd lacks."""

from rayrdd.ml.absent import Absent


class MultilayerPerceptronClassifier(Absent):
    """Use GBTClassifier or RandomForestClassifier, or apply a network with predict_batch_udf."""


class MultilayerPerceptronClassificationModel(MultilayerPerceptronClassifier): ...


class FMClassifier(Absent):
    """Use LogisticRegression after Interaction or PolynomialExpansion."""


class FMClassificationModel(FMClassifier): ...
