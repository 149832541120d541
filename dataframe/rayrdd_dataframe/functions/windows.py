"""Functions that exist only over a window."""

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import FALSE, NULL, Aggregate, Expr, Literal
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.coercion import ensure
from rayrdd_dataframe.functions.registry import function

_INT, _DOUBLE = T.IntegerType(), T.DoubleType()
_ONE = Literal(1, _INT)


def _register_ranking(shown: str, kind: T.DataType) -> None:
    @function(shown.lower(), display=lambda: f"{shown}()")
    def ranking() -> Expr:
        return Aggregate(shown.lower(), (), kind, nullable=False, needs_window=True)


_register_ranking("row_number", _INT)
_register_ranking("RANK", _INT)
_register_ranking("DENSE_RANK", _INT)
_register_ranking("PERCENT_RANK", _DOUBLE)
_register_ranking("cume_dist", _DOUBLE)


@function("ntile", display=lambda buckets="1": f"ntile({buckets})")
def _ntile(buckets: Expr = _ONE) -> Expr:
    count = Literal(options.whole_number(buckets, "buckets", least=1), _INT)
    return Aggregate("ntile", (count,), _INT, nullable=False, needs_window=True)


def _register_shift(name: str) -> None:
    def display(value: str, offset: str = "1", default: str = "NULL", *_: str) -> str:
        return f"{name}({value}, {offset}, {default})"

    @function(name, display=display)
    def shift(
        value: Expr, offset: Expr = _ONE, default: Expr = NULL, ignore_nulls: Expr = FALSE
    ) -> Expr:
        rows = Literal(options.whole_number(offset, "offset"), _INT)
        return Aggregate(
            name,
            (value, rows, ensure(default, value.type)),
            value.type,
            nullable=value.nullable or default.nullable,
            ignore_nulls=options.flag(ignore_nulls, "ignoreNulls"),
            needs_window=True,
        )


_register_shift("lag")
_register_shift("lead")


def _nth_value_name(value: str, offset: str, ignore_nulls: str = "false") -> str:
    return f"nth_value({value}, {offset})" + " ignore nulls" * (ignore_nulls == "true")


@function("nth_value", display=_nth_value_name)
def _nth_value(value: Expr, offset: Expr, ignore_nulls: Expr = FALSE) -> Expr:
    place = Literal(options.whole_number(offset, "offset", least=1), _INT)
    skips = options.flag(ignore_nulls, "ignoreNulls")
    return Aggregate("nth_value", (value, place), value.type, ignore_nulls=skips)
