"""This process's settings and secrets for remote file systems. Each job takes them to its tasks.

A secret is taken out of a URL as soon as the URL is seen, and kept here. So no path holds one, and
neither does any plan, error or listing that shows a path.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from rayrdd_storage.errors import UnsupportedError

Settings = tuple[tuple[str, str], ...]

WEB_SCHEMES = ("http", "https")
_HIDDEN = "*********(redacted)"
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):(?://((?:[^/]*@)?[^/?#]*)|(?=/))(.*)", re.DOTALL)
_HOST = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[^:]*)(?::(\d{1,5}))?")
_QUERY_TAG = re.compile(r"\+?query-[0-9a-f]{16}$")
_SECRET = r"(?:secret|passw(?:or)?d|token|(?:access|account|api|private)[._-]?key|\.sas\.)"
_SECRET_NAME = re.compile(_SECRET, re.I)
# Up to the last @, since a password may have been typed with a / that should be %2F.
_URL_PASSWORD = re.compile(r"(://[^/:]*:)(?:[^/]*@|(?!\d+/).*@)", re.DOTALL)
_SECRET_PARAMETER = re.compile(
    rf"((?:{_SECRET}|pwd|signature|\bsig)[\w-]{{0,64}}=).*", re.I | re.DOTALL
)
_URL_QUERY = re.compile(r"(https?://[^?\s]*\?).*")
_SECRET_AND_VALUE = re.compile(rf"""{_SECRET}[\w.-]{{0,64}}['"`]?\s*[='"]""", re.I)
_LIST_OF_SETTINGS = re.compile(r"(?:options|properties)\b|\bset\b", re.I)
_VARIABLES = {
    "AWS_ACCESS_KEY_ID": "fs.s3a.access.key",
    "AWS_SECRET_ACCESS_KEY": "fs.s3a.secret.key",
    "AWS_SESSION_TOKEN": "fs.s3a.session.token",
    "AWS_ENDPOINT_URL": "fs.s3a.endpoint",
    "AWS_DEFAULT_REGION": "fs.s3a.endpoint.region",
    "AWS_REGION": "fs.s3a.endpoint.region",
}

_values: dict[str, str] = {}


class Url(NamedTuple):
    scheme: str
    #: What stands before the `@`: a user's name, or on Azure a container.
    user: str
    host: str
    port: int | None
    path: str
    #: All before `path`.
    origin: str

    @classmethod
    def parse(cls, text: str) -> "Url":
        found = _URL.fullmatch(text)
        assert found, "only URLs come here"
        scheme, authority = found[1].lower(), found[2] or ""
        user, _, place = authority.rpartition("@")
        if not (address := _HOST.fullmatch(place)):
            # Not quoted: what looks like a port may be the start of a password.
            raise ValueError(
                f"The {scheme}:// URL has no valid host and port. In a password, write / as %2F"
            )
        port = int(address[2]) if address[2] else None
        return cls(scheme, user, address[1], port, found[3], f"{scheme}://{authority}")

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host

    @property
    def login(self) -> tuple[str, str]:
        """The user and the password that the URL had, or empty strings."""
        user = _QUERY_TAG.sub("", self.user)
        return unquote(user), _values.get(f"password {self.scheme}://{user}@{self.address}", "")

    @property
    def query(self) -> str:
        """The query that the URL had, with its `?`."""
        if not (tag := _QUERY_TAG.search(self.user)):
            return ""
        if (query := _values.get(tag[0].lstrip("+"))) is None:
            raise PermissionError(
                f"The query of {self.origin}{self.path} was not kept. Give it again"
            )
        return f"?{query}"


def is_url(text: str) -> bool:
    return not text.lower().startswith("file:") and bool(_URL.fullmatch(text))


def without_secrets(text: str) -> str:
    """A path that means the same, and may be shown."""
    if not is_url(text):
        return text
    url = Url.parse(text)
    (user, _, password), path = url.user.partition(":"), url.path
    if password:
        if url.scheme not in ("ftp", *WEB_SCHEMES):
            raise UnsupportedError(f"Keys in {url.scheme}:// URLs are not supported. Use settings")
        _values[f"password {url.scheme}://{user}@{url.address}"] = unquote(password)
    if url.scheme in WEB_SCHEMES:
        path, _, query = path.partition("#")[0].partition("?")
        if query:
            # A query may hold a signature, and may be all that tells two files apart. Its tag
            # goes in front, so that the path still ends in the file's suffix.
            tag = f"query-{hashlib.sha256(query.encode()).hexdigest()[:16]}"
            _values[tag] = query
            user = f"{user}+{tag}" if user else tag
    return f"{url.scheme}://{user}{'@' if user else ''}{url.address}{path}"


def start(settings: Iterable[tuple[str, str]]) -> None:
    """Begin with an application's settings, and fall back on the driver's AWS variables."""
    _values.clear()
    for key, value in settings:
        configure(key, value)
    for variable, key in reversed(_VARIABLES.items()):
        if value := os.environ.get(variable, ""):
            _values.setdefault(f"inherited {key}", value)


def configure(key: str, value: str | None) -> None:
    """Note a Spark setting, if it is one of Hadoop's for file systems. None unsets it."""
    name = key.removeprefix("spark.hadoop.")
    if name.startswith(("fs.", "google.cloud.")):
        if value is None:
            _values.pop(name, None)
        else:
            _values[name] = value


def under(prefix: str) -> dict[str, str]:
    """The settings whose names start with `prefix`, by the rest of their names."""
    return {key.removeprefix(prefix): one for key, one in snapshot() if key.startswith(prefix)}


def snapshot() -> Settings:
    return tuple(_values.copy().items())


def adopt(settings: Settings) -> None:
    _values.clear()
    _values.update(settings)


def redacted(key: str, value: str) -> str:
    """A setting's value, as a listing of settings may show it."""
    return _HIDDEN if _SECRET_NAME.search(key) else masked(value)


def recordable(key: str, value: str) -> str:
    """A property's value, as a file may keep it. A URL keeps a query that names no secret."""
    return _HIDDEN if _SECRET_NAME.search(key) else _without_passwords(value)


def masked(text: str) -> str:
    """Any text, with the passwords and queries of its URLs blotted out."""
    return _URL_QUERY.sub(rf"\1{_HIDDEN}", _without_passwords(text))


def may_hold_secret(sql: str) -> bool:
    """It errs towards yes, since in a malformed statement nobody can tell where a value ends."""
    is_in_list = _LIST_OF_SETTINGS.search(sql) and _SECRET_NAME.search(sql)
    return bool(is_in_list or _SECRET_AND_VALUE.search(sql)) or masked(sql) != sql


def scrubbed(message: str) -> str:
    """A library's message without the secret settings that it quotes."""
    for key, value in snapshot():
        if value and key.startswith(("fs.", "inherited ")) and _SECRET_NAME.search(key):
            message = message.replace(value.lstrip("?"), _HIDDEN)
    return message


def _without_passwords(text: str) -> str:
    return _SECRET_PARAMETER.sub(rf"\1{_HIDDEN}", _URL_PASSWORD.sub(rf"\1{_HIDDEN}@", text))
