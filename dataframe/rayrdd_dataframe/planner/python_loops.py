"""Telling which statements spend their time in a built-in function that loops in Python.

Such a loop holds the interpreter's lock, so it gains from processes and not from threads.
"""

import re

from rayrdd_dataframe.expressions import Call, Expr
from rayrdd_dataframe.plan import Filter, Generate, GroupBy, Plan, Project

_BRANCHING = re.compile(r"\b(CASE|coalesce|if)\b")


def loops_in_python(plan: Plan) -> bool:
    """A loop in a branch does not count: most are there for the odd rows that SQL cannot take."""
    is_by_row = isinstance(plan, Project | Filter | Generate | GroupBy)
    return is_by_row and any(map(_always_loops, plan.expressions))


def _always_loops(value: Expr) -> bool:
    if not value.varies:
        return False
    if not isinstance(value, Call):
        return any(map(_always_loops, value.children))
    if any(one.loops and value.template.startswith(one.name) for one in value.needs):
        return True
    reached = value.arguments[:1] if _BRANCHING.search(value.template) else value.arguments
    return any(map(_always_loops, reached))
