"""The stages of PySpark's that rayrdd lacks."""

from rayrdd.ml.absent import Absent


class Word2Vec(Absent):
    """Use HashingTF or CountVectorizer, or apply an embedding model with predict_batch_udf."""


class Word2VecModel(Word2Vec): ...


class RFormula(Absent):
    """Use StringIndexer, OneHotEncoder, Interaction and VectorAssembler."""


class RFormulaModel(RFormula): ...


class TargetEncoder(Absent):
    """Join each category to its mean label, from groupBy."""


class TargetEncoderModel(TargetEncoder): ...


class MinHashLSH(Absent):
    """Join the rows on the items that they share, and count those."""


class MinHashLSHModel(MinHashLSH): ...


class BucketedRandomProjectionLSH(Absent):
    """Group the rows with KMeans, and measure distances within each cluster."""


class BucketedRandomProjectionLSHModel(BucketedRandomProjectionLSH): ...
