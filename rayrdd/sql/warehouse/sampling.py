"""Creating, listing, refreshing and dropping samples."""

import contextlib
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace

from rayrdd.errors import AnalysisException, PySparkException
from rayrdd.sql.warehouse import caching, creating, delta_tables
from rayrdd.sql.warehouse.dispatch import answer, carry_out
from rayrdd.sql.warehouse.entries import Name, Sample
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd.sql.warehouse.names import (
    Names,
    TemporaryView,
    check_name,
    matches,
    not_found,
    session_name,
    temporary_name,
)
from rayrdd.sql.warehouse.store import Databases
from rayrdd_dataframe import commands
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.approximate.nodes import Inestimable
from rayrdd_dataframe.commands import Parts
from rayrdd_dataframe.errors import unsupported
from rayrdd_storage.claims import Claim

_LISTING = (
    "namespace, sampleName, tableName, stratifiedBy: array<string> not null, fraction: double, "
    "rows: bigint, tableRows: bigint, status, isTemporary: boolean not null"
)


@carry_out.register
def _create(command: commands.CreateSample, lookup: Lookup) -> None:
    names = lookup.names
    if delta_tables.at_path(command.table):
        raise unsupported("a sample of a path", "Make a table or a temporary view of it.")
    if (table := names.find(command.table)) is None:
        raise not_found(command.table)
    if isinstance(table, TemporaryView):
        name = Name("", temporary_name(command.name))
    else:
        name = names.qualified(command.name)
    check_name(name.name)

    def is_wanted(old: Sample | None) -> bool:
        if old and not (command.replace or command.if_not_exists):
            raise AnalysisException(f"The sample {name} exists already.", "SAMPLE_ALREADY_EXISTS")
        return not old or command.replace

    if is_wanted(_existing(names, name)):
        sample = Sample(name, table.name, command.strata, command.fraction, command.seed)
        _draw(sample, is_wanted, lookup)


@carry_out.register
def _refresh(command: commands.RefreshSample, lookup: Lookup) -> None:
    if (sample := _find(lookup.names, command.name)) is None:
        raise _not_found(command.name)

    def is_wanted(old: Sample | None) -> bool:
        if old is None or replace(old, folder=sample.folder) != sample:
            raise AnalysisException(
                f"The sample {sample.name} was dropped or replaced meanwhile.", "SAMPLE_NOT_FOUND"
            )
        return True

    caching.refresh(lookup.session, _table_of(sample, lookup))
    _draw(sample, is_wanted, lookup)


@carry_out.register
def _drop(command: commands.DropSample, lookup: Lookup) -> None:
    if (sample := _find(lookup.names, command.name)) is None:
        if not command.if_exists:
            raise _not_found(command.name)
    elif sample.name.database:
        with lookup.names.store.changing() as databases:
            databases[sample.name.database].samples.pop(sample.name.name, None)
    else:
        _drop_temporary(lookup.names, sample.name)


@carry_out.register
def _show(command: commands.ShowSamples, lookup: Lookup) -> Relation:
    names = lookup.names
    lasting = names.store.read()[names.database(command.within)].samples.values()
    rows = [
        (
            *one.name,
            one.table.name,
            list(one.strata),
            *_condition(one, lookup),
            not one.name.database,
        )
        for scope in (lasting, _temporary(names))
        for one in sorted(scope, key=lambda one: one.name)
        if matches(one.name.name, command.pattern)
    ]
    return answer(lookup, _LISTING, rows)


def _condition(sample: Sample, lookup: Lookup) -> tuple[float | None, int | None, int | None, str]:
    from rayrdd.sql.samples import stored

    try:
        manifest = stored.opened(lookup.names.store.folder_of(sample)).manifest
    except Inestimable:
        return sample.fraction, None, None, "unreadable"
    status = "stale"
    with contextlib.suppress(PySparkException):  # A view's table may be gone.
        status = "current" if _table_now(sample, lookup)[1] == manifest.fingerprint else status
    return manifest.fraction, manifest.sizes[-1].rows, manifest.table_rows, status


def _draw(sample: Sample, is_wanted: Callable[[Sample | None], bool], lookup: Lookup) -> None:
    """The catalog hears of the new folder only once it is whole, and then forgets the old one."""
    from rayrdd.sql.samples import building

    names = lookup.names
    table, fingerprint = _table_now(sample, lookup)
    strata = tuple(dict.fromkeys(creating.spelled(table.schema, sample.strata)))
    for name in strata:
        if not building.is_groupable(kind := table.schema[name].dataType):
            raise unsupported(f"stratifying by `{name}`, which is {T.sql_name(kind)}")
    sample = replace(sample, strata=strata, folder=uuid.uuid4().hex)
    with contextlib.ExitStack() as held:
        claim = _claimed(names, sample)
        held.callback(_leave_to_catalog, names, claim)
        building.build(lookup.session, sample, table, fingerprint, claim.folder)
        if _table_now(sample, lookup)[1] != fingerprint:
            raise AnalysisException(
                f"{sample.table} changed while it was being sampled, or gives other rows at each "
                "mention, as a view with rand() and no seed does."
            )
        if sample.name.database:
            with names.store.changing() as databases:
                if is_wanted(_lasting(databases, sample.name)):
                    databases[sample.name.database].samples[sample.name.name] = sample
        elif is_wanted(_existing(names, sample.name)):
            _drop_temporary(names, sample.name)
            view = names.views(sample.table.database)[sample.table.name]
            view.samples[sample.name.name] = sample, claim
            held.pop_all()


def _claimed(names: Names, sample: Sample) -> Claim:
    with names.store.locked():
        names.store.remove_unused_samples()
        return Claim(names.store.folder_of(sample))


def _leave_to_catalog(names: Names, claim: Claim) -> None:
    """The folder stays if the catalog names it, whatever happened on the way."""
    with names.store.locked():
        claim.keep()
        names.store.remove_unused_samples()


def _table_of(sample: Sample, lookup: Lookup) -> Relation:
    names, name = lookup.names, sample.table
    entry = names.views(name.database).get(name.name) or names.store.read().entry(name)
    if entry is None:
        raise not_found(name.parts)
    return lookup.relation(entry)


def _table_now(sample: Sample, lookup: Lookup) -> tuple[Relation, str]:
    """The sample's table and its fingerprint."""
    from rayrdd.sql.samples import freshness

    table = _table_of(sample, lookup)
    try:
        return table, freshness.fingerprint(table.plan, table.attributes, lookup.names)
    except Inestimable as reason:
        advice = f"It would go stale unnoticed, since {reason}. Save the rows as a table."
        raise unsupported(f"a sample of {sample.table}", advice) from None


def _temporary(names: Names) -> Sequence[Sample]:
    return [one for view in names.temporary_views() for one in names.samples_of(view.name)]


def _lasting(databases: Databases, name: Name) -> Sample | None:
    return databases[name.database].samples.get(name.name)


def _existing(names: Names, name: Name) -> Sample | None:
    if name.database:
        return _lasting(names.store.read(), name)
    return next((one for one in _temporary(names) if one.name == name), None)


def _find(names: Names, parts: Parts) -> Sample | None:
    """A temporary sample comes before one in the catalog, as with views."""
    if temporary := _existing(names, Name("", session_name(parts) or "")):
        return temporary
    name = names.qualified(parts)
    return _existing(names, name) if name.database in names.store.read() else None


def _drop_temporary(names: Names, name: Name) -> None:
    for view in names.temporary_views():
        if held := view.samples.pop(name.name, None):
            held[1].release()


def _not_found(parts: Parts) -> AnalysisException:
    return AnalysisException(
        f"There is no sample {'.'.join(parts)}. SHOW SAMPLES lists them.", "SAMPLE_NOT_FOUND"
    )
