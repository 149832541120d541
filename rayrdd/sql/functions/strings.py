"""Functions on text. Positions count from 1, and regular expressions are Java's."""

from rayrdd.sql.column import Column, ColumnOrName, invoke, lit
from rayrdd.sql.functions.optional import column_or_number, given

__all__ = [
    "ascii",
    "base64",
    "btrim",
    "char",
    "char_length",
    "character_length",
    "chr",
    "concat",
    "concat_ws",
    "contains",
    "endswith",
    "format_number",
    "hex",
    "ilike",
    "initcap",
    "instr",
    "lcase",
    "left",
    "length",
    "levenshtein",
    "like",
    "locate",
    "lower",
    "lpad",
    "ltrim",
    "md5",
    "octet_length",
    "position",
    "regexp",
    "regexp_extract",
    "regexp_extract_all",
    "regexp_like",
    "regexp_replace",
    "repeat",
    "replace",
    "reverse",
    "right",
    "rlike",
    "rpad",
    "rtrim",
    "sha",
    "sha1",
    "sha2",
    "split",
    "split_part",
    "startswith",
    "substr",
    "substring",
    "substring_index",
    "translate",
    "trim",
    "ucase",
    "unbase64",
    "upper",
]


def like(str: ColumnOrName, pattern: ColumnOrName, escapeChar: Column | None = None) -> Column:
    """Whether the text fits a pattern in which `%` is any text and `_` any one character."""
    return invoke("like", str, pattern, *map(lit, given(escapeChar)))


def ilike(str: ColumnOrName, pattern: ColumnOrName, escapeChar: Column | None = None) -> Column:
    """As `like`, whatever the case."""
    return invoke("ilike", str, pattern, *map(lit, given(escapeChar)))


def rlike(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Whether the regular expression matches anywhere in the text."""
    return invoke("rlike", str, regexp)


def regexp(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Another name for `rlike`."""
    return invoke("regexp", str, regexp)


def regexp_like(str: ColumnOrName, regexp: ColumnOrName) -> Column:
    """Another name for `rlike`."""
    return invoke("regexp_like", str, regexp)


def contains(left: ColumnOrName, right: ColumnOrName) -> Column:
    """Whether `right` occurs in `left`."""
    return invoke("contains", left, right)


def startswith(str: ColumnOrName, prefix: ColumnOrName) -> Column:
    """Whether the text begins with `prefix`."""
    return invoke("startswith", str, prefix)


def endswith(str: ColumnOrName, suffix: ColumnOrName) -> Column:
    """Whether the text ends with `suffix`."""
    return invoke("endswith", str, suffix)


def concat(*cols: ColumnOrName) -> Column:
    """Texts, binary values or arrays end to end; null if any of them is."""
    return invoke("concat", *cols)


def concat_ws(sep: str, *cols: ColumnOrName) -> Column:
    """Texts and arrays of them joined by `sep`, leaving out nulls."""
    return invoke("concat_ws", lit(sep), *cols)


def substring(str: ColumnOrName, pos: ColumnOrName | int, len: ColumnOrName | int) -> Column:
    """`len` characters from `pos`, which counts from the end if it is negative."""
    return invoke("substring", str, column_or_number(pos), column_or_number(len))


def substr(str: ColumnOrName, pos: ColumnOrName, len: ColumnOrName | None = None) -> Column:
    """As `substring`, and to the end of the text without `len`."""
    return invoke("substr", str, pos, *given(len))


def left(str: ColumnOrName, len: ColumnOrName) -> Column:
    """The first `len` characters."""
    return invoke("left", str, len)


def right(str: ColumnOrName, len: ColumnOrName) -> Column:
    """The last `len` characters."""
    return invoke("right", str, len)


def length(col: ColumnOrName) -> Column:
    """How many characters a text has, or bytes a binary value."""
    return invoke("length", col)


def char_length(str: ColumnOrName) -> Column:
    """Another name for `length`."""
    return invoke("char_length", str)


def character_length(str: ColumnOrName) -> Column:
    """Another name for `length`."""
    return invoke("character_length", str)


def octet_length(col: ColumnOrName) -> Column:
    """How many bytes the value takes in UTF-8."""
    return invoke("octet_length", col)


def upper(col: ColumnOrName) -> Column:
    """The text in capitals."""
    return invoke("upper", col)


def ucase(str: ColumnOrName) -> Column:
    """Another name for `upper`."""
    return invoke("ucase", str)


def lower(col: ColumnOrName) -> Column:
    """The text in small letters."""
    return invoke("lower", col)


def lcase(str: ColumnOrName) -> Column:
    """Another name for `lower`."""
    return invoke("lcase", str)


def initcap(col: ColumnOrName) -> Column:
    """The text in small letters, with a capital at its start and after each space."""
    return invoke("initcap", col)


def trim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """The text without spaces, or the characters of `trim`, at either end."""
    return invoke("trim", *given(trim), col)


def ltrim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """As `trim`, at the start only."""
    return invoke("ltrim", *given(trim), col)


def rtrim(col: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """As `trim`, at the end only."""
    return invoke("rtrim", *given(trim), col)


def btrim(str: ColumnOrName, trim: ColumnOrName | None = None) -> Column:
    """Another name for `trim`."""
    return invoke("btrim", str, *given(trim))


def lpad(col: ColumnOrName, len: Column | int, pad: Column | str) -> Column:
    """The text cut to `len` characters, or filled to that with `pad` in front."""
    return invoke("lpad", col, lit(len), lit(pad))


def rpad(col: ColumnOrName, len: Column | int, pad: Column | str) -> Column:
    """The text cut to `len` characters, or filled to that with `pad` behind."""
    return invoke("rpad", col, lit(len), lit(pad))


def repeat(col: ColumnOrName, n: ColumnOrName | int) -> Column:
    """The text `n` times over."""
    return invoke("repeat", col, column_or_number(n))


def reverse(col: ColumnOrName) -> Column:
    """A text or an array, back to front."""
    return invoke("reverse", col)


def replace(src: ColumnOrName, search: ColumnOrName, replace: ColumnOrName | None = None) -> Column:
    """The text with each `search` replaced, or removed."""
    return invoke("replace", src, search, *given(replace))


def translate(srcCol: ColumnOrName, matching: str, replace: str) -> Column:
    """Each character of `matching` swapped for its counterpart, or dropped if it has none."""
    return invoke("translate", srcCol, lit(matching), lit(replace))


def instr(
    str: ColumnOrName,
    substr: Column | str,
    start: Column | int | None = None,
    occurrence: Column | int | None = None,
) -> Column:
    """Where `substr` first occurs, or 0. `start` and `occurrence` are not supported."""
    return invoke("instr", str, *map(lit, given(substr, start, occurrence)))


def locate(substr: str, str: ColumnOrName, pos: int = 1) -> Column:
    """Where `substr` first occurs from `pos` on, or 0."""
    return invoke("locate", lit(substr), str, lit(pos))


def position(substr: ColumnOrName, str: ColumnOrName, start: ColumnOrName | None = None) -> Column:
    """As `locate`, with columns for all arguments."""
    return invoke("position", substr, str, *given(start))


def split(str: ColumnOrName, pattern: Column | str, limit: ColumnOrName | int = -1) -> Column:
    """The pieces between a regular expression's matches; at most `limit` if that is positive."""
    return invoke("split", str, lit(pattern), column_or_number(limit))


def split_part(src: ColumnOrName, delimiter: ColumnOrName, partNum: ColumnOrName) -> Column:
    """One of the pieces between delimiters, counted from the end if `partNum` is negative."""
    return invoke("split_part", src, delimiter, partNum)


def substring_index(str: ColumnOrName, delim: str, count: int) -> Column:
    """What precedes delimiter number `count`, or follows it if `count` is negative."""
    return invoke("substring_index", str, lit(delim), lit(count))


def regexp_replace(
    string: ColumnOrName,
    pattern: str | Column,
    replacement: str | Column,
    position: Column | int | None = None,
) -> Column:
    """The text with every match replaced. `$1` in the replacement is the first group."""
    return invoke(
        "regexp_replace", string, lit(pattern), lit(replacement), *map(lit, given(position))
    )


def regexp_extract(str: ColumnOrName, pattern: str, idx: int) -> Column:
    """Group `idx` of the first match, or an empty text."""
    return invoke("regexp_extract", str, lit(pattern), lit(idx))


def regexp_extract_all(
    str: ColumnOrName, regexp: ColumnOrName, idx: Column | int | None = None
) -> Column:
    """Group `idx`, by default the first, of every match."""
    return invoke("regexp_extract_all", str, regexp, *map(lit, given(idx)))


def ascii(col: ColumnOrName) -> Column:
    """The code point of the first character, or 0 for an empty text."""
    return invoke("ascii", col)


def chr(n: ColumnOrName) -> Column:
    """The character whose code is `n` modulo 256."""
    return invoke("chr", n)


def char(col: ColumnOrName) -> Column:
    """Another name for `chr`."""
    return invoke("char", col)


def levenshtein(left: ColumnOrName, right: ColumnOrName, threshold: int | None = None) -> Column:
    """How many one-character edits lie between two texts; -1 if more than `threshold`."""
    return invoke("levenshtein", left, right, *map(lit, given(threshold)))


def format_number(col: ColumnOrName, d: int) -> Column:
    """The number with commas between thousands and `d` decimals, a tie going to the even digit."""
    return invoke("format_number", col, lit(d))


def md5(col: ColumnOrName) -> Column:
    """The MD5 digest, in hexadecimal."""
    return invoke("md5", col)


def sha1(col: ColumnOrName) -> Column:
    """The SHA-1 digest, in hexadecimal."""
    return invoke("sha1", col)


def sha(col: ColumnOrName) -> Column:
    """Another name for `sha1`."""
    return invoke("sha", col)


def sha2(col: ColumnOrName, numBits: int) -> Column:
    """The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal. 0 means 256."""
    return invoke("sha2", col, lit(numBits))


def base64(col: ColumnOrName) -> Column:
    """The bytes as Base64, in lines of 76 characters."""
    return invoke("base64", col)


def unbase64(col: ColumnOrName) -> Column:
    """The bytes that a Base64 text stands for."""
    return invoke("unbase64", col)


def hex(col: ColumnOrName) -> Column:
    """A whole number, or the bytes of a text or binary value, in hexadecimal."""
    return invoke("hex", col)
