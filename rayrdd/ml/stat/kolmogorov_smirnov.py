"""Testing whether numbers come from a normal distribution."""

from functools import partial

import numpy as np
import pyarrow as pa
from scipy import special

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.blocks import batches, total
from rayrdd.ml.entries import numbers_of
from rayrdd.sql.dataframe import DataFrame

_RESULT = "pValue double not null, statistic double not null"


class KolmogorovSmirnovTest:
    """The two-sided test of one sample."""

    @staticmethod
    def test(dataset: DataFrame, sampleCol: str, distName: str, *params: float) -> DataFrame:
        """One row of `pValue` and `statistic`.

        `distName` is "norm", and `params` are its mean and standard deviation, by default 0 and 1.
        """
        from scipy.stats import kstwo

        if distName != "norm" or (params and not (len(params) == 2 and params[1] > 0)):
            raise IllegalArgumentException(
                'The distribution is "norm", alone or with a mean and a positive standard '
                f"deviation; not {distName!r} with {list(params)}."
            )
        sample = dataset.select(columns.numbers(dataset, sampleCol).alias("value"))
        count = total(batches(sample, sample["value"]), len)
        measure = partial(_gaps, sampleCol, count, *(params or (0, 1)))
        runs = batches(sample.orderBy("value"), sample["value"]).map(measure).collect()
        lengths, least, most = np.array(runs).T
        before = (lengths.cumsum() - lengths) / count
        gap = float(max((most - before).max(), (before + 1 / count - least).max()))
        return dataset.sparkSession.createDataFrame([(float(kstwo.sf(gap, count)), gap)], _RESULT)


def _gaps(
    name: str, count: int, mean: float, deviation: float, run: pa.RecordBatch
) -> tuple[int, float, float]:
    """A sorted run's length, and how far the distribution is above it if no rows came before."""
    values = numbers_of(run[0], name)
    gaps = special.ndtr((values - mean) / deviation) - np.arange(len(values)) / count
    return len(values), gaps.min(), gaps.max()
