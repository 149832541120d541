"""XML held in strings, and XPath."""

import ast
import re

import domains as D
from domains import quoted, texts
from families.json import LA, declare_shared, option

SHAPES = texts(
    *("<p><a>1</a><z>0</z></p>", "<p><a> 2 </a><a>3</a></p>", "<p><a/><z>0</z></p>", "<p/>", ""),
    *('<p k="1">t<a k="2">4</a>u</p>', "<p><a><x>1</x><y>2</y></a><z>0</z></p>", "<p><A>1</A></p>"),
    *(
        "<p>\n <a>\n  <x>1</x>\n </a>\n</p>",
        '<p><a k="1"/></p>',
        "<p><z>0</z><a>x</a></p>",
        "<p><a>",
    ),
    *("<p><a>&lt;é<![CDATA[&]]><!-- c --></a></p>", "<p><a>1</a></p> more", "<p><a>NA</a></p>"),
    *('<?xml version="1.0"?><p xmlns:n="u"><n:a>1</n:a></p>', "<p><a> </a></p>", "text"),
    *('<p k="x"><z>0</z></p>', "<p><z>0</z><a>1</b></p>", "<p><a>1</a><a>x</a><z>0</z></p>"),
)
VALUES = texts(
    *(
        f"<p><a>{value}</a></p>"
        for value in (
            *(
                "1",
                "0",
                "+5",
                "200",
                "3000000000",
                "1.255",
                "1e2",
                "1,000",
                "NaN",
                "TRUE",
                "x",
                "5d",
            ),
            *("2024-02-29", "2021-11-07 01:30:00", "2020-01-02T01:02:03+05:30", "29/02/2024"),
        )
    )
)
SAMPLES = (
    '<p x="1">t<a>1</a><b y="a">2.5</b><c/><d>2020-01-01</d><e>true</e><f>1</f><f>x</f>u</p>',
    "<p><g>99999999999999999999</g><h>2020-01-01 01:01:01</h><i> 007 </i><j>5d</j><k> </k></p>",
    '<p><l z="1"/><m>1</m><m q="1">2</m><n:o xmlns:n="u">1</n:o><r><s>1</s></r><r><s/><s/></r></p>',
    *("<p>1</p>", "<p/>", "<p"),
)
DOCUMENTS = texts(
    '<a k="7"><b>1</b><b k="x">2.5</b><c>é<d>-3</d></c><!--n--></a>',
    "<a><b> 70000.9 </b></a>",
    *("<a><b>1e2</b></a>", "<a><b>99999999999999999999</b></a>", "<a/>", "", "<a", "<a>&e;</a>"),
    *(
        '<a xmlns="u" xmlns:n="v"><n:b n:k="1">4</n:b></a>',
        '<?xml version="1.0" encoding="UTF-8"?><a/>',
    ),
)
PATHS = (
    *("a/b", "/a/b/text()", "//@k", "a/b[@k='x']/text()", "a/c", "count(//b)", "sum(a/c/d) div 7"),
    *("a/b > 2", "concat(a/b, '!')", "b", "a/n:b", "//comment()", "local-name(a/*)", "", "a["),
)


def _declare(family):
    declare_shared(family)
    family.differs(
        "`from_xml` does not put the text of an element that does not fit into `_VALUE`.",
        lambda one: (
            "_VALUE string, _c" in one.sql
            and "</p>" in one.ours
            and _but_value(one.spark) == _but_value(one.ours)
        ),
    )
    family.differs(
        "`from_xml` reads text that only starts with a number, such as a date, as no number.",
        lambda one: (
            re.search("'a (float|double)'", one.sql)
            and one.ours == "[None]"
            and re.search(r"\d[-/]\d", one.case[0])
        ),
    )
    family.differs(
        "`to_xml` writes intervals, on which Spark fails.",
        lambda one: one.spark == "!" and "<a>INTERVAL" in one.ours,
    )
    family.differs(
        "In an XPath, `//b` finds `n:b`, as `a/b` does in both.",
        lambda one: "//b" in one.sql and "n:b" in str(one.case),
    )


def _but_value(row):
    fields = ast.literal_eval(row)
    return fields[:3] + fields[4:]


def describe(family):
    _declare(family)

    def reads(schema, domain, zone="UTC", **options):
        given = f", {option(**options)}" if options else ""
        family.call(f"from_xml(#0, {quoted(schema)}{given})", domain, zone=zone)

    family.call("from_xml(#0, 'a int')", SHAPES.ordinary(), sweep=True)
    for kind in (
        *("int", "string", "array<int>", "array<string>", "struct<x:int,_k:int,_VALUE:string>"),
        *("array<struct<x:int,_VALUE:int>>", "map<string,string>"),
    ):
        reads(f"a {kind}, z int, _k int, _VALUE string, _corrupt_record string", SHAPES)
    reads("a string, _VALUE array<string>", SHAPES, nullValue="NA", ignoreNamespace="true")
    reads("a string, `@k` int, v string", SHAPES, attributePrefix="@", valueTag="v")
    reads("a string, _k int", SHAPES, excludeAttribute="true", ignoreSurroundingSpaces="false")
    kinds = "boolean tinyint bigint float double decimal(9,2) date timestamp timestamp_ntz"
    for kind in kinds.split():
        reads(f"a {kind}", VALUES, zone=LA)
    reads("a date", VALUES, dateFormat="dd/MM/yyyy")
    reads("a int", texts("<p><a>1</a></p>", "<p/>", "<p", "<p><a>x</a></p>"), mode="FAILFAST")
    for sample in SAMPLES:
        family.call(f"schema_of_xml({quoted(sample)})", D.VOID)
    options = option(excludeAttribute="true", prefersDecimal="true", valueTag="v")
    family.call(f"schema_of_xml({quoted(SAMPLES[0])}, {options})", D.VOID)

    containers = (
        D.STRING_ARRAY,
        D.STRUCT,
        D.converted(
            "map<string,int>", "map('k', 1, '_a', 2, '_VALUE', 3)", "map('é', NULL)", "map()"
        ),
    )
    marked = texts("x", "<&>\"'", "a]]>b", "a\r\n\tb", "", "é😀")
    atoms = tuple(one for one in D.ATOMS if one is not D.STRING)
    family.call("to_xml(#0)", D.STRUCT, sweep=True)
    family.call("to_xml(named_struct('a', #0))", (*atoms, *containers))
    family.call("to_xml(named_struct('a', array(#0, #0)))", containers)
    inner = (
        "named_struct('_k', #0, 'a', #0, 'b', named_struct('_VALUE', #0, '_k', 1), '_VALUE', #0)"
    )
    family.call(f"to_xml({inner})", marked)
    options = option(rowTag="p", nullValue="N", arrayElementName="i", indent=" ")
    family.call(f"to_xml(named_struct('a', #0, 'b', array(#0)), {options})", (*containers, D.INT))
    family.call(f"to_xml({inner}, {option(indent='', nullValue='N')})", marked.ordinary())
    family.call("to_xml(named_struct('a b', #0))", D.INT.ordinary())

    for path in PATHS:
        family.call(f"xpath(#0, {quoted(path)})", DOCUMENTS)
        family.call(f"xpath_string(#0, {quoted(path)})", DOCUMENTS)
    for name in ("boolean", "double", "number", "float", "short", "int", "long"):
        family.call(f"xpath_{name}(#0, 'a/b')", DOCUMENTS, sweep=name == "int")
        family.call(f"xpath_{name}(#0, 'count(//b) div 3')", DOCUMENTS.ordinary())
    family.call("xpath('<a/>', #0)", texts("a", "b"))
