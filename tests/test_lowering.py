"""Steps that run on vectors, or inlined in a loop, against the same functions called one by one."""

import json
import linecache
import math
import operator
import pickle
import re
from functools import partial
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayrdd.core.lowering.source import sources_of
from rayrdd.core.operators.pipeline import run_layers, segments
from rayrdd.core.operators.steps import Kind, Step
from rayrdd_storage.batches import Batched, Columnar
from rayrdd_storage.vectors import concat, vector_of

STOP_WORDS = {"a", "the"}
RATES = {"a": 1.5, "b": 2.5}
WORD = re.compile(r"[a-z']+")

edges = [0, 1, -1, 2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)]
integers = st.integers(-9, 9) | st.sampled_from(edges)
floats = st.sampled_from([0.0, -0.0, 0.1, 1.5, -2.5, 1e308, 5e-324, math.inf, 2.0**53])
pieces = [
    *"ab1, \t-.",
    "A",
    "0",
    "e",
    "x",
    "+",
    "_",
    "\x1c",
    "\x85",
    "é",
    "İ",
    "Σ",
    "٣",
    "😀",
    "\0",
]
texts = st.lists(st.sampled_from(pieces), max_size=6).map("".join)
ascii_texts = st.text("ab1,0 -.e", max_size=6)
numerals = st.text("0123456789+-.e_x ", max_size=4) | st.floats().map(repr) | integers.map(str)
scalars = [integers, st.integers(-9, 9), floats, st.booleans(), texts, ascii_texts, numerals]
anything = st.recursive(
    st.one_of(*scalars, st.none(), st.sampled_from([math.nan, 2**70, "\udc80", b"a"])),
    lambda inner: st.tuples(inner) | st.tuples(inner, inner) | st.lists(inner, max_size=2),
    max_leaves=4,
)
columns = st.sampled_from([*scalars, st.none() | st.integers(-9, 9), anything])


def rows_of(values):
    return st.lists(values, min_size=1, max_size=6)


def outcome(records):
    """What a reader gets, with its types and signs, up to the exception that stops it."""
    seen = []
    try:
        seen.extend(map(repr, records))
    except Exception as error:
        seen.append(repr(error))
    return seen


def one_by_one(steps, records):
    for kind, f in steps:
        records = {
            Kind.MAP: partial(map, f),
            Kind.FILTER: partial(filter, f),
            Kind.FLAT_MAP: lambda xs, f=f: (y for x in xs for y in f(x)),
        }[kind](records)
    return records


def run(steps, records):
    (layers,) = segments(steps)
    return run_layers(layers, sources_of(step.function for step in steps), 0, lambda: records)


def check(steps, records):
    expected = outcome(one_by_one(steps, records))
    assert outcome(run(steps, Batched([vector_of(records)]))) == expected
    assert outcome(run(steps, records)) == expected


def is_lowered(steps, records):
    return all(
        isinstance(one, Columnar) for one in run(steps, Batched([vector_of(records)])).batches()
    )


def compiled(text, names=count()):  # noqa: B008
    """A lambda whose source can be found, as a notebook's can."""
    path, source = f"<cell {next(names)}>", f"f = {text}\n"
    linecache.cache[path] = len(source), None, [source], path
    scope = dict(globals())
    exec(compile(source, path, "exec"), scope)
    return scope["f"]


@given(st.lists(columns.flatmap(rows_of), min_size=1, max_size=3), st.data())
@settings(max_examples=300)
def test_vectors_give_back_what_they_took(parts, data):
    values = [value for part in parts for value in part]
    vector = pickle.loads(pickle.dumps(concat(list(map(vector_of, parts)))))
    rows = data.draw(st.lists(st.integers(0, len(values) - 1)))
    assert repr(vector.tolist()) == repr(values)
    assert repr(vector.pick(rows)) == repr([values[row] for row in rows])


SIGNS = (
    "+",
    "-",
    "/",
    "//",
    "%",
    "&",
    "|",
    "^",
    "==",
    "!=",
    "<",
    "<=",
    ">",
    ">=",
    "and",
    "or",
    "in",
)
PREFIXES = ("abs", "int", "float", "str", "bool", "len", "round", "math.sqrt", "not", "-", "~")
METHODS = ("strip", "lstrip", "rstrip", "lower", "upper", "isdigit", "isalpha", "isalnum", "title")
BINARY = [
    *(f"{{}} {sign} {{}}" for sign in SIGNS),
    *(
        "min({}, {})",
        "max({}, {})",
        "({}, {})",
        "len([{}, {}])",
        "{}.split(',')[{}]",
        "{} if {} else None",
    ),
]
UNARY = [
    *(f"{name}({{}})" for name in PREFIXES),
    *("{} * 3", "{} * 0.5", "{} ** 2", "{} >> 1", "{} is None", "{}[0]", "{}[-1]", "{}[1:]"),
    *("{}[-3:-1]", "{} in (1, 'a')", "{} in {{'a', ''}}", "{} in STOP_WORDS", "RATES.get({}, 0)"),
    *(f"{{}}.{name}()" for name in METHODS),
    *("{}.strip('a, ')", "{}.replace('a', 'é')", "{}.startswith('a')", "{}.endswith('1,')"),
    *("'a,' in {}", "'é' in {}", "'|'.join({}.split())", "'|'.join({}.split(','))"),
    *(
        "tuple({}.split(', '))",
        "{}.split(',', 1)[-1]",
        "{}.split(',')[1]",
        "len({}.split(' ')[1:])",
    ),
    *("'|'.join(WORD.findall({}))", "sum([len(w) for w in {}.split() if w != 'a'])"),
    *("max(map(int, {}.split(',')))", "0 < {} < 5", "'%s' % ({},)"),
]


def applied(templates, *operands):
    return st.builds(
        lambda text, *parts: text.format(*(f"({part})" for part in parts)),
        st.sampled_from(templates),
        *operands,
    )


leaves = st.sampled_from(["x[0]", "x[1]", "x[0]", "x[1]", "0", "2", "-3", "0.5", "'a'", "True"])
expressions = st.recursive(
    leaves, lambda inner: applied(UNARY, inner) | applied(BINARY, inner, inner), max_leaves=3
)
tables = st.tuples(columns, columns).flatmap(lambda pair: rows_of(st.tuples(*pair)))


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@given(expressions, tables, st.sampled_from([Kind.MAP, Kind.MAP, Kind.FILTER]))
@settings(max_examples=400)
def test_random_expressions(expression, records, kind):
    check([Step(kind, compiled(f"lambda x: {expression}"))], records)


EDGE_COLUMNS = [
    *([value, 3] for value in edges),
    *([value, 1.5] for value in (0.0, -0.0, -2.5, 1e308, math.inf, 2.0**53, 2.0**63)),
    [True, False],
    [None, 2],
    *([text, "1"] for text in ("", " 7 ", "+1", "+-1", "0x1f", "1_0", "-0", "1e3", "nan(1)", "٣")),
    *(
        [text, "a,1"]
        for text in ("", "a, b,,", " a\x1cb\x0b ", "é\x85a\xa0", "İΣ😀,", "it's A", "\0")
    ),
]


@pytest.mark.parametrize("template", UNARY)
def test_each_operation_on_edge_values(template):
    steps = [Step(Kind.MAP, compiled(f"lambda x: {template.format('x')}"))]
    for records in EDGE_COLUMNS:
        check(steps, records)


@pytest.mark.parametrize("template", [*BINARY, "{} * {}"])
def test_each_operator_on_edge_values(template):
    steps = [Step(Kind.MAP, compiled(f"lambda x: {template.format('x[0]', 'x[1]')}"))]
    chosen = EDGE_COLUMNS[:17] if "*" in template else EDGE_COLUMNS[:17] + EDGE_COLUMNS[-4:]
    for left in chosen:
        for right in chosen:
            check(steps, list(zip(left, right)))


def parse(line, separator=","):
    """A docstring is no obstacle."""
    fields = line.strip().split(separator)
    if len(fields) != 3 or fields[0] == "name":
        return None
    try:
        name, units, price = fields
        total: float = int(units) * float(price)
        total += 1
    except ValueError:
        return None
    return f"{name.lower()}!", total


def words(line):
    for word in line.lower().split():
        if word in STOP_WORDS:
            continue
        yield word, len(line)
    yield "end", 0


def long_words(line):
    if not line:
        return []
    found = []
    for word in line.split():
        if len(word) > 1:
            found.append(word.upper())
    return found


def event(line):
    record = json.loads(line)
    return record["user"], record.get("n", 0), record["tags"][0], "x" in record


SHAPES = {
    "a parser that drops bad rows": (
        [Step(Kind.MAP, parse), Step(Kind.FILTER, lambda row: row is not None)],
        ["name,units,price", " A,2,0.5", "", "É,3,1e2", "b,1"],
    ),
    "a generator": ([Step(Kind.FLAT_MAP, words)], ["The cat", "", "a  B c"]),
    "appends to a list": ([Step(Kind.FLAT_MAP, long_words)], ["a cat sat", "", "b"]),
    "a comprehension": (
        [Step(Kind.FLAT_MAP, lambda n: [(n, m) for m in range(n) if m % 2 for _ in (0, 1)])],
        [0, 4, 2],
    ),
    "built-in functions": (
        [Step(Kind.FLAT_MAP, str.split), Step(Kind.MAP, int), Step(Kind.MAP, partial(max, 2))],
        ["1 2", "3"],
    ),
    "itemgetter": ([Step(Kind.MAP, operator.itemgetter(1, 0))], [(1, "a"), (2, "b")]),
    "JSON": (
        [Step(Kind.MAP, event)],
        ['{"user": "é\\n", "n": 2, "tags": [1], "y": {}}', '{"tags": ["a"], "user": null, "x": 1}'],
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_common_shapes_are_lowered(shape):
    steps, records = SHAPES[shape]
    assert is_lowered(steps, records)
    check(steps, records)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "odd", ["a,x,1", '{"user": 1}', '{"user":1,"tags":[1]} 2', "[]", None, 2**70]
)
def test_an_odd_record_gets_pythons_own_answer_or_error(shape, odd):
    steps, records = SHAPES[shape]
    if odd != 2**70 or shape != "a comprehension":
        check(steps, [*records, odd, *records])


def test_lambdas_on_one_line_are_told_apart():
    functions = [lambda n: n + 1, lambda n: n * 2, (lambda: lambda n: n - 3)(), lambda n: 7]
    for function in functions:
        check([Step(Kind.MAP, function)], [1, 5])


def test_an_edited_file_is_not_believed():
    function = compiled("lambda n: n + 41")
    path = function.__code__.co_filename
    linecache.cache[path][2][0] = "f = lambda n: n - 41\n"
    assert list(run([Step(Kind.MAP, function)], Batched([vector_of([1])]))) == [42]


def test_a_variable_that_a_later_step_changes_is_read_for_each_record():
    seen, highest = set(), 0

    def note(n):
        nonlocal highest
        seen.add(n)
        highest = n
        return n

    tests = lambda n: n not in seen, lambda n: n > highest
    for test in tests:
        seen.clear()
        highest = 0
        steps = [Step(Kind.FILTER, test), Step(Kind.MAP, note)]
        assert list(run(steps, Batched([vector_of([1, 1, 2, 1])]))) == [1, 2]


def test_one_list_in_two_places_stays_one_list():
    def grow(pair):
        pair[0].append("!")
        return pair[1]

    steps = [Step(Kind.MAP, str.split), Step(Kind.MAP, lambda x: (x, x)), Step(Kind.MAP, grow)]
    assert list(run(steps, Batched([vector_of(["a"])]))) == [["a", "!"]]


def test_a_shadowed_built_in_is_the_users():
    function = compiled("(lambda len: lambda x: len(x))(str.upper)")
    check([Step(Kind.MAP, function)], ["a"])
