"""Steps that run on vectors, or inlined in a loop, against the same functions called one by one."""

import json
import linecache
import math
import operator
import pickle
import re
import tracemalloc
from functools import partial
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayrdd.core.lowering import keyed
from rayrdd.core.lowering.source import sources_of
from rayrdd.core.operators import aggregation
from rayrdd.core.operators.aggregation import combine_partially
from rayrdd.core.operators.pipeline import run_layers, segments
from rayrdd.core.operators.steps import Combiner, Gathering, Kind, Step
from rayrdd.engine import tracebacks
from rayrdd_storage import codec
from rayrdd_storage.batches import Batched, Columnar
from rayrdd_storage.spill import Workspace
from rayrdd_storage.text import Lines
from rayrdd_storage.vectors import Lists, Numbers, Tuples, concat, vector_of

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
    """A lambda, or the `f` that several lines define, with its source kept as a notebook's is."""
    path, source = f"<cell {next(names)}>", f"{text}\n" if "\n" in text else f"f = {text}\n"
    linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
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


terms = st.sampled_from(["x[0]", "x[1]", "a", "a", "b", "w", "1", "'a'", "None"])
values = terms | terms | applied(UNARY, terms) | applied(BINARY, terms, terms)
tests = applied(["{}", "not {}", "{} == {}", "{} != {}", "len(str({})) > 1"], terms, terms)
loops = applied(
    [
        *("str({}).split(',')", "str({}).split()[1:]", "set(str({}).split('1'))", "({}, {})"),
        *("[{}]", "range(len(str({})))", "range(2, len(str({})))", "map(str, ({}, {}))", "()"),
    ],
    terms,
    terms,
)
comprehensions = applied(
    [
        *("[{1} for w in {0} if {2}]", "tuple({1} for a in {0})", "any({2} for w in {0})"),
        *("[(a, w) for a in {0} if {2} for w in {0}]", "sorted({0})", "sum(1 for w in {0} if {2})"),
    ],
    loops,
    values,
    tests,
)


def blocks(simple, in_loop=False, depth=2):
    """The lines of some statements, which are `simple` ones, conditions, loops and handlers."""
    assignment = applied(["a = {}", "b = {}", "a += {}", "a, b = b, {}"], values | comprehensions)
    choices = [assignment, simple, simple, *([st.just("continue")] if in_loop else [])]
    if depth:
        inner, body = (
            blocks(simple, flag, depth - 1).map(lambda text: text.replace("\n", "\n "))
            for flag in (in_loop, True)
        )
        choices += [
            st.builds("if {}:\n {}".format, tests, inner),
            st.builds("if {}:\n {}\nelse:\n {}".format, tests, inner, inner),
            st.builds("for w in {}:\n {}".format, loops, body),
            st.builds("try:\n {}\nexcept TypeError:\n {}".format, inner, inner),
        ]
    return st.lists(st.one_of(choices), min_size=1, max_size=3).map("\n".join)


def functions(kind, start, statements, end):
    def defined(block):
        lines = ["def f(x, b=2):", "a = x[0]", *start, *block.split("\n"), end]
        return kind, "\n ".join(lines)

    return blocks(applied(statements, values | comprehensions)).map(defined)


definitions = st.one_of(
    functions(Kind.MAP, ["w = x[1]"], ["return {}", "return a, {}"], "return a, b"),
    functions(Kind.FLAT_MAP, [], ["yield {}", "yield a, {}", "return"], "yield b"),
    functions(Kind.FLAT_MAP, ["out = []"], ["out.append({})", "return out"], "return out"),
)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@given(definitions, tables)
@settings(max_examples=100)
def test_random_functions(definition, records):
    kind, text = definition
    # Without the last step, a function that gives lists would be left to Python.
    steps = [Step(kind, compiled(text)), Step(Kind.MAP, repr)]
    if "map(" not in text or " at 0x" not in str(outcome(one_by_one(steps, records))):
        check(steps, records)


@pytest.fixture
def memory(monkeypatch):
    monkeypatch.setattr(aggregation, "workspace", lambda: Workspace(1 << 30, ""))


MERGES = ["{0} + {1}", "{1} + {0}", "min({0}, {1})", "max({1}, {0})", "{0}", "{1}", "{0} + 1"]
MERGES += [
    "{0} - {1}",
    "{0} + abs({1}) * 2",
    "{0} if {0} > {1} else {1}",
    "{0} + (0 if {1} else 1)",
]
amounts = st.sampled_from([integers, floats, st.booleans(), integers | floats, ascii_texts])
keyed_rows = st.tuples(columns, amounts, amounts).flatmap(
    lambda kinds: st.lists(kinds[0], min_size=1, max_size=3).flatmap(
        lambda keys: rows_of(st.tuples(st.sampled_from(keys), st.tuples(*kinds[1:])))
    )
)


@given(st.sampled_from(MERGES), st.sampled_from(MERGES), st.lists(keyed_rows, max_size=2))
@settings(max_examples=100)
def test_random_reducers(memory, first, second, parts):
    fields = first.format("a[0]", "b[0]"), second.format("a[1]", "b[1]")
    merge = compiled(f"lambda a, b: ({', '.join(fields)})")

    def in_a_dict():
        table = {}
        for key, value in (pair for part in parts for pair in part):
            table[key] = merge(table[key], value) if key in table else value
        yield from table.items()

    combined = combine_partially(Combiner.of(merge=merge), Batched(map(vector_of, parts)))
    assert outcome(combined) == outcome(in_a_dict())


def test_a_reducer_is_called_whatever_its_truth(memory):
    class Remembering(dict):
        def __call__(self, a, b):
            return self.setdefault((a, b), a + b)

    pairs = [("k", 1), ("k", 2)]
    assert list(combine_partially(Combiner.of(merge=Remembering()), pairs)) == [("k", 3)]
    with pytest.raises(TypeError, match="not callable"):
        list(combine_partially(Combiner.of(merge=None), pairs))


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
    "sets and ranges": (
        [
            Step(Kind.FLAT_MAP, lambda line: set(str.lower(line).split())),
            Step(Kind.FLAT_MAP, lambda word: range(1, len(word))),
        ],
        ["One one three", ""],
    ),
    "a list in JSON": (
        [Step(Kind.FLAT_MAP, lambda line: json.loads(line)["tags"])],
        ['{"tags": ["a", "b"]}', '{"tags": []}'],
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


class Noted:
    def __init__(self, n):
        self.n = n

    def note(self):
        STOP_WORDS.add(self.n)


def note_by_import(pair):
    import sys

    sys.modules["test_lowering"].STOP_WORDS.add(pair[0])


@pytest.mark.parametrize(
    "note, beside", [(note_by_import, str), (lambda pair: pair[1].note(), Noted)]
)
def test_a_variable_that_is_changed_from_afar_is_read_for_each_record(monkeypatch, note, beside):
    monkeypatch.setitem(globals(), "STOP_WORDS", set())
    steps = [Step(Kind.FILTER, lambda pair: pair[0] not in STOP_WORDS), Step(Kind.MAP, note)]
    assert len(list(run(steps, Batched([vector_of([(n, beside(n)) for n in (1, 1, 2)])])))) == 2


def grow(part):
    """Adds to every list in `part`, and gives their lengths."""
    if isinstance(part, dict):
        return grow(tuple(part.values()))
    if isinstance(part, list):
        part.append("!")
    return [len(part), *map(grow, part)] if isinstance(part, list | tuple) else 0


@pytest.mark.parametrize("kind", [Kind.MAP, Kind.FLAT_MAP])
@pytest.mark.parametrize(
    "text",
    [
        *("lambda x: (x, x)", "lambda x: list((x, x))", "lambda x: ((x,) * 1, x)"),
        *("lambda x: [y for y in (x, 1)] + x", "lambda x: max(x, x)"),
        "def f(x):\n d = json.loads(x[0])\n return (d, d['t']) if x[1:] else None",
    ],
)
def test_one_list_in_two_places_stays_one_list(text, kind):
    rare = Step(Kind.FILTER, lambda words: words)
    steps = [Step(Kind.MAP, str.split), rare, Step(kind, compiled(text)), Step(Kind.MAP, grow)]
    check(steps, ['{"t":[]} 1', '{"t":[]}', *[""] * 9])


def test_each_nan_is_a_key_of_its_own():
    steps = [Step(Kind.MAP, lambda _: float("nan"))]
    assert len(set(run(steps, Batched([vector_of([1, 2, 3])])))) == 3


@pytest.mark.parametrize(
    "text",
    [
        "page = '\f'\ng = lambda x: x + 'g'\nf = lambda x: x + 'f'",
        "lambda x: x.maketrans('c')",
        "lambda x: len([x for _ in (1,) for x in x.split()])",
    ],
)
def test_odd_sources(text):
    check([Step(Kind.MAP, compiled(text))], ["a"])


def peak_megabytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1] >> 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "text",
    [
        *("[0.0] * 500", "str(n) * 1000", "'x' * 4000 + str(n)", "str(n).replace('1', 'x' * 4000)"),
        *("('x' * 4000).join((str(n), ''))", "math.factorial(n) % 7"),
        "len([a for a in range(20) for b in range(20)])",
        "list(range(n // 50)) if n % 3 == 0 else None",
    ],
)
def test_the_first_record_does_not_cost_a_whole_batch_of_large_ones(text):
    function = compiled(f"lambda n: {text}")
    records = run([Step(Kind.MAP, function), Step(Kind.FILTER, bool)], range(100_000))
    expected = next(filter(None, map(function, count())))
    assert peak_megabytes(lambda: next(iter(records)) == expected or pytest.fail()) < 100


def test_a_few_lists_do_not_keep_the_text_that_they_came_from():
    steps = [Step(Kind.MAP, str.split), Step(Kind.FILTER, lambda words: words[0] == "z")]
    records = run(steps, Batched(Lines("a b c d\n" * 4000 + "z y\n") for _ in range(40)))
    chunks = []
    assert peak_megabytes(lambda: chunks.extend(codec.to_chunks(records))) < 5
    assert list(codec.Encoded(chunks)) == [["z", "y"]] * 40


def test_a_join_with_long_lists_is_flattened_on_vectors():
    pages, targets = Numbers(np.arange(30_000)), Numbers(np.arange(2_400_000))
    links = Tuples(pages, Lists.of(list, np.full(30_000, 80), targets))
    joined = Batched(keyed.gather(Gathering.JOIN, [links, Tuples(pages, pages)]))
    shares = Step(Kind.FLAT_MAP, lambda page: [(to, page[1][1]) for to in page[1][0]])
    flattened = concat(list(run([shares], joined).batches()))
    assert flattened.pick([0, 80, 2_399_999]) == [(0, 0), (80, 1), (2_399_999, 29_999)]


def test_a_result_is_not_turned_into_a_vector():
    rows = [(n, "a") for n in range(9000)]
    first = codec.decode(next(codec.to_chunks(rows, keep_lists=True)))
    assert first == rows[: len(first)]


def test_a_chunk_does_not_depend_on_the_spare_room_in_a_list():
    chunks = [
        list(codec.to_chunks(Batched([vector_of([(n, made(n)) for n in range(300)])])))
        for made in (lambda n: [str(n)], lambda n: str(n).split())
    ]
    assert chunks[0] == chunks[1]


@pytest.mark.parametrize("text", ["1 // n", "n.missing", "RATES.get(n).real", "next(iter(()))"])
def test_a_traceback_shows_the_users_line_and_no_other(text):
    steps = [Step(Kind.MAP, compiled(f"g = lambda n: n\nf = lambda n: {text}"))]
    steps.insert(0, Step(Kind.MAP, steps[0].function.__globals__["g"]))
    with pytest.raises(Exception) as caught:
        list(run(steps, [0]))
    frames = [frame for raised in tracebacks.capture(caught.value) for frame in raised.frames]
    assert [frame[1:3] for frame in frames if frame[0] != __file__] == [(2, "<lambda>")]


def test_a_shadowed_built_in_is_the_users():
    function = compiled("(lambda len: lambda x: len(x))(str.upper)")
    check([Step(Kind.MAP, function)], ["a"])
