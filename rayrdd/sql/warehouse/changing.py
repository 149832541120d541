"""UPDATE, DELETE, MERGE, and the other statements that need a Delta table."""

from rayrdd.errors import AnalysisException, UnsupportedOperationException
from rayrdd.sql.warehouse.delta_tables import is_delta
from rayrdd.sql.warehouse.dispatch import carry_out
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd_dataframe import commands
from rayrdd_dataframe.analyzer.relation import Relation


@carry_out.register
def _on_delta(command: commands.DeltaCommand, lookup: Lookup) -> Relation:
    if not is_delta(entry := lookup.names.entry(command.name)):
        is_rewrite = isinstance(command, commands.Update | commands.Merge)
        raise (UnsupportedOperationException if is_rewrite else AnalysisException)(
            f"{command.keywords} needs a Delta table, which {entry.name} is not.",
            "UNSUPPORTED_FEATURE.TABLE_OPERATION",
        )
    from rayrdd.sql.stores.delta import statements

    with lookup.bindings.in_force():
        return statements.run(command, entry.location, lookup)._relation
