"""XPath 1.0 over XML strings. As in Spark, names are matched without their namespaces."""

import math
import re
import threading
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any
from xml.parsers import expat

import pyarrow as pa

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.documents import MAX_DEPTH, malformed, too_deep
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.errors import IllegalArgumentException, unsupported
from rayrdd_dataframe.expressions import Expr, Literal
from rayrdd_dataframe.extras import optional
from rayrdd_dataframe.formats.columns import over_texts
from rayrdd_dataframe.formats.xml_text import refuse_entities
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.coercion import mismatch
from rayrdd_dataframe.functions.document_conversions import only_text
from rayrdd_dataframe.functions.registry import function

_TEXT = T.StringType()
_NEEDS_REBUILDING = re.compile(r"xmlns|<!DOCTYPE|<\?xml")
_USES_NUMBERS = re.compile(
    r"[<>+]|[\w)\]]\s*\*|[\s)\]]-|\b(div|mod|sum|number|floor|ceiling|round|count)\b|=\s*[-.\d]|\d\s*!?="
)
_EXPONENT = re.compile(r"""(?<=[>"'])(\s*-?[\d.]+)([eE])(?=[+-]?\d*\s*[<"'])""")
_NO_EXPONENT = "\ufdd0"


def _invalid(path: str, cause: Exception) -> Exception:
    return IllegalArgumentException(f"{path!r} is no valid XPath: {cause}", "INVALID_XPATH")


class _Path:
    """A compiled path, for one thread."""

    def __init__(self, path: str) -> None:
        self._etree = etree = optional("lxml.etree", "xml")
        self._parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
        self._asks_for_names = re.search(r"(?<![\w-])name\s*\(", path) is not None
        self._uses_numbers = _USES_NUMBERS.search(path) is not None
        self._path = path
        self._found: tuple[Any, str] = None, ""
        prefixes = {name: f"urn:{name}" for name in re.findall(r"([^\W\d][\w.-]*):(?!:)", path)}
        try:
            etree.XPath(path, namespaces=prefixes)
        except etree.XPathError as error:
            raise _invalid(path, error) from None
        # lxml starts from the root element, and Spark from the document above it.
        self._evaluate = etree.XPath(
            f"/self::node()[keep({path}, string({path}))]",
            namespaces=prefixes,
            extensions={(None, "keep"): self._keep},
        )

    def _keep(self, context: object, value: Any, text: str) -> bool:
        self._found = value, str(text)
        return False

    def __call__(self, text: str) -> tuple[Any, str]:
        """The result, and the result as a string."""
        result = self._result(text)
        if self._uses_numbers and _EXPONENT.search(text):
            # lxml takes `1e2` for a number, and XPath 1.0 does not. Does that matter here?
            plain = self._result(_EXPONENT.sub(rf"\1\2{_NO_EXPONENT}", text))
            if _outline(*plain) != _outline(*result):
                raise unsupported(
                    "an XPath that computes with a number such as 1e2",
                    "Select its text, and cast that.",
                )
        return result

    def _result(self, text: str) -> tuple[Any, str]:
        try:
            self._evaluate(self._tree(text))
        except self._etree.XPathError as error:
            raise _invalid(self._path, error) from None
        return self._found

    def _tree(self, text: str) -> Any:
        if not _NEEDS_REBUILDING.search(text):
            try:
                return self._etree.fromstring(text, self._parser)
            except self._etree.XMLSyntaxError:
                pass  # It may have a prefix that is not declared, which Spark does not mind.
        try:
            return self._without_namespaces(text)
        except expat.ExpatError as error:
            raise malformed(text, f"is not well-formed XML ({error})") from None

    def _without_namespaces(self, text: str) -> Any:
        builder, depth = self._etree.TreeBuilder(), 0

        def local(name: str) -> str:
            if ":" in name and self._asks_for_names:
                raise unsupported("name() in an XPath over prefixed names", "Use local-name().")
            return name.rpartition(":")[2]

        def start(name: str, attributes: dict[str, str]) -> None:
            nonlocal depth
            if (depth := depth + 1) > MAX_DEPTH:
                raise too_deep()
            own = {local(k): v for k, v in attributes.items() if k.partition(":")[0] != "xmlns"}
            builder.start(local(name), own)

        def end(name: str) -> None:
            nonlocal depth
            depth -= 1
            builder.end(local(name))

        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler = builder.data
        parser.CommentHandler = lambda comment: depth and builder.comment(comment)
        parser.EntityDeclHandler = refuse_entities
        parser.Parse(text, True)
        return builder.close()


def _outline(value: Any, text: str) -> tuple[str, int]:
    return text.replace(_NO_EXPONENT, ""), len(value) if isinstance(value, list) else 0


@lru_cache(maxsize=256)
def _compiled(path: str, thread: int) -> _Path:
    return _Path(path)


def _nodes(value: Any, text: str) -> list[str | None]:
    if not isinstance(value, list):
        raise IllegalArgumentException("The path of `xpath` must select nodes.", "INVALID_XPATH")
    # An element has no value of its own; a comment has.
    return [
        str(node) if isinstance(node, str) else None if isinstance(node.tag, str) else node.text
        for node in value
    ]


def _string(value: Any, text: str) -> str:
    if not isinstance(value, float):
        return text
    return f"{Decimal(repr(value + 0.0)).normalize():f}"  # lxml's own has fewer digits.


def _boolean(value: Any, text: str) -> bool:
    return bool(value) and not (isinstance(value, float) and math.isnan(value))


def _number(value: Any, text: str) -> float:
    if isinstance(value, bool | float):
        return float(value)
    return float(text) if re.fullmatch(r"\s*-?(\d+\.?\d*|\.\d+)\s*", text, re.ASCII) else math.nan


def _whole(bits: int, value: Any, text: str) -> int:
    """Java's narrowing: to the nearest of 32 or 64 bits, and from there by cutting bits off."""
    number, limit = _number(value, text), 1 << max(bits, 32) - 1
    whole = 0 if math.isnan(number) else int(max(-limit, min(number, limit - 1)))
    return (whole + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _evaluate(
    path: str, convert: Callable[[Any, str], Any], kind: T.DataType, texts: pa.Array
) -> pa.Array:
    thread = threading.get_ident()
    results = [
        convert(*_compiled(path, thread)(text)) if text else None for text in texts.to_pylist()
    ]
    return pa.array(results, arrow_type(kind))


def _register(names: str, convert: Callable[[Any, str], Any], kind: T.DataType) -> None:
    def build(xml: Expr, path: Expr) -> Expr:
        xml, path = only_text(xml), only_text(path)
        if not options.is_constant(path):
            raise mismatch("the path must be a constant.", "NON_FOLDABLE_INPUT")
        optional("lxml.etree", "xml")
        if not (written := options.value_of(path)):
            return Literal(None, kind)
        evaluate = partial(_evaluate, written, convert, kind)
        return over_texts(names.split()[0], evaluate, [written], kind, xml)

    function(*names.split())(build)


_register("xpath", _nodes, T.ArrayType(_TEXT))
_register("xpath_string", _string, _TEXT)
_register("xpath_boolean", _boolean, T.BooleanType())
_register("xpath_double xpath_number", _number, T.DoubleType())
_register("xpath_float", _number, T.FloatType())
_register("xpath_short", partial(_whole, 16), T.ShortType())
_register("xpath_int", partial(_whole, 32), T.IntegerType())
_register("xpath_long", partial(_whole, 64), T.LongType())
