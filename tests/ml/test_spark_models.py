"""Every case in scripts/comparison/models gives what real Spark gave."""

import pytest

from model_cases import FAMILIES, Engine, answers_of, cases_of, plain


@pytest.fixture(scope="module")
def spark(lasting_spark):
    return lasting_spark


@pytest.mark.parametrize(
    ("family", "name", "partitions"),
    [
        (family, name, partitions)
        for family in FAMILIES
        for name, case in cases_of(family).items()
        for partitions in case.partitions
    ],
)
def test_a_case_agrees_with_spark(spark, family, name, partitions):
    case, sparks = cases_of(family)[name], answers_of(family)[name]
    ours = plain(case(Engine(spark, partitions)))
    assert case.agrees(ours, sparks), f"rayrdd: {ours}\nSpark:  {sparks}"
