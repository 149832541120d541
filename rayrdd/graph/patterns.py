"""Reading the text of a motif."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rayrdd.errors import ParseException

MAX_EDGES = 32
_TERM = re.compile(
    r"""(?P<negated>!)? \( (?P<left>\w*) \)
    (?: (?P<inward><)? -\[ (?P<name>\w*) (?P<star>\* (?P<least>\d*) (?:\.\. (?P<most>\d*))? )? \]-
        (?P<outward>>)? \( (?P<right>\w*) \) )?""",
    re.VERBOSE,
)
_SPACE_BESIDE_SIGN = re.compile(r"(?<!\w) | (?!\w)")


class Vertex(NamedTuple):
    name: str


class Path(NamedTuple):
    """One edge, or as many as `hops` says. What is anonymous has an empty name."""

    src: str
    name: str
    dst: str
    is_directed: bool = True
    is_negated: bool = False
    hops: range | None = None
    #: Whether it stands for several motifs, whose matches are put together.
    has_variants: bool = False

    def text(self, is_forward: bool) -> str:
        label = f"{self.name}*{self.hops[0]}" if self.hops else self.name
        arrow = f"-[{label}]->" if is_forward else f"<-[{label}]-"
        return f"({self.src}){arrow}({self.dst})"

    def turned(self) -> "Path":
        return self._replace(src=self.dst, dst=self.src)


Term = Vertex | Path


def parse(pattern: str) -> list[Term]:
    text = _SPACE_BESIDE_SIGN.sub("", " ".join(pattern.split()))
    terms = [term for part in text.split(";") if text for term in _terms(part)]
    paths = [term for term in terms if isinstance(term, Path)]
    if len(terms) > 1 and any(path.has_variants for path in paths):
        raise _invalid(pattern, "a path of variable length, or with no direction, must stand alone")
    size = sum(path.hops[-1] if path.hops else 1 for path in paths)
    if max(size, len(terms) - len(paths)) > MAX_EDGES:
        raise _invalid(pattern, f"a motif has at most {MAX_EDGES} edges, and as many lone vertices")
    _check_names(pattern, terms)
    return terms


def _terms(text: str) -> list[Term]:
    if not (found := _TERM.fullmatch(text)):
        raise _invalid(text, "expected terms such as (a) or (a)-[e]->(b), with ; between them")
    left, name, right, is_negated = *found.group("left", "name", "right"), bool(found["negated"])
    if right is None:
        if is_negated or not left:
            raise _invalid(text, "a lone vertex must have a name, and cannot be negated")
        return [Vertex(left)]
    if is_negated and name:
        raise _invalid(text, "a negated edge cannot have a name")
    if not (left or name or right):
        raise _invalid(text, "an edge or one of its ends must have a name")
    hops = _hops(text, found["least"], found["most"]) if found["star"] else None
    is_directed = bool(found["inward"] or found["outward"])
    has_variants = hops is not None and (found["most"] is not None or not is_directed)
    is_mutual = found["inward"] and found["outward"]
    if is_negated and (is_mutual or has_variants):
        raise _invalid(text, "only a single edge, or a directed path of one length, can be negated")
    path = Path(left, name, right, is_directed, is_negated, hops, has_variants)
    if is_mutual:
        there, back = (name and f"{name}{number}" for number in (1, 2))
        return [path._replace(name=there), path.turned()._replace(name=back)]
    return [path.turned() if found["inward"] else path]


def _hops(text: str, least: str, most: str | None) -> range:
    if not least or most == "":
        raise _invalid(
            text, "a path needs both of its bounds, as in *1..3, or one length, as in *2"
        )
    if not (hops := range(int(least), int(most or least) + 1)) or not hops[0]:
        raise _invalid(text, "a path's lengths must be at least 1, with the lesser first")
    return hops


def _check_names(pattern: str, terms: Sequence[Term]) -> None:
    ends = (one if isinstance(one, Vertex) else (one.src, one.dst) for one in terms)
    uses = Counter({name for names in ends for name in names})
    uses.update(one.name for one in terms if isinstance(one, Path))
    for name, count in uses.items():
        if name and count > 1:
            raise _invalid(pattern, f"{name} is an edge's name, so it cannot be used again")


def _invalid(text: str, reason: str) -> ParseException:
    return ParseException(f"Cannot read the motif {text!r}: {reason}.", "INVALID_MOTIF")
