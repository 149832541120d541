"""The compiler's part in approximate queries, by itself: their clauses, and their intervals."""

import numpy as np
import pytest

from rayrdd_dataframe import commands
from rayrdd_dataframe.approximate import drawing, intervals
from rayrdd_dataframe.errors import ParseException
from rayrdd_dataframe.parser import parse_query, parse_statement
from rayrdd_dataframe.queries import Approximate, Tolerance

FIVE, TWO = Tolerance(error=0.05), Tolerance(seconds=2.0)


@pytest.mark.parametrize(
    ("text", "clause", "tolerance"),
    [
        ("SELECT avg(x) FROM t {}", "ERROR WITHIN 5%", FIVE),
        ("SELECT avg(x) {}", "error within 5 percent at confidence 95%", FIVE),
        ("SELECT avg(x) FROM t error {}", "WITHIN 2 SECONDS", TWO),
        ("SELECT avg(x) FROM t within {}", "WITHIN 2000 MILLISECONDS", TWO),
        ("SELECT avg(x) FROM (TABLE t) {}", "ERROR WITHIN .5%", Tolerance(0.005)),
        ("SELECT avg(x) FROM t GROUP BY error {} ORDER BY 1", "ERROR WITHIN 5%", FIVE),
        ("SELECT avg(x) FROM t GROUP BY error {} HAVING within", "WITHIN 2 SECONDS", TWO),
        ("SELECT 1 FROM t ORDER BY 1 DESC LIMIT 3 {}", "ERROR WITHIN 5%", FIVE),
        ("SELECT 1 FROM t LATERAL VIEW explode(a) v {}", "WITHIN 2 SECONDS", TWO),
        (
            "SELECT 1 UNION SELECT 2 {}",
            "WITHIN 2 SECOND AT CONFIDENCE 50%",
            Tolerance(None, 2.0, 0.5),
        ),
        ("SELECT percentile_cont(1) WITHIN GROUP (ORDER BY x) {}", "WITHIN 2 SECONDS", TWO),
    ],
)
def test_a_clause_wraps_the_query_that_it_stands_in(text, clause, tolerance):
    without = parse_query(text.format(""))
    assert repr(parse_query(text.format(clause))) == repr(Approximate(without, tolerance))


def test_the_new_words_are_still_names():
    text = "SELECT error within, sample error FROM sample error JOIN error within GROUP BY within"
    quoted = " ".join(
        f"`{one}`" if one.islower() else one for one in text.replace(",", " ,").split()
    )
    assert repr(parse_query(text)) == repr(parse_query(quoted))
    assert parse_statement("REFRESH sample") == commands.RefreshPath("sample")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("SELECT 1 ERROR WITHIN 0.05", "'%'"),
        ("SELECT 1 ERROR WITHIN 0%", "above 0%"),
        ("SELECT 1 ERROR WITHIN 5% AT CONFIDENCE 100%", "below 100%"),
        ("SELECT 1 WITHIN 2 DAYS", "SECONDS"),
        ("SELECT 1 ERROR WITHIN 5% WITHIN 2 SECONDS", "one bound"),
        ("CREATE SAMPLE s ON t FRACTION 1.5", "at most 1"),
        ("CREATE SAMPLE s ON t SEED 1 SEED 2", "once each"),
        ("CREATE TEMP SAMPLE s ON t", "as long as"),
    ],
)
def test_mistakes(text, complaint):
    with pytest.raises(ParseException, match=complaint):
        parse_statement(text)


def test_sizes_double_up_to_the_fraction():
    assert drawing.caps(np.array([50, 100_000, 99_950]), 0.1) == [1246, 2493, 4987, 9975]
    assert drawing.caps(np.array([3, 500]), 0.01) == [100]


def first_narrow_enough(population, draws, estimate):
    """As a query does, from ever larger sizes."""
    for chance in 0.01, 0.02, 0.04, 0.08, 0.16, 0.32:
        values = np.sort(population[draws < chance])
        found = intervals.Intervals(*estimate(values, np.full(len(values), 1 / chance)))
        if found.relative_errors() <= 0.1:
            return found
    return None


STANDARD = intervals.Standard(intervals.critical_value(0.95))


def total(x, w):
    parts = w * (w - 1) * x**2
    return intervals.around((w * x).sum(), parts.sum(), (parts**2).sum(), STANDARD)


def mean(x, w):
    seconds = [(w * (w - 1) * x**k).sum() for k in range(3)]
    fourths = [((w * (w - 1)) ** 2 * x**k).sum() for k in range(5)]
    return intervals.of_mean(w.sum(), (w * x).sum(), seconds, fourths, STANDARD)


def decile(x, w):
    return intervals.of_quantile(x, w, 0.9, STANDARD.critical)


@pytest.mark.parametrize("shape", ["uniform", "exponential", "lognormal"])
@pytest.mark.parametrize(
    ("estimate", "exact"),
    [(total, np.sum), (mean, np.mean), (decile, lambda x: np.quantile(x, 0.9))],
)
def test_intervals_hold_though_a_query_stops_at_the_first_narrow_one(shape, estimate, exact):
    random = np.random.default_rng(7)
    population = getattr(random, shape)(size=20_000)
    truth = exact(population)
    trials = (first_narrow_enough(population, random.random(20_000), estimate) for _ in range(500))
    held = [one.low <= truth <= one.high for one in trials if one]
    assert len(held) > 250
    assert 0.93 <= np.mean(held) <= 0.995


@pytest.mark.parametrize(
    "values", [[0.1] * 900, [1.0] * 899 + [1e4], [1.0, 2.0] * 5, [np.inf] * 900]
)
def test_no_interval_comes_of_values_that_say_little(values):
    found = mean(np.array(values), np.full(len(values), 10.0))
    assert np.isnan([found.low, found.high]).all()
