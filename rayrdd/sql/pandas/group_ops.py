"""Python functions over whole groups."""

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rayrdd.errors import PySparkTypeError, PySparkValueError
from rayrdd.sql.pandas.typehints import PandasUDFType, takes_iterator
from rayrdd.sql.shipping import Frozen, as_schema, name_of, options_of
from rayrdd_dataframe import syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer import transforms
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.analyzer.resolver import Context
from rayrdd_dataframe.python.function import Form, PythonFunction
from rayrdd_dataframe.streaming.calls import with_state

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame


class PandasGroupedOpsMixin:
    """The methods of `GroupedData` that take a Python function."""

    _df: "DataFrame"

    def _plain_keys(self) -> Sequence[syntax.Node]:
        raise NotImplementedError

    def applyInPandas(self, func: Callable[..., Any], schema: T.StructType | str) -> "DataFrame":
        """The frames that `func` makes of each group's frame, whose rows keep their order.

        With two parameters, it gets the key first, as a tuple. If the group's parameter is hinted
        as an iterator, it gets and yields batches, and the group need not fit in memory.

        >>> df.groupBy("city").applyInPandas(lambda rows: rows.nlargest(3, "rain"), df.schema)
        """
        return _applied([self], "pandas", func, schema)

    def applyInArrow(self, func: Callable[..., Any], schema: T.StructType | str) -> "DataFrame":
        """As `applyInPandas`, with Arrow tables, or with iterators of record batches."""
        return _applied([self], "arrow", func, schema)

    def applyInPandasWithState(
        self,
        func: Callable[..., Any],
        outputStructType: T.StructType | str,
        stateStructType: T.StructType | str,
        outputMode: str,
        timeoutConf: str,
    ) -> "DataFrame":
        """For a stream: the frames that `func(key, frames, state)` yields for each key of a batch.

        `state` is a `GroupState`, which keeps a tuple between batches. `timeoutConf` is one of
        `GroupStateTimeout`, and `outputMode` is the query's own: "append" or "update".
        """
        options = options_of(self._df._session)
        function = PythonFunction(
            name_of(func), Frozen(func), as_schema(outputStructType), "pandas", options
        )
        state = as_schema(stateStructType)
        return self._df._apply(
            with_state, self._plain_keys(), function, state, outputMode, timeoutConf
        )

    def apply(self, udf: Any) -> "DataFrame":
        """The former `applyInPandas`, for a `pandas_udf` of the kind `GROUPED_MAP`."""
        if getattr(udf, "evalType", None) != PandasUDFType.GROUPED_MAP:
            raise PySparkTypeError(
                "apply takes a pandas_udf of the kind GROUPED_MAP.", "INVALID_UDF_EVAL_TYPE"
            )
        return self.applyInPandas(udf.func, udf.returnType)

    def cogroup(self, other: "PandasGroupedOpsMixin") -> "PandasCogroupedOps":
        """Pair each group with the one of `other` that has the same key."""
        return PandasCogroupedOps(self, other)


class PandasCogroupedOps:
    """What `GroupedData.cogroup` returns."""

    def __init__(self, gd1: PandasGroupedOpsMixin, gd2: PandasGroupedOpsMixin) -> None:
        self._sides = gd1, gd2

    def applyInPandas(self, func: Callable[..., Any], schema: T.StructType | str) -> "DataFrame":
        """The frames that `func` makes of each key's two, of which one may be empty.

        With three parameters, it gets the key first, as a tuple.
        """
        return _applied(self._sides, "pandas", func, schema)

    def applyInArrow(self, func: Callable[..., Any], schema: T.StructType | str) -> "DataFrame":
        """As `applyInPandas`, with Arrow tables."""
        return _applied(self._sides, "arrow", func, schema)


def _applied(
    sides: Sequence[PandasGroupedOpsMixin],
    form: Form,
    func: Callable[..., Any],
    schema: T.StructType | str,
) -> "DataFrame":
    first, *others = sides
    count = len(inspect.getfullargspec(func).args) - _bound_parameters(func)
    if count not in (len(sides), len(sides) + 1):
        raise PySparkValueError(
            f"The function must take {len(sides)} table(s), and perhaps the key before them, but "
            f"it has {count} parameters.",
            "INVALID_PANDAS_UDF",
        )
    function = PythonFunction(
        name_of(func),
        Frozen(func),
        as_schema(schema),
        form,
        options_of(first._df._session),
        iterates=not others and takes_iterator(func),
        takes_key=count > len(sides),
    )

    def transform(relation: Relation, context: Context) -> Relation:
        theirs = [(first._df._relation_of(one._df), one._plain_keys()) for one in others]
        return transforms.over_groups([(relation, first._plain_keys()), *theirs], function, context)

    return first._df._apply(transform)


def _bound_parameters(func: Callable[..., Any]) -> int:
    """`getfullargspec` counts the `self` of a method, and of an object that can be called."""
    return inspect.ismethod(func) or inspect.isfunction(type(func).__call__)
