"""The fast JSON parsers give what the exact one gives, or leave the records to it."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayrdd_dataframe import types as T
from rayrdd_dataframe.formats import inference, json_columns, json_lines, json_shapes, json_uniform
from rayrdd_dataframe.formats.json_reading import JsonParser
from rayrdd_dataframe.formats.options import Options, Style

PARSER = JsonParser(Options(), Style("UTC", careful=True), in_files=True)
USUAL = {
    "int": ["0", "-7", "120", "null"],
    "long": ["-0", "123456789012345678", "5"],
    "double": ["0.5", "-1.25e-3", "3", "1E+2", "null"],
    "boolean": ["true", "false", "null"],
    "string": ['""', '"a, b"', '"é}"', r'"\"\\"', r'"\u00e9\n"', f'"{"long " * 30}"', "null"],
    "date": ['"2024-03-15"', "null"],
    "struct<x:int,y:string>": ['{"x":1,"y":"a"}', '{"x":-2,"y":null}'],
    "array<double>": ["[]", "[1, 2.5]", "[null]"],
    "array<struct<x:int>>": ['[{"x":1},{}]', "null"],
}
ODD = [
    *("01", "-01", "+1", "1.", ".5", "1.e3", "1e", "0x1", "1.0", "-0.0", "1e999", "-", "1,2"),
    *("3000000000", "9" * 20, "NaN", "nan", "Inf", "-Infinity", "tru", "True", "fals", "nul"),
    *("nulll", "[1,]", "[[1]]", "[true]", "{}", "[{},1]", '"1"', '"true"', "'a'", '"a"b"'),
    *(r'"\x"', r'"\ud800"', r'"\udc00"', r'"\ud83d\ude00"', r'"a\"', r'"\u0000"'),
    *('"\t"', "", " 1", '{"x":1,}', '{"x":1,"x":2}', '{"x":1.5}', '[{"x":"1"}]', '1,"a":2'),
    *(r'1,"\u0061":2', '1}\n{"a":2', "1}{", '["1"]'),
]


@st.composite
def files(draw):
    """A schema, and lines of its usual values, of which one may then be spoiled."""
    kinds = dict(zip("abc", draw(st.lists(st.sampled_from(list(USUAL)), min_size=1, max_size=3))))
    space = draw(st.sampled_from(["", " "]))

    def line(values):
        members = (f'"{name}":{space}{value}' for name, value in zip(kinds, values))
        return "{" + f",{space}".join(members) + "}"

    records = st.tuples(*(st.sampled_from(USUAL[kind]) for kind in kinds.values()))
    first, values = draw(records), list(draw(records))
    if draw(st.booleans()):
        others = [one for usual in USUAL.values() for one in usual]
        values[draw(st.integers(0, len(values) - 1))] = draw(st.sampled_from(ODD + others))
    odd = line(values)
    if not draw(st.integers(0, 3)):
        at = draw(st.integers(0, len(odd)))
        odd = (
            odd[:at]
            + draw(st.sampled_from(["", *' ",:{}[]\\0e']))
            + odd[at + draw(st.booleans()) :]
        )
    read = draw(st.permutations([f"{name} {kind}" for name, kind in kinds.items()] + ["z int"]))
    schema = T.parse_type(", ".join(read[: draw(st.integers(1, len(read)))]))
    # The samples are every second line.
    lines = [line(first)] * 17
    lines[draw(st.sampled_from([0, 1, 15]))] = odd
    return schema, [f"{one}\n" for one in lines[: draw(st.sampled_from([16, 17]))]]


@pytest.fixture(params=["uniform", "lines", "arrow"])
def fastest(request, monkeypatch):
    """Let this parser be the first that tries, however short the file is."""
    monkeypatch.setattr(json_uniform, "_BYTES_PER_BACKSLASH", 1)
    if request.param == "uniform":
        monkeypatch.setattr(json_uniform, "_LEAST_TEXTS", 0)
    if request.param == "lines":
        monkeypatch.setattr(json_lines, "_LEAST_BYTES", 0)


@settings(max_examples=120)
@given(files())
def test_the_fast_parsers_agree_with_the_exact_one(fastest, file):
    schema, lines = file
    fast = json_columns.read_regular(pa.array(lines), schema, Style("UTC", careful=True))
    if fast is not None:
        fast.validate(full=True)
        # A malformed line is one that no fast parser takes.
        (exact, faults), _ = PARSER.parse_rows(pa.array([*lines, "?"]), schema)
        assert list(faults) == [len(lines)]
        assert repr(fast.to_pylist()) == repr(exact[:-1].to_pylist())


@settings(max_examples=120)
@given(files())
def test_inference_passes_over_only_what_tells_nothing_new(file):
    _, lines = file
    known, _ = PARSER.infer_rows(lines[2:3])
    looked_at = json_shapes.unfamiliar(pa.array(lines), known).to_pylist()
    kind, faults = PARSER.infer_rows([one for at, one in enumerate(lines) if at not in looked_at])
    assert (inference.wider(known, kind), faults) == (known, {})


def test_the_fast_parsers_take_what_they_are_made_for():
    schema = T.parse_type("n int, o struct<s:string>")
    layout = pa.struct([("n", pa.int32()), ("o", pa.struct([("s", pa.string())]))])
    lines = ['{"n": -1, "x": 0.5, "o": {"s": null}}\n', '{"n": null, "x": 2, "o": {"s": "a"}}\n']
    rows = [{"n": -1, "o": {"s": None}}, {"n": None, "o": {"s": "a"}}]
    assert json_uniform.read_uniform(pa.array(lines * 2000), layout)[-2:].to_pylist() == rows
    mixed = pa.array(['{"o": {"s": "a"}, "x": [{}]}\n', lines[0]] * 40_000)
    assert json_lines.read_lines(mixed, schema, layout)[-2:].to_pylist() == rows[::-1]
