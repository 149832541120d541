"""Where a table may be, and how `deltalake` reaches it."""

from urllib.parse import quote

from rayrdd.sql.io.listing import file_errors
from rayrdd_dataframe.errors import unsupported
from rayrdd_storage.access import Url
from rayrdd_storage.filesystems import is_local
from rayrdd_storage.paths import PathLike, resolve
from rayrdd_storage.systems.clouds import s3_options

_S3_SCHEMES = ("s3", "s3a", "s3n")
_S3_NAMES = {
    "access_key": "aws_access_key_id",
    "secret_key": "aws_secret_access_key",
    "session_token": "aws_session_token",
    "region": "aws_region",
    "anonymous": "aws_skip_signature",
}


def location(path: PathLike) -> str:
    with file_errors():
        place = resolve(path)
    if not is_local(place) and (scheme := Url.parse(place).scheme) not in _S3_SCHEMES:
        raise unsupported(f"Delta tables on {scheme}://", "Use a local path, or S3 for reading.")
    return place


def require_local(path: str) -> None:
    """A commit must never replace another's log entry, which pyarrow's S3 client cannot promise."""
    if not is_local(path):
        raise unsupported("changing Delta tables on S3", "They can only be read there.")


def address(path: str) -> tuple[str, dict[str, str] | None]:
    """The library's name for the table, and its `storage_options`."""
    if is_local(path):
        return path, None
    with file_errors():
        ours = s3_options(url := Url.parse(path))
    if ours.keys() & {"role_arn", "proxy_options"}:
        raise unsupported("Delta tables on S3 through an assumed role or a proxy")
    options = {theirs: str(ours[name]) for name, theirs in _S3_NAMES.items() if name in ours}
    if host := ours.get("endpoint_override"):
        is_virtual, scheme = ours["force_virtual_addressing"], ours["scheme"]
        options["aws_endpoint_url"] = f"{scheme}://{f'{url.host}.' * is_virtual}{host}"
        options["aws_virtual_hosted_style_request"] = str(is_virtual)
        options["allow_http"] = str(scheme == "http")
    return f"s3://{url.host}{quote(url.path)}", options
