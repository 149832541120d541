"""One XML document as a tree. Nothing that it refers to is fetched, and no entity is expanded."""

from typing import NamedTuple, NoReturn
from xml.parsers import expat

from rayrdd_dataframe.data.documents import MAX_DEPTH, too_deep
from rayrdd_dataframe.errors import unsupported


class Element(NamedTuple):
    #: With its prefix. Namespaces are not resolved, so their declarations are attributes.
    name: str
    attributes: dict[str, str]
    #: No two texts are adjacent.
    content: list["Element | str"]


class Malformed(Exception):
    """Text is not XML. The message can follow "it"."""


def refuse_entities(*declaration: object) -> NoReturn:
    raise unsupported("entity declarations in XML")


def parse(text: str) -> Element:
    """The root element. As in Spark, what follows it is not looked at."""
    top = Element("", {}, [])
    open_elements = [top]

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > MAX_DEPTH:
            raise too_deep()
        open_elements.append(Element(name, attributes, []))

    def end(name: str) -> None:
        element = open_elements.pop()
        open_elements[-1].content.append(element)

    def characters(piece: str) -> None:
        content = open_elements[-1].content
        if content and isinstance(content[-1], str):
            content[-1] += piece
        else:
            content.append(piece)

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = characters
    parser.EntityDeclHandler = refuse_entities
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        if not top.content:
            raise Malformed(f"is not well-formed XML ({error})") from None
    root = top.content[0]
    assert isinstance(root, Element)
    return root


def inner_text(element: Element) -> str:
    """The content with its tags, as Spark puts it in a string column: nothing is escaped."""
    return "".join(one if isinstance(one, str) else _outer_text(one) for one in element.content)


def _outer_text(element: Element) -> str:
    attributes = "".join(f' {name}="{value}"' for name, value in element.attributes.items())
    return f"<{element.name}{attributes}>{inner_text(element)}</{element.name}>"
