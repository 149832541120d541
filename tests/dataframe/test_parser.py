"""SQL text to nodes. Groupings, literal types and refusals are those of PySpark 4.3's parser."""

import sys
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from decimal import Decimal

import pytest

from rayrdd_dataframe import queries
from rayrdd_dataframe.errors import AnalysisException, ParseException, PySparkNotImplementedError
from rayrdd_dataframe.parser import parse_expression, parse_statement, split_statements
from rayrdd_dataframe.parser.cursor import MAX_NESTING
from rayrdd_dataframe.syntax import Call, Constant, Name
from rayrdd_dataframe.types import DataType

HOUR = 3_600_000_000


def outline(node: object) -> str:
    """A tree on one line. Fields that hold their default are left out."""
    match node:
        case Name(parts) | queries.Table(parts):
            return ".".join(parts)
        case Constant(value):
            return repr(value)
        case Call(name, arguments, False, None):
            return f"{name}({' '.join(map(outline, arguments))})"
        case DataType():
            return node.simpleString()
        case tuple():
            return f"[{' '.join(map(outline, node))}]"
    if not is_dataclass(node):
        return str(node)
    values = ((getattr(node, field.name), field.default) for field in fields(node))
    shown = " ".join(outline(value) for value, default in values if value != default)
    return f"{type(node).__name__}({shown})"


def select(text: str) -> queries.Select:
    statement = parse_statement(text)
    assert isinstance(statement, queries.Select)
    return statement


@pytest.fixture
def deep_stack() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(32_000)
    yield
    sys.setrecursionlimit(limit)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 | 2 & 3 ^ 4 << 1 + 2 || 3 * 4", "|(1 ^(&(2 3) <<(4 concat(+(1 2) *(3 4)))))"),
        ("a - b - c div d >>> 1", ">>>(-(-(a b) div(c d)) 1)"),
        ("not a = b and c or d && e", "or(and(not(=(a b)) c) and(d e))"),
        ("a and b and c and d and e", "and(and(and(a b) c) and(d e))"),
        ("a == b is null", "isnull(=(a b))"),
        ("a <> -b", "not(=(a -(b)))"),
        ("a !> b", "<=(a b)"),
        ("a<-1", "<(a -1)"),
        ("a not between 1 and 2 and b", "and(not(between(a 1 2)) b)"),
        ("a not in (1, 2)", "not(in(a 1 2))"),
        ("a not like any ('x', 'y')", "or(not(like(a 'x')) not(like(a 'y')))"),
        ("a ilike b escape '/'", "ilike(a b '/')"),
        ("a is distinct from b", "not(<=>(a b))"),
        ("a is not true", "not(<=>(a True))"),
        ("case a when 1 then b else c end", "when(=(a 1) b c)"),
        ("(a, b as x)", "struct(a Alias(b [x]))"),
        ("array(7, 8)[0].f", "Extract(Extract(array(7 8) 0) 'f')"),
        ("`a``b`.c", "a`b.c"),
        ("0x1F", "0x1F"),
        ("t.* except (a, b.c)", "Star([t] [a b.c])"),
        ("explode(m) as (k, v)", "Alias(explode(m) [k v])"),
        ("LOG(2, a) Total", "Alias(log(2 a) [Total])"),
        ("count(*)", "count(Star())"),
        ("count(distinct a, b) filter (where c)", "Call(count [a b] True c)"),
        ("first(a ignore nulls)", "first(a True)"),
        ("lag(a) ignore nulls over ()", "Over(lag(a 1 None True))"),
        ("extract(YEAR from a)", "extract('YEAR' a)"),
        ("substring(a from 1 for 2)", "substring(a 1 2)"),
        ("position('x' in a)", "position('x' a)"),
        ("trim(leading 'x' from a)", "ltrim('x' a)"),
        ("datediff(day, a, f(b, c))", "datediff('day' a f(b c))"),
        ("datediff(day, f(b, c))", "datediff(day f(b c))"),
        ("current_date", "current_date()"),
        ("try_cast(a as varchar(3))", "Cast(a varchar(3) True)"),
        ("a::map<int,array<array<int>>> b", "Alias(Cast(a map<int,array<array<int>>>) [b])"),
        ("f(?, :n, ?)", "f(Parameter(0) Parameter(n) Parameter(1))"),
        ("sum(a) over (rows 2 preceding)", "Over(sum(a) Frame(rows negative(2) 0))"),
        (
            "sum(a) over (partition by b order by c desc "
            "range between unbounded preceding and 1 following)",
            "Over(sum(a) [b] [Order(c False False)] Frame(range None 1))",
        ),
        ("((select 1) + 2)", "+(Subquery(scalar Select([1])) 2)"),
        ("(a, b) in (select 1, 2)", "Subquery(in Select([1 2]) [a b])"),
        ("not exists (select 1)", "not(Subquery(exists Select([1])))"),
    ],
)
def test_expressions(text: str, expected: str) -> None:
    assert outline(parse_expression(text)) == expected


@pytest.mark.parametrize(
    ("text", "value", "type_name"),
    [
        ("-2147483648", -(2**31), "int"),
        ("2147483648", 2**31, "bigint"),
        ("9223372036854775808", Decimal(2**63), "decimal(19,0)"),
        ("0.05", Decimal("0.05"), "decimal(2,2)"),
        (".5", Decimal("0.5"), "decimal(1,1)"),
        ("1e3BD", Decimal(1000), "decimal(4,0)"),
        ("1e-3", 0.001, "double"),
        ("-0.0D", -0.0, "double"),
        ("1.5F", 1.5, "float"),
        ("-128Y", -128, "tinyint"),
        ("1s", 1, "smallint"),
        ("1L", 1, "bigint"),
        ("x'1'", b"\x01", "binary"),
        ("date'2020-01-01'", "2020-01-01", "date"),
        ("interval 1 day - 2 hours", 22 * HOUR, "interval day to hour"),
        ("interval '1 week'", 168 * HOUR, "interval day"),
        ("interval '1' year '2' month", 14, "interval year to month"),
        ("interval '-1-2' year to month", -14, "interval year to month"),
        ("interval 3 milliseconds", 3000, "interval second"),
        ("interval -'-1 02:03:04.5' day to second", 93_784_500_000, "interval day to second"),
    ],
)
def test_typed_literals(text: str, value: object, type_name: str) -> None:
    constant = parse_expression(text)
    assert isinstance(constant, Constant)
    assert (repr(constant.value), outline(constant.type)) == (repr(value), type_name)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("'it''s'", "it's"),
        ("'a' 'b' \"c\"", "abc"),
        (r"'\u0041\101\q\%\n\''", "AAq\\%\n'"),
        (r"'\ud83d\ude00'", "\U0001f600"),
        (r"r'\d\'", "\\d\\"),
    ],
)
def test_strings(text: str, value: str) -> None:
    assert outline(parse_expression(text)) == repr(value)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        # A comma binds as tightly as JOIN, unless spark.sql.ansi.relationPrecedence is set.
        ("a, b right join c on x", "Join(Join(a b) c right x)"),
        ("a join (b left anti join c using (k)) on x", "Join(a Join(b c anti [k]) x)"),
        ("a natural full outer join b", "Join(a b full True)"),
        ("(select 1)", "Aliased(Select([1]) None)"),
        ("parquet.`/x/y` p", "Aliased(parquet./x/y p)"),
        ("range(3) r(n)", "Aliased(TableFunction(range(3)) r [n])"),
        ("values (1, 2), (3, 4) t(a, b)", "Aliased(Values([[1 2] [3 4]]) t [a b])"),
        ("(values 1 as t(a)) u", "Aliased(Aliased(Values([[1]]) t [a]) u)"),
        ("t, lateral (select a) x", "Join(t Aliased(Select([a]) x) True)"),
        ("t lateral view outer explode(m) e as k, v", "LateralView(t explode(m) True e [k v])"),
    ],
)
def test_sources(source: str, expected: str) -> None:
    assert outline(select(f"select * from {source}").source) == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("a, b", "Grouping([a b])"),
        ("all", "Grouping(True)"),
        ("a, b with cube", "Grouping([a b] [[0 1] [0] [1] []])"),
        ("a, rollup(b, (c, A))", "Grouping([a b c] [[0 1 2] [0 1] [0]])"),
        ("grouping sets ((a, b), (), a)", "Grouping([a b] [[0 1] [] [0]])"),
    ],
)
def test_groupings(keys: str, expected: str) -> None:
    assert outline(select(f"select 1 from t group  by {keys}").grouping) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "select 1 union all select 2 intersect select 3 limit 1",
            "Arranged(SetOperation(union Select([1]) "
            "SetOperation(intersect Select([2]) Select([3]) False) True) Arrangement(1))",
        ),
        ("(select 1 limit 2) limit 3", "Arranged(Select([1] Arrangement(2)) Arrangement(3))"),
        (
            "with a(x) as (select 1) table a",
            "With([Aliased(Select([1]) a [x])] Select([Star()] a))",
        ),
        ("select a from t cluster by a;;", "Select([a] t Arrangement([a] [Order(a)]))"),
        ("select /*+ BROADCAST(t) */ /*+ rebalance */ 1", "Select([1] [broadcast(t) rebalance()])"),
        (
            "select 1 + sum(a) over v from t window w as (partition by b), v as W",
            "Select([+(1 Over(sum(a) [b]))] t)",
        ),
        ("explain values 1", "Explain(Values([[1]]))"),
    ],
)
def test_statements(text: str, expected: str) -> None:
    assert outline(parse_statement(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "1 + 1",
        "select f(a,)",
        "select a from t,",
        "select * from t *",
        "select a is null is null",
        "select a from t limit 1 where b",
        "select a from t offset 1 limit 2",
        "select a from t where b join c",
        "select a from t lateral view explode(a) v as b join c",
        "select 1 order by 1 union select 2",
        "select (1",
        "select 'a",
        "select 1; select 2",
    ],
)
def test_syntax_errors(text: str) -> None:
    with pytest.raises(ParseException, match=r"\[PARSE_SYNTAX_ERROR\].*line 1, column \d+"):
        parse_statement(text)


def test_an_error_points_at_its_token() -> None:
    with pytest.raises(ParseException) as raised:
        parse_statement("select a\nfrom t where )")
    assert str(raised.value).splitlines() == [
        "[PARSE_SYNTAX_ERROR] Syntax error at line 2, column 14: "
        "expected an expression but found ')'.",
        "from t where )",
        "             ^",
    ]


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        ("128Y", "INVALID_NUMERIC_LITERAL_RANGE"),
        ("1e999", "INVALID_NUMERIC_LITERAL_RANGE"),
        ("x'zz'", "INVALID_TYPED_LITERAL"),
        ("interval 1.5 days", "INVALID_INTERVAL_FORMAT"),
        ("interval '1-12' year to month", "INVALID_INTERVAL_FORMAT"),
        ("sum(a) over w", "MISSING_WINDOW_SPECIFICATION"),
    ],
)
def test_other_mistakes_have_their_own_condition(text: str, condition: str) -> None:
    with pytest.raises(AnalysisException, match=condition):
        parse_expression(text)


@pytest.mark.parametrize(
    ("text", "feature"),
    [
        ("select * from range(1) version as of 1", "VERSION AS OF"),
        ("create index i on t (a)", "CREATE INDEX"),
        ("show grants", "SHOW GRANTS"),
    ],
)
def test_unsupported_features_are_named(text: str, feature: str) -> None:
    with pytest.raises(PySparkNotImplementedError, match=feature):
        parse_statement(text)


@pytest.mark.usefixtures("deep_stack")
@pytest.mark.parametrize(
    ("opening", "closing"),
    [("f(", ")"), ("not ", ""), ("case when a then ", " end"), ("(select * from (select ", "))")],
)
def test_nesting_is_limited(opening: str, closing: str) -> None:
    def nested(depth: int) -> str:
        return f"select {opening * depth}a{closing * depth}"

    assert len(select(nested(MAX_NESTING // 2 - 1)).items) == 1
    with pytest.raises(ParseException, match=f"deeper than {MAX_NESTING}"):
        parse_statement(nested(MAX_NESTING + 1))


def test_many_joins_without_conditions() -> None:
    assert outline(select("select 1 from t" + " join t" * 60).source).count("Join") == 60


def test_scripts_split_outside_strings_and_comments() -> None:
    script = "select ';', `;`, r'\\'; -- a;b\n; /* ; /* ; */ ; */ select '\\';' ;select 'x;"
    assert split_statements(script) == [
        "select ';', `;`, r'\\'",
        "/* ; /* ; */ ; */ select '\\';'",
        "select 'x;",
    ]
