"""XML elements as typed columns, and the types that they suggest."""

import contextlib
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import IllegalArgumentException, unsupported
from rayrdd_dataframe.formats import inference, values, xml_text
from rayrdd_dataframe.formats.assembly import Assembler
from rayrdd_dataframe.formats.options import Options, Style
from rayrdd_dataframe.formats.records import Parsed
from rayrdd_dataframe.formats.values import BLANKS
from rayrdd_dataframe.formats.xml_text import Element, Malformed

_NOTHING = Element("", {}, [])


def naming_of(options: Options) -> tuple[str, str]:
    """What starts the name of an attribute's field, and the name of the field for bare text."""
    prefix, value_tag = options.text("attributePrefix", "_"), options.text("valueTag", "_VALUE")
    if not value_tag or value_tag == prefix:
        raise IllegalArgumentException(
            "The option valueTag cannot be empty, or the same as attributePrefix."
        )
    return prefix, value_tag


class XmlParser(Assembler):
    def __init__(self, options: Options, style: Style) -> None:
        options.refuse("rowValidationXSDPath", "singleVariantColumn")
        self._style = style
        self._prefix, self._value_tag = naming_of(options)
        self._null = options.get("nullValue")
        self._wildcard = options.text("wildcardColName", "xs_any")
        self._has_attributes = not options.flag("excludeAttribute")
        self._trims = options.flag("ignoreSurroundingSpaces", True)
        self._drops_prefixes = options.flag("ignoreNamespace")
        self._candidates: list[T.DataType] = [
            T.LongType(),
            *[T.DecimalType(1, 1)] * options.flag("prefersDecimal"),
            *(T.DoubleType(), T.BooleanType()),
            *[T.DateType()] * options.flag("preferDate", True),
            T.TimestampType(),
        ] * options.flag("inferSchema", True)

    def parse(self, texts: pa.Array, schema: T.StructType) -> Parsed:
        """A struct for each text. Where a value does not fit, what came before it is kept."""
        roots, faults = [], {}
        for at, text in enumerate(texts.to_pylist()):
            try:
                roots.append(xml_text.parse(text))
            except Malformed as error:
                roots.append(_NOTHING)
                faults[at] = str(error)
        shape = _Shape(schema)
        if self._wildcard in shape.names():
            raise unsupported(f"the wildcard column {self._wildcard}")
        records = [self._struct(root, shape) for root in roots]
        column = self.column(records, schema)
        if column.faults:
            for at in column.faults:
                records[at] = self._struct(self._sound_start(roots[at], shape), shape)
            column = column._replace(values=self.column(records, schema).values)
        return Parsed(column.values, column.faults | faults)

    def leaves(self, found: list[Any], kind: T.DataType) -> pa.Array:
        texts = pa.array([one if isinstance(one, str) else None for one in found], pa.string())
        if isinstance(kind, T.BooleanType):
            texts = pc.replace_substring_regex(texts, "^1$", "true")
            texts = pc.replace_substring_regex(texts, "^0$", "false")
        elif isinstance(kind, T.FractionalType) and not self._style.careful:
            texts = pc.replace_substring(texts, ",", "")
        elif isinstance(kind, T.DateType) and self._style.date_pattern is None:
            texts = values.only_where(values.matches(texts, values.PLAIN_DATE), texts)
        return values.parse(texts, kind, self._style)

    def _sound_start(self, root: Element, shape: "_Shape") -> Element:
        """The root, up to its first part that does not fit."""
        parts = [root._replace(content=[]), *(Element("", {}, [one]) for one in root.content)]
        faults = self.column([self._struct(one, shape) for one in parts], shape.kind).faults
        first = min(faults, default=len(parts))
        return root._replace(content=root.content[: first - 1]) if first else _NOTHING

    def _parts(self, element: Element) -> Iterator[tuple[str, Element | str]]:
        """Attributes, children and texts, each under the name of its field."""
        if self._has_attributes:
            for name, text in element.attributes.items():
                yield self._prefix + self._name(name), text
        for part in element.content:
            if isinstance(part, Element):
                yield self._name(part.name), part
            elif part.strip(BLANKS):
                yield self._value_tag, part

    def _name(self, name: str) -> str:
        return name.rpartition(":")[2] if self._drops_prefixes else name

    def _struct(self, element: Element, shape: "_Shape") -> dict[str, Any]:
        record: dict[str, Any] = {}
        for written, part in self._parts(element):
            if found := shape.members.get(written.lower()):
                name, member = found
                if isinstance(member.kind, T.ArrayType):
                    record.setdefault(name, []).append(self._value(part, member.item))
                else:
                    record[name] = self._value(part, member)
        return record

    def _value(self, part: Element | str, shape: "_Shape") -> Any:
        kind = shape.kind
        if isinstance(part, str):
            text = self._text(part)
            return text if text or isinstance(kind, T.StringType) else None
        if isinstance(kind, T.StructType):
            return self._struct(part, shape)
        if isinstance(kind, T.StringType):
            return self._text(xml_text.inner_text(part))
        filled = [one for one in part.content if isinstance(one, Element) or one.strip(BLANKS)]
        if not filled:
            return None
        if isinstance(kind, T.MapType) and isinstance(filled[0], Element):
            return {name: self._value(one, shape.item) for name, one in self._parts(part)}
        return self._text(filled[0]) if isinstance(filled[0], str) else filled[0]

    def _text(self, text: str) -> str | None:
        text = text.strip(BLANKS) if self._trims else text
        return None if text == self._null else text

    def type_of(self, text: str) -> T.DataType:
        """The settled type of one document."""
        with contextlib.suppress(Malformed):
            return inference.settled(self.infer([xml_text.parse(text)])) or T.StructType()
        return T.StructType().add("_corrupt_record", T.StringType())

    def infer(self, elements: list[Element]) -> T.DataType:
        """The struct that holds each of these, yet to be `settled`. `wider` merges two."""
        found: dict[str, list[Element | str]] = {}
        spellings: dict[str, str] = {}
        repeated = set()
        for element in elements:
            seen = set[str]()
            for written, part in self._parts(element):
                name = spellings.setdefault(written.lower(), written)
                found.setdefault(name, []).append(part)
                repeated |= {name} & seen
                seen.add(name)
        kinds = ((name, self._infer_parts(parts)) for name, parts in found.items())
        return T.StructType(
            T.StructField(name, T.ArrayType(kind) if name in repeated else kind)
            for name, kind in kinds
        )

    def wider(self, left: T.DataType, right: T.DataType) -> T.DataType:
        return inference.wider(left, right, self._reconciled)

    def _reconciled(self, left: T.DataType, right: T.DataType) -> T.DataType:
        for one, other in ((left, right), (right, left)):
            if isinstance(one, T.ArrayType):
                return T.ArrayType(self.wider(one.elementType, other))
        for one, other in ((left, right), (right, left)):
            if isinstance(one, T.StructType):
                return self.wider(one, T.StructType().add(self._value_tag, other))
        return T.StringType()

    def _infer_parts(self, parts: list[Element | str]) -> T.DataType:
        elements = [part for part in parts if isinstance(part, Element)]
        if any(name != self._value_tag for one in elements for name, _ in self._parts(one)):
            bare = [Element("", {}, [part]) for part in parts if isinstance(part, str)]
            return self.infer(elements + bare)
        texts = (one if isinstance(one, str) else xml_text.inner_text(one) for one in parts)
        filled = pa.array([self._text(text) or None for text in texts], pa.string())
        # Java would take the last letter for the mark of a double or a float.
        if pc.any(values.matches(filled, f"{values.NUMBER}[dDfF]")).as_py():
            return T.StringType()
        return inference.of_texts(filled, self._candidates, self._style)


class _Shape:
    """A type, with its parts ready to be looked up for each element."""

    def __init__(self, kind: T.DataType) -> None:
        self.kind = kind
        fields = kind.fields if isinstance(kind, T.StructType) else []
        self.members = {one.name.lower(): (one.name, _Shape(one.dataType)) for one in fields}
        self.item = self
        if isinstance(kind, T.ArrayType | T.MapType):
            self.item = _Shape(
                kind.elementType if isinstance(kind, T.ArrayType) else kind.valueType
            )

    def names(self) -> Iterator[str]:
        for name, member in self.members.values():
            yield name
            yield from member.names()
        if self.item is not self:
            yield from self.item.names()
