"""The analyzer's way to tables, views, functions and variables."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from rayrdd.errors import AnalysisException
from rayrdd.sql.io.formats import ENCODERS, as_options
from rayrdd.sql.warehouse import caching, reading
from rayrdd.sql.warehouse.delta_tables import as_logged
from rayrdd.sql.warehouse.entries import Name, Routine, Scope, Table, View
from rayrdd.sql.warehouse.names import (
    Bindings,
    Names,
    TemporaryView,
    not_found,
    session_name,
)
from rayrdd.sql.warehouse.sql_functions import SqlFunction
from rayrdd_dataframe import settings, syntax
from rayrdd_dataframe.analyzer import operators
from rayrdd_dataframe.analyzer.assignment import is_lossless
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.analyzer.resolver import Context, Resolver, Selected
from rayrdd_dataframe.analyzer.sql import analyze, one_row
from rayrdd_dataframe.commands import DELTA, Parts
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.registry import FUNCTIONS, Function
from rayrdd_dataframe.parser import parse_query
from rayrdd_dataframe.plan import Numbered
from rayrdd_dataframe.queries import TIMESTAMP_AS_OF, VERSION_AS_OF, Query
from rayrdd_storage.access import masked

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession

Temporary = tuple[str, Name]
"""A session's own "view", "function" or "variable"."""
Read = tuple[Callable[["Lookup"], object], object]
"""A look-up to repeat, and the answer that it gave."""

# The read of what only a cache holds still, such as a list of files. It never agrees.
_PASSING: Read = (lambda _: False, True)
# With the offset, since the hour before a clock is put back comes twice.
_INSTANT = syntax.Constant("yyyy-MM-dd HH:mm:ss.SSSSSSXXX")


class _Analysis(NamedTuple):
    definition: object
    relation: Relation
    #: It holds while these give the same answers.
    reads: Sequence[Read] = ()


@dataclass(frozen=True)
class Lookup:
    """The names as one statement sees them, or as the text of one view or function does."""

    names: Names
    bindings: Bindings = field(default_factory=Bindings)
    #: Where plain names are, if not in the current database.
    database: str | None = None
    #: The temporary things that it may see, if not all: later ones must not change a view.
    visible: frozenset[Temporary] | None = None
    #: The views and functions whose text is being analyzed around this.
    within: tuple[Temporary, ...] = ()
    temporaries: set[Temporary] = field(default_factory=set)
    reads: list[Read] = field(default_factory=list)

    @property
    def session(self) -> "SparkSession":
        return self.names.session

    @property
    def context(self) -> Context:
        return Context(
            analyze,
            self.table,
            self.session.sparkContext.defaultParallelism,
            ctes=self.bindings.tables,
            parameters=self.bindings.parameters,
            routine=self.routine,
            variable=self.variable,
            table_function=self.table_function,
            qualifier=self.qualifier,
        )

    @property
    def scope(self) -> Scope:
        current = settings.current()
        return Scope(current.database, current.ansi, current.time_zone)

    def query(self, query: Query) -> Relation:
        return analyze(query, self.context)

    def expression(self, node: syntax.Node) -> Expr:
        return Resolver(one_row(), self.context).resolve(node)

    def table(self, parts: Parts) -> Relation:
        """The same relation for as long as the name means the same, so that its cache is found."""
        if (found := self._entry(parts)) is None:
            return self.table_with(parts, {})
        relation = self.relation(found)
        self.reads.append((lambda again: again.table(parts), relation))
        return relation

    def table_with(self, parts: Parts, given: Mapping[str, str]) -> Relation:
        """A table, or files as in parquet.`/path`, read with these options. A view takes none."""
        found = self._entry(parts)
        if found is None and (len(parts) != 2 or parts[0].lower() not in (*ENCODERS, DELTA)):
            raise not_found(parts)
        format = parts[0].lower() if found is None else getattr(found, "format", None)
        if format != DELTA and as_options(given).get(VERSION_AS_OF, TIMESTAMP_AS_OF) is not None:
            raise AnalysisException(
                "Only a Delta table has earlier versions.", "UNSUPPORTED_FEATURE.TIME_TRAVEL"
            )
        self.reads.append(_PASSING)
        if found is None:
            return self.session.read.options(**given).load(parts[1], format)._relation
        if isinstance(found, Table):
            return reading.relation_of(self.names, found, self.context, given)
        return self.relation(found)

    def relation(self, entry: TemporaryView | Table | View) -> Relation:
        relation = self._analyzed(entry)
        self.names.mentions.setdefault(relation.plan, {})[entry.name] = relation.attributes
        return relation

    def _analyzed(self, entry: TemporaryView | Table | View) -> Relation:
        if isinstance(entry, Table):
            return self._table(as_logged(entry))
        self._refuse_cycle(("view", entry.name))
        if isinstance(entry, View):
            return self._view(entry.name, entry, Bindings(), frozenset())
        if isinstance(entry.content, Relation):
            return entry.content
        return self._view(entry, entry.content, entry.bindings, entry.temporaries)

    def qualifier(self, parts: Parts) -> Parts:
        found = self._entry(parts)
        return (
            (*found.name.parts[:-1], parts[-1])
            if isinstance(found, Table | View)
            else tuple(map(masked, parts))
        )

    def routine(self, name: str) -> Function | None:
        if name in FUNCTIONS and name not in self.session._routines:
            return None
        found = self._routine(name)
        self.reads.append((lambda again: again._routine(name), found))
        if isinstance(found, Routine):
            return SqlFunction.of(found, self, frozenset())
        if isinstance(found, SqlFunction):
            return SqlFunction.of(found.routine, self, found.temporaries)
        return found

    def table_function(self, call: syntax.Call, context: Context) -> Relation | None:
        if call.name in (VERSION_AS_OF, TIMESTAMP_AS_OF):
            return self._past(call.name, *call.arguments)
        found = self.routine(call.name.lower())
        return found.rows(call, context) if isinstance(found, SqlFunction) else None

    def variable(self, parts: Parts) -> tuple[Expr, Parts] | None:
        for length in range(min(len(parts), 3), 0, -1):
            name = session_name(parts[:length]) or ""
            if name in self.names.variables and self._sees("variable", Name("", name)):
                found = self.names.variables[name].value, parts[length:]
                self.reads.append((lambda again: again.variable(parts), found))
                return found
        return None

    @contextlib.contextmanager
    def inside(
        self, what: Temporary, scope: Scope, visible: frozenset[Temporary] | None
    ) -> Iterator["Lookup"]:
        """The look-up for the text of a view or a function, under the settings of its making."""
        self._refuse_cycle(what)
        with settings.compiling(
            replace(settings.current(), ansi=scope.ansi, time_zone=scope.time_zone)
        ):
            yield Lookup(self.names, Bindings(), scope.database, visible, (*self.within, what))

    def agrees(self, reads: Sequence[Read]) -> bool:
        """Whether these look-ups still give the same answers."""
        return all(read(self) == answer for read, answer in reads)

    def refuse_temporaries(self, name: Name) -> None:
        for kind, other in sorted(self.temporaries):
            raise AnalysisException(
                f"{name} would outlast the temporary {kind} {other} that it uses. Make both "
                "temporary, or neither.",
                "INVALID_TEMP_OBJ_REFERENCE",
            )

    def _past(self, option: str, name: syntax.Node, moment: syntax.Node) -> Relation:
        assert isinstance(name, syntax.Name)
        if option == TIMESTAMP_AS_OF:
            moment = syntax.Call("date_format", (moment, _INSTANT))
        value = self.expression(moment)
        if not options.is_constant(value) or (stated := options.value_of(value)) is None:
            raise AnalysisException(
                "AS OF takes a constant that is not null.", "INVALID_TIME_TRAVEL_TIMESTAMP_EXPR"
            )
        return self.table_with(name.parts, {option: str(stated)})

    def _refuse_cycle(self, what: Temporary) -> None:
        if what in self.within:
            path = " -> ".join(str(name) for _, name in (*self.within, what))
            condition = "USER_DEFINED_FUNCTIONS.CYCLIC_FUNCTION_REFERENCE"
            raise AnalysisException(
                f"The {what[0]} {what[1]} would be made from itself: {path}.",
                "RECURSIVE_VIEW" if what[0] == "view" else condition,
            )

    def _sees(self, kind: str, name: Name) -> bool:
        if is_seen := self.visible is None or (kind, name) in self.visible:
            self.temporaries.add((kind, name))
        return is_seen

    def _entry(self, parts: Parts) -> TemporaryView | Table | View | None:
        if (view := self.names.temporary(parts)) and self._sees("view", view.name):
            return view
        return self.names.store.read().entry(self.names.qualified(parts, self.database))

    def _routine(self, name: str) -> Function | Routine | None:
        parts = name.split(".")
        key = session_name(parts) or ""
        if key in self.session._routines and self._sees("function", Name("", key)):
            return self.session._routines[key]
        if parts[:-1] in ([], ["builtin"], ["system", "builtin"]) and parts[-1] in FUNCTIONS:
            return FUNCTIONS[parts[-1]]
        stored, databases = self.names.qualified(parts, self.database), self.names.store.read()
        if stored.database not in databases:
            return None
        return databases[stored.database].routines.get(stored.name)

    def _table(self, table: Table) -> Relation:
        definition = table.identity, table.schema.json(), table.location, dict(table.options)
        known = self.names.analyses.get(table.name)
        if known and known.definition == definition:
            relation: Relation = known.relation
            return relation
        relation = reading.relation_of(self.names, table, self.context, {})
        return self._remember(table.name, _Analysis(definition, relation))

    def _view(
        self, key: object, view: View, bindings: Bindings, visible: frozenset[Temporary]
    ) -> Relation:
        with self.inside(("view", view.name), view.scope, visible) as inner:
            # The current database is part of it for the sake of current_database().
            known, definition = self.names.analyses.get(key), (view, self.session._database)
            if known and known.definition == definition:
                is_cached = self.session._executor.cached(known.relation) is not None
                reads = [one for one in known.reads if not is_cached or one != _PASSING]
                if inner.agrees(reads):
                    relation: Relation = known.relation
                    return relation
            inner = replace(inner, bindings=bindings, reads=[])
            relation = _in_shape(view, inner.query(parse_query(view.text)))
        if any(isinstance(one, Numbered) for one in relation.plan.walk()):
            inner.reads.append(_PASSING)  # Each mention draws its own numbers.
        return self._remember(key, _Analysis(definition, relation, inner.reads))

    def _remember(self, key: Any, analysis: _Analysis) -> Relation:
        if known := self.names.analyses.get(key):
            caching.hand_over(self.session, known.relation, analysis.relation)
        self.names.analyses[key] = analysis
        return analysis.relation


def _in_shape(view: View, relation: Relation) -> Relation:
    """The columns that the view was made with, though the tables under it may have changed."""
    if view.schema_mode == "EVOLUTION":
        return relation
    unused, items = list(relation.fields), []
    for name, column in zip(view.query_columns, view.schema):
        found = next((one for one in unused if one.name.lower() == name.lower()), None)
        if found is None:
            raise AnalysisException(
                f"The query of the view {view.name} no longer has the column `{name}`. Create the "
                "view again.",
                "INCOMPATIBLE_VIEW_SCHEMA_CHANGE",
            )
        unused.remove(found)
        value: Expr = found.attribute
        is_changed = value.type.toNullable() != column.dataType.toNullable()
        if is_changed and view.schema_mode != "TYPE EVOLUTION":
            if view.schema_mode == "BINDING" and not is_lossless(value.type, column.dataType):
                raise AnalysisException(
                    f"The column `{name}` of the view {view.name} has changed its type.",
                    "CANNOT_UP_CAST_DATATYPE",
                )
            value = cast(value, column.dataType.toNullable())
        items.append(Selected(value, (column.name,), None, column.metadata))
    return operators.selected(relation, items).qualified()
