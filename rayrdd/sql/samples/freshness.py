"""Telling whether a table or a view still has the rows that a sample was drawn from."""

import hashlib
import re
import uuid
import weakref
from collections.abc import Iterator, Sequence

from rayrdd.sql.io.files import FileSource
from rayrdd.sql.io.scans import ChangingScan, changing_scans
from rayrdd.sql.tables import RddSource, Stored
from rayrdd.sql.warehouse.entries import Name, Table
from rayrdd.sql.warehouse.names import Names
from rayrdd_dataframe import settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.approximate.nodes import Inestimable
from rayrdd_dataframe.builtin_sources import Range, Values
from rayrdd_dataframe.expressions import NOW, Attribute, Expr
from rayrdd_dataframe.kernel.rendering import render
from rayrdd_dataframe.kernel.statements import renumbered
from rayrdd_dataframe.plan import Numbered, Plan, PreviousLevel, Repartition, Scan
from rayrdd_dataframe.planner.describing import describe
from rayrdd_dataframe.planner.python_steps import is_python_step
from rayrdd_storage import filesystems

_ATTRIBUTE_ID = re.compile(r"#\d+")
# These formats hold instants. Text gives others in another time zone.
_ZONED = ("parquet", "delta", "orc", "avro")
_tokens: "weakref.WeakKeyDictionary[object, str]" = weakref.WeakKeyDictionary()


def fingerprint(plan: Plan, columns: Sequence[Attribute], names: Names) -> str:
    """Equal, in any program, only while the plan computes the same from the same files."""
    code: list[Expr] = [*columns]
    facts: list[object] = [(one.name, one.type.simpleString()) for one in columns]
    for node in plan.walk():
        if is_python_step(node):
            facts.append(_token(node))
        elif isinstance(node, Scan):
            code += node.output[: len((source := node.source).schema)]
            if isinstance(source, Values):
                code += [cell for row in source.cells for cell in row]
            elif isinstance(source, Range | PreviousLevel):
                facts.append((source.description, source.partitions))
            elif isinstance(source, Stored | RddSource):
                facts.append(_token(source))
            elif isinstance(source, FileSource) and isinstance(node, ChangingScan):
                facts += _file_facts(node, source, names)
            else:
                raise Inestimable(f"nothing tells when {source.description} changes")
        else:
            code += node.expressions
            facts += _step_facts(node, names)
            code += [
                one for one in node.output if not any(one in c.provides for c in node.children)
            ]
    if any(one == NOW for root in code for one in root.walk()):
        raise Inestimable("its rows depend on the time")
    text = renumbered(" ".join(map(render, code)))
    return hashlib.sha256(ascii((text, facts)).encode()).hexdigest()


def _step_facts(step: Plan, names: Names) -> Iterator[object]:
    yield _ATTRIBUTE_ID.sub("", describe(step))
    if isinstance(step, Repartition):
        yield step.kind, step.count
    if isinstance(step, Numbered):
        yield [seed for _, seed in step.draws], names.session.sparkContext.defaultParallelism


def _file_facts(scan: ChangingScan, source: FileSource, names: Names) -> Iterator[object]:
    for path in source.files():
        entry = filesystems.info(path)
        if entry and entry.modified is None:
            raise Inestimable(f"nothing tells when {path} changes")
        # From the table's folder, which may be moved.
        yield path.removeprefix(scan.paths[0]), entry and (entry.size, entry.modified)
    if folders := source.partition_values():
        yield [list(map(str, column)) for column in folders[1].columns]
    if T.contains(source.schema, T.TimestampType) and not source.description.startswith(_ZONED):
        yield settings.current().time_zone
    if isinstance(scan.table, Name):
        table = names.store.read().entry(scan.table)
        yield isinstance(table, Table) and (table.identity, sorted(table.options.items()))
    elif scan.table is None:
        # A DataFrame may have been read with any options. One in SQL text is read anew, with none.
        frames = (one.content for one in names.temporary_views())
        if any(scan in changing_scans(one.plan) for one in frames if isinstance(one, Relation)):
            yield _token(scan)


def _token(thing: object) -> str:
    """For what lives in this program alone, and never changes."""
    return _tokens.setdefault(thing, uuid.uuid4().hex)
