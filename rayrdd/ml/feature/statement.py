"""A query as a stage."""

from rayrdd.ml.base import Transformer
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Declared
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame


class SQLTransformer(Transformer, Storable):
    """Runs a query in which the table `__THIS__` is the data.

    >>> SQLTransformer(statement="SELECT *, ln(rain) AS damp FROM __THIS__").transform(df)
    """

    statement = Declared("The query.", TypeConverters.toString)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        # Only here, since importing the parser would slow every program of features.
        from rayrdd.sql.statements import run

        # Bound as a name, so that a literal which spells it is left alone, and no view is made.
        return run(dataset.sparkSession, self._get(self.statement), None, {}, __this__=dataset)
