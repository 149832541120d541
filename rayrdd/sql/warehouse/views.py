"""Making and changing views, and the statements about caches."""

from dataclasses import replace

from rayrdd.core.storagelevel import StorageLevel
from rayrdd.errors import AnalysisException, IllegalArgumentException
from rayrdd.sql import stores
from rayrdd.sql.io.listing import file_errors
from rayrdd.sql.warehouse import caching, creating
from rayrdd.sql.warehouse.dispatch import carry_out
from rayrdd.sql.warehouse.entries import Name, Table, View
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd.sql.warehouse.names import (
    GLOBAL,
    Bindings,
    Names,
    TemporaryView,
    check_free,
    temporary_name,
)
from rayrdd.sql.warehouse.reading import queried
from rayrdd.sql.warehouse.store import Databases
from rayrdd_dataframe import commands
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.commands import Parts
from rayrdd_dataframe.parser import parse_query
from rayrdd_storage.paths import resolve


def temporary(parts: Parts, is_global: bool, content: Relation | View) -> TemporaryView:
    return TemporaryView(Name(GLOBAL * is_global, temporary_name(parts)), parts[-1], content)


def put_temporary(view: TemporaryView, may_replace: bool, names: Names) -> None:
    views = names.views(view.name.database)
    if old := views.get(view.name.name):
        if not may_replace:
            raise AnalysisException(
                f"The view {view.name} exists already.", "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS"
            )
        if analysis := names.analyses.pop(old, None):
            names.session._executor.uncache(analysis.relation)
        view.samples.update(old.samples)  # They are stale now, but can be refreshed.
    views[view.name.name] = view


def drop_temporary(view: TemporaryView, names: Names) -> None:
    """Its cache and its samples go with it."""
    del names.views(view.name.database)[view.name.name]
    view.drop_samples()
    if analysis := names.analyses.pop(view, None):
        names.session._executor.uncache(analysis.relation)
    elif isinstance(view.content, Relation):
        names.session._executor.uncache(view.content)


def rename_temporary(view: TemporaryView, parts: Parts, names: Names) -> None:
    is_global = view.name.database == GLOBAL
    own = parts[1:] if is_global and len(parts) == 2 and parts[0].lower() == GLOBAL else parts
    renamed = replace(view, name=Name(view.name.database, temporary_name(own)), label=own[-1])
    put_temporary(renamed, False, names)
    del names.views(view.name.database)[view.name.name]
    if analysis := names.analyses.pop(view, None):
        names.analyses[renamed] = analysis


@carry_out.register
def _create(command: commands.CreateView, lookup: Lookup) -> None:
    names = lookup.names
    if command.is_temporary:
        name = Name(GLOBAL * command.is_global, temporary_name(command.name))
        # Without OR REPLACE, it is the name being taken that is wrong, and not a cycle.
        inner = Lookup(names, lookup.bindings, within=(("view", name),) * command.replace)
        view = temporary(command.name, command.is_global, _analyzed(name, command, inner))
        view = replace(view, bindings=lookup.bindings, temporaries=frozenset(inner.temporaries))
        put_temporary(view, command.replace, names)
        return
    name = names.qualified(command.name)

    def is_wanted(databases: Databases) -> bool:
        old = databases.entry(name)
        if command.replace and isinstance(old, Table):
            raise AnalysisException(f"{name} is a table.", "EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE")
        if old is None or not (command.replace or command.if_not_exists):
            check_free(databases, name)
        return old is None or command.replace

    if is_wanted(names.store.read()):
        inner = Lookup(names, Bindings(), within=(("view", name),))
        stored = _analyzed(name, command, inner)
        inner.refuse_temporaries(name)
        with names.store.changing() as databases:
            if is_wanted(databases):
                databases.put(stored)


def _analyzed(name: Name, command: commands.CreateView, lookup: Lookup) -> View:
    relation = lookup.query(parse_query(command.text))
    columns = command.columns or [(one, None) for one in relation.names]
    if len(columns) != len(relation.fields):
        problem = "TOO_MANY" if len(relation.fields) > len(columns) else "NOT_ENOUGH"
        raise AnalysisException(
            f"{name} names {len(columns)} columns, but its query has {len(relation.fields)}.",
            f"CREATE_VIEW_COLUMN_ARITY_MISMATCH.{problem}_DATA_COLUMNS",
        )
    if not command.is_temporary and len({one.lower() for one, _ in columns}) < len(columns):
        raise AnalysisException(f"{name} has two columns of one name.", "COLUMN_ALREADY_EXISTS")
    schema = T.StructType(
        T.StructField(
            label,
            one.dataType,
            one.nullable,
            one.metadata | ({} if comment is None else {commands.COMMENT: comment}),
        )
        for one, (label, comment) in zip(relation.schema, columns)
    )
    return View(
        name=name,
        schema=schema,
        comment=command.comment,
        properties=command.properties,
        text=command.text,
        scope=lookup.scope,
        query_columns=relation.names,
        schema_mode=command.schema_mode,
    )


@carry_out.register
def _alter(command: commands.AlterView, lookup: Lookup) -> None:
    old = lookup.names.entry(command.name)
    if isinstance(old, Table):
        raise AnalysisException(f"{old.name} is a table.", "EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE")
    if command.text is None:
        if not isinstance(old, View):
            raise AnalysisException(f"{old.name} is temporary.", "EXPECT_PERMANENT_VIEW_NOT_TEMP")
        with lookup.names.store.changing() as databases:
            if isinstance(current := databases.entry(old.name), View):
                databases.put(replace(current, schema_mode=str(command.schema_mode)))
        return
    new = commands.CreateView(old.name.parts, command.text, replace=True)
    if isinstance(old, View):
        mode = old.schema_mode
        new = replace(new, comment=old.comment, properties=old.properties, schema_mode=mode)
    else:
        new = replace(new, name=[old.label], is_temporary=True, is_global=bool(old.name.database))
    _create(new, lookup)


@carry_out.register
def _create_over_files(command: commands.CreateFileView, lookup: Lookup) -> None:
    storage = command.storage
    reader = lookup.session.read.format(str(storage.format)).options(**storage.options)
    if command.columns:
        reader.schema(queried(command.columns))
    relation = reader.load(storage.location)._relation
    view = temporary(command.name, command.is_global, relation)
    name, format = Name("", view.name.name), str(storage.format).lower()
    if stores.find(lookup.session, format):
        files = Table(
            name=name,
            schema=relation.schema,
            format=format,
            location=storage.location or "",
            is_managed=False,
            options=storage.options,
        )
    else:
        files = creating.described(name, storage, relation.schema, lookup)
    put_temporary(replace(view, files=files), command.replace, lookup.names)


@carry_out.register
def _cache(command: commands.Cache, lookup: Lookup) -> None:
    level = getattr(StorageLevel, (command.level or "MEMORY_AND_DISK_DESER").upper(), None)
    if not isinstance(level, StorageLevel):
        raise IllegalArgumentException(f"There is no storage level {command.level}.")
    if command.text:
        _create(commands.CreateView(command.name, command.text, is_temporary=True), lookup)
    frame = lookup.session._frame(lookup.table(command.name)).persist(level)
    if not command.is_lazy:
        frame.count()


@carry_out.register
def _uncache(command: commands.Uncache, lookup: Lookup) -> None:
    if command.name is None:
        lookup.session._executor.clear_cache()
    elif not command.if_exists or lookup.names.find(command.name):
        lookup.session._executor.uncache(lookup.table(command.name))


@carry_out.register
def _refresh(command: commands.Refresh, lookup: Lookup) -> None:
    caching.refresh(lookup.session, lookup.table(command.name))


@carry_out.register
def _refresh_path(command: commands.RefreshPath, lookup: Lookup) -> None:
    with file_errors():
        caching.files_changed(lookup.session, resolve(command.path), tables_only=False)
