"""Drawing a sample: each row's chance, and the nested sizes.

A size is a `cap`: how many rows it takes of each stratum, on average. A row has a `span`, and its
chance is cap / span, or 1 if that is near to 1 or above. One random number for each row settles all
the sizes, so each is part of the next.

An ordinary row's span is the number of rows in its stratum. That of an outlier is less, in
proportion to how far out it lies, so that no row that may be missed matters much to a total.
"""

import hashlib
import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer import selection
from rayrdd_dataframe.approximate.estimating import Hold, Run
from rayrdd_dataframe.expressions import Attribute, Expr, Literal, call
from rayrdd_dataframe.functions.registry import apply
from rayrdd_dataframe.functions.templates import native
from rayrdd_dataframe.plan import Extend, Filter, Join, Plan, named, scan

_DOUBLE, _INTEGER = T.DoubleType(), T.IntegerType()
# Whatever the fraction, a stratum keeps this many rows.
_LEAST_CAP = 100
# With a higher chance, so few rows would be left out that their sum is far from normal.
_HIGHEST_CHANCE = 0.8
# A smaller size would be no quicker to read.
_LEAST_NESTED_CAP = 1000
_DEFAULT_ROWS, _DEFAULT_FRACTIONS = 1_000_000, (0.01, 0.1)
# In mean deviations from the stratum's mean. Hardly any of a normal distribution lies further out.
_OUTLYING = 3
# In mean magnitudes, so that at most a hundredth of the rows can be giants.
_GIANT = 100


def default_fraction(rows: int) -> float:
    least, most = _DEFAULT_FRACTIONS
    return min(max(_DEFAULT_ROWS / max(rows, 1), least), most)


def caps(sizes: npt.NDArray[np.int64], fraction: float) -> list[int]:
    """Each twice the one before, up to the cap that takes `fraction` of strata of these sizes."""
    candidates, wanted = range(int(sizes.max(initial=0))), fraction * sizes.sum()
    largest = bisect_left(candidates, wanted, key=lambda cap: np.minimum(sizes, cap).sum())
    found = [max(largest, _LEAST_CAP)]
    while found[0] >= 2 * _LEAST_NESTED_CAP:
        found.insert(0, found[0] // 2)
    return found


def certain_span(cap: int) -> float:
    """The largest span that is sure to be drawn. A stratum of no more rows is whole."""
    return cap / _HIGHEST_CHANCE


def is_certain(span: Expr, cap: int) -> Expr:
    return logic.compare("<=", native(span, _DOUBLE), _number(certain_span(cap)))


def weight(span: Expr, cap: int) -> Expr:
    """How many of the table's rows a drawn one stands for."""
    inverse = call("/", "({0} / {1})", _DOUBLE, span, _number(cap))
    return logic.case([(is_certain(span, cap), _number(1))], inverse)


class Survey:
    """A table's strata, and in each the middle and the spread of every column of numbers."""

    def __init__(
        self,
        table: Plan,
        columns: Sequence[Attribute],
        strata: Sequence[Attribute],
        run: Run,
        hold: Hold,
    ) -> None:
        """This takes one pass over the table."""
        self._table, self._strata, self._run, self._hold = table, strata, run, hold
        numbers = [one for one in columns if isinstance(one.type, T.NumericType)]
        self._values = [native(one, _DOUBLE) for one in dict.fromkeys(numbers) if one not in strata]
        means = [(_mean(one), _mean(apply("abs", one))) for one in self._values]
        self._measure(table, means)

    @property
    def sizes(self) -> npt.NDArray[np.int64]:
        return np.asarray(self.strata[-1].to_numpy(), np.int64)

    def drawn(self, caps: Sequence[int], seed: int) -> tuple[Plan, Attribute, Attribute]:
        """The table's rows in the largest size, with each one's span and its smallest size.

        This takes a second pass, and the plan is a third.
        """
        if self._values:
            figures = [_middle_and_spread(one, *own) for one, own in zip(self._values, self._pairs)]
            self._measure(self._joined(self._table), figures)
        # With many columns the bar is higher, or most rows would be outliers in one of them.
        bar = max(_OUTLYING, math.sqrt(len(self._values)))
        boosts = [_boost(one, *own, bar) for one, own in zip(self._values, self._pairs)]
        highest = apply("greatest", _number(1), *boosts) if boosts else _number(1)
        span = named(call("/", "({0} / {1})", _DOUBLE, self._size, highest))

        # The table's own values may come from `rand` with this very seed.
        hashed = int.from_bytes(hashlib.sha256(f"sample {seed}".encode()).digest()[:7])
        rand = apply("rand", Literal(hashed, T.LongType()))
        plan, (draw,) = selection.scalars(self._table, [rand])
        priority = named(apply("*", draw, span[0]))
        plan = Extend(Extend(self._joined(plan), (span,)), (priority,))
        tests = [
            logic.any_of([logic.compare("<", priority[0], _number(cap)), is_certain(span[0], cap)])
            for cap in caps
        ]
        size = named(logic.case([(one, Literal(at, _INTEGER)) for at, one in enumerate(tests)]))
        return Extend(Filter(plan, tests[-1]), (size,)), span[0], size[0]

    def _measure(self, rows: Plan, pairs: Sequence[tuple[Expr, Expr]]) -> None:
        """Compute each stratum's size, and a pair of aggregates for each column of numbers."""
        figures = [apply("count", _number(1)), *(one for pair in pairs for one in pair)]
        plan, values, _ = selection.aggregate(rows, self._strata, None, figures)
        items = tuple(map(named, values))
        columns = [*self._strata, *(column for column, _ in items)]
        table = self._run(Extend(plan, items), columns)
        #: The physical columns of the strata's keys, and then of their sizes.
        self.strata = table.columns[: len(self._strata) + 1]
        schema = T.StructType([T.StructField(one.name, one.type) for one in columns])
        self._known = scan(self._hold(table, schema))
        self._size, *rest = self._known.output[len(self._strata) :]
        self._pairs = list(zip(rest[::2], rest[1::2]))

    def _joined(self, rows: Plan) -> Plan:
        keys = map(logic.same, self._strata, self._known.output)
        return Join(rows, self._known, "inner", logic.all_of(keys))


def _middle_and_spread(value: Expr, mean: Expr, magnitude: Expr) -> tuple[Expr, Expr]:
    """The mean and the mean deviation, but for giants, beside which no other value would lie out.

    The others' own deviation would take one more pass, but it is at most twice their magnitude.
    """
    limit = apply("*", magnitude, _number(_GIANT))
    ordinary = logic.case([(logic.compare("<=", apply("abs", value), limit), value)])
    deviation = _mean(apply("abs", apply("-", value, mean)))
    template = "least({0}, nullif(2 * {1}, 0))"
    spread = call(
        "least", template, _DOUBLE, deviation, _mean(apply("abs", ordinary)), strict=False
    )
    return _mean(ordinary), spread


def _boost(value: Expr, middle: Expr, spread: Expr, bar: float) -> Expr:
    """How many times an ordinary row's chance the value calls for. One NaN decides a whole sum."""
    template = (
        "CASE WHEN isfinite({0}) THEN abs({0} - {1}) / nullif({2} * {3}, 0) "
        "WHEN {0} IS NOT NULL THEN 'inf'::DOUBLE END"
    )
    return call("boost", template, _DOUBLE, value, middle, spread, _number(bar), strict=False)


def _mean(value: Expr) -> Expr:
    """Of the finite values."""
    template = "CASE WHEN isfinite({0}) THEN {0} END"
    return apply("avg", call("finite", template, _DOUBLE, value, nullable=True))


def _number(value: float) -> Expr:
    return Literal(float(value), _DOUBLE)
