"""Generated column names that several functions share the shape of."""

from rayrdd_dataframe.functions.registry import Display


def with_defaults(name: str, *defaults: object) -> Display:
    """`name(arguments)`, with each omitted argument's default written out, as Spark has it."""

    def display(*given: str) -> str:
        return f"{name}({', '.join([*given, *map(str, defaults[len(given) :])])})"

    return display
