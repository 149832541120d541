"""Delete, update and merge: find the files that have affected rows, and write those again."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Literal, NamedTuple

from rayrdd.errors import AnalysisException, UnsupportedOperationException
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.io.listing import position
from rayrdd.sql.stores.delta.rows import FILE_NUMBER, Clause, Rows, applied, first_that_holds
from rayrdd.sql.stores.delta.schemas import grown
from rayrdd.sql.stores.delta.snapshot import Snapshot
from rayrdd.sql.stores.delta.transaction import Transaction
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.naming import parse_name, written_name
from rayrdd_dataframe.commands import Case
from rayrdd_dataframe.syntax import Name, quoted

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame

AUTO_MERGE = "spark.databricks.delta.schema.autoMerge.enabled"
_ROW = "(row number)"
_MERGED = """
    num_affected_rows long, num_updated_rows long, num_deleted_rows long, num_inserted_rows long
"""


class When(NamedTuple):
    """One clause of a merge, as the user gave it."""

    case: Case
    condition: Column | None
    #: "*" takes every column from the source, and None deletes.
    values: Mapping[str, Column] | Literal["*"] | None


class Merged(NamedTuple):
    updated: int
    deleted: int
    inserted: int


def rewrite(transaction: Transaction, rows: Rows, clause: Clause) -> int:
    """Apply the clause to the rows that meet its condition, and say how many did."""
    base, condition = (
        transaction.base,
        F.lit(True) if clause.condition is None else clause.condition,
    )
    assert base
    found = rows.matching(base, condition)
    changed = applied(rows.of(base, found), [clause], transaction.schema, rows.current(base))
    transaction.reads = lambda now: [now.names[at] for at in rows.matching(now, condition)]
    transaction.remove((base.names[at] for at in found), by_row=True)
    if found:
        transaction.write(changed)
    return sum(found.values())


def change(
    table: "DataFrame", path: str, condition: Column | None, values: Mapping[str, Column] | None
) -> int:
    """An update, or without `values` a delete. Gives the number of rows that it affected."""
    base = Snapshot(path)
    transaction, rows = Transaction.on(table.sparkSession, base), Rows.like(table, base.schema)
    clause = Clause(condition, None if values is None else rows.assigned(base, values))
    if count := rewrite(transaction, rows, clause):
        operation, metric = ("DELETE", "Deleted") if values is None else ("UPDATE", "Updated")
        metrics = {
            f"num{metric}Rows": count,
            "numCopiedRows": transaction.rows_added - (0 if values is None else count),
            "numAddedFiles": len(transaction.added),
            "numRemovedFiles": len(transaction.removed),
        }
        transaction.commit(operation, predicate(condition), metrics)
    return count


def merge(
    table: "DataFrame",
    path: str,
    source: "DataFrame",
    on: Column,
    whens: Sequence[When],
    evolves: bool,
) -> "DataFrame":
    """Gives the numbers of rows that it affected."""
    _check_order(whens)
    session, base = table.sparkSession, Snapshot(path)
    evolves = evolves or session.conf.flag(AUTO_MERGE, False)
    transaction = Transaction.on(session, base)
    transaction.reads = lambda now: now.names
    if evolves:
        transaction.schema = grown(base.schema, _taken(source, whens), casts=True)
    schema = transaction.schema
    # It is read several times, and must give the same rows each time.
    kept = source.localCheckpoint()._relation
    source = source._with(replace(kept, ancestors=source._relation.lineage))
    rows = Rows.like(table, base.schema)
    settable = Rows.like(table, schema) if evolves else rows

    def clauses(case: Case) -> list[Clause]:
        return [
            Clause(one.condition, None if one.values is None else values(one.values))
            for one in whens
            if one.case == case
        ]

    def values(given: Mapping[str, Column] | str) -> Mapping[str, Column]:
        if not isinstance(given, str):
            return settable.assigned(base, given)
        names = [
            one for one in schema.names if not evolves or position(source.schema, one) is not None
        ]
        return {name: source[quoted(name)] for name in names}

    matched, abandoned = clauses("matched"), clauses("not matched by source")
    files: set[int] = set()
    counts: Counter[str] = Counter()
    for found, group in (
        (_matches(rows.of(base), source, on, matched), matched),
        (_strays(rows.of(base), source, on, abandoned), abandoned),
    ):
        for file, chosen, count in found:
            files.add(file)
            counts["deleted" if group[chosen].values is None else "updated"] += count

    touched, current = rows.of(base, files), rows.current(base)
    parts = [
        applied(
            touched.join(source, on, "left_anti"), abandoned, schema, current, may_lack=evolves
        ),
        applied(touched.join(source, on), matched, schema, current, may_lack=evolves)
        if matched
        else applied(touched.join(source, on, "left_semi"), [], schema, current),
    ][: 2 if files else 0]
    if fresh := clauses("not matched"):
        unknown = source.join(rows.of(base), on, "left_anti")
        parts.append(applied(unknown, fresh, schema, None, may_lack=evolves))
    transaction.remove((base.names[at] for at in sorted(files)), by_row=True)
    if parts:
        transaction.write(reduce(type(source).union, parts))

    survivors = (touched.count() if files else 0) - counts["deleted"]
    result = Merged(counts["updated"], counts["deleted"], transaction.rows_added - survivors)
    if transaction.added or transaction.removed or schema != base.schema:
        metrics = {
            "numSourceRows": source.count(),
            "numOutputRows": transaction.rows_added,
            "numTargetRowsUpdated": result.updated,
            "numTargetRowsDeleted": result.deleted,
            "numTargetRowsInserted": result.inserted,
            "numTargetRowsCopied": survivors - result.updated,
            "numTargetFilesAdded": len(transaction.added),
            "numTargetFilesRemoved": len(files),
        }
        transaction.commit("MERGE", predicate(on), metrics)
    return session.createDataFrame([(sum(result), *result)], _MERGED)


def _matches(
    target: "DataFrame", source: "DataFrame", on: Column, clauses: Sequence[Clause]
) -> list[tuple[int, int, int]]:
    """(file, clause, rows) for the target's rows that have a partner and a clause that applies."""
    if not clauses:
        return []
    pairs = target.withColumn(_ROW, F.monotonically_increasing_id()).join(source, on)
    each = pairs.groupBy(FILE_NUMBER, F.col(quoted(_ROW))).agg(
        F.max(first_that_holds(clauses)).alias("chosen"), F.count("*").alias("partners")
    )
    found = each.groupBy(FILE_NUMBER, "chosen").agg(F.count("*"), F.max("partners")).collect()
    only_deletes = clauses[0].condition is None and clauses[0].values is None
    if not only_deletes and any(partners > 1 for *_, partners in found):
        raise UnsupportedOperationException(
            "The merge is ambiguous: multiple source rows matched one row of the table. Remove "
            "the source's duplicates first.",
            "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE",
        )
    return [(file, chosen, count) for file, chosen, count, _ in found if chosen >= 0]


def _strays(
    target: "DataFrame", source: "DataFrame", on: Column, clauses: Sequence[Clause]
) -> list[tuple[int, int, int]]:
    """As `_matches`, for the rows that have no partner."""
    if not clauses:
        return []
    alone = target.join(source, on, "left_anti")
    found = alone.groupBy(FILE_NUMBER, first_that_holds(clauses)).count().collect()
    return [(file, chosen, count) for file, chosen, count in found if chosen >= 0]


def _taken(source: "DataFrame", whens: Sequence[When]) -> T.StructType:
    """The source's columns that some clause stores under their own names."""
    if any(isinstance(one.values, str) for one in whens):
        return source.schema
    keys = (parse_name(key) for one in whens for key in one.values or ())
    names = {key.parts[-1].lower() for key in keys if isinstance(key, Name)}
    return T.StructType(one for one in source.schema if one.name.lower() in names)


def _check_order(whens: Sequence[When]) -> None:
    if not whens:
        raise AnalysisException("A merge needs a `when` clause.", "DELTA_MERGE_MISSING_WHEN")
    for at, when in enumerate(whens):
        if when.condition is None and any(one.case == when.case for one in whens[at + 1 :]):
            raise AnalysisException(
                f"Only the last clause for rows that are {when.case} may have no condition.",
                f"NON_LAST_{when.case.upper().replace(' ', '_')}_CLAUSE_OMIT_CONDITION",
            )


def predicate(condition: Column | None) -> dict[str, str]:
    return {} if condition is None else {"predicate": written_name(condition._node)}
