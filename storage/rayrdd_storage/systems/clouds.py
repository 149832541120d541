"""From Hadoop's settings to a client for S3, Google Cloud Storage, Azure or HDFS."""

import functools
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from pyarrow import fs

from rayrdd_storage import access
from rayrdd_storage.access import Url
from rayrdd_storage.errors import UnsupportedError
from rayrdd_storage.systems.arrow import ArrowFileSystem, ObjectStore
from rayrdd_storage.systems.base import TIMEOUT_SECONDS

_S3_KEYS = {
    "access.key": "access_key",
    "secret.key": "secret_key",
    "session.token": "session_token",
}
# To pass over one of these would store data less safely than was asked.
_S3_REFUSED = ("encryption.algorithm", "server-side-encryption-algorithm", "acl.default")


def s3(url: Url) -> ArrowFileSystem:
    client = _client(fs.S3FileSystem, request_timeout=TIMEOUT_SECONDS, **s3_options(url))
    return ObjectStore(client, url.origin, url.host)


def s3_options(url: Url) -> dict[str, Any]:
    """How to reach a bucket, under the names that pyarrow's client takes."""
    stated = access.under("fs.s3a.") | access.under(f"fs.s3a.bucket.{url.host}.")
    inherited = access.under("inherited fs.s3a.")
    settings = inherited | stated
    _refuse("fs.s3a.", settings, *_S3_REFUSED)
    # Keys belong together: the environment's token must not join a key from the settings.
    keys = stated if "access.key" in stated else inherited
    options: dict[str, Any] = {name: keys[key] for key, name in _S3_KEYS.items() if keys.get(key)}
    if (
        "AnonymousAWSCredentialsProvider"
        in settings.get("aws.credentials.provider", "").split(",")[0]
    ):
        options = {"anonymous": True}
    if role := settings.get("assumed.role.arn"):
        if "access.key" in stated:
            raise UnsupportedError(
                "fs.s3a.assumed.role.arn is not supported with fs.s3a.access.key"
            )
        options = {"role_arn": role, "session_name": settings.get("assumed.role.session.name")}
    if endpoint := settings.get("endpoint", ""):
        is_secure = settings.get("connection.ssl.enabled", "true").lower() == "true"
        scheme, _, address = endpoint.rstrip("/").rpartition("://")
        options["scheme"] = scheme or ("https" if is_secure else "http")
        options["endpoint_override"] = address
        options["force_virtual_addressing"] = (
            settings.get("path.style.access", "").lower() == "false"
        )
    if proxy := settings.get("proxy.host"):
        _refuse("fs.s3a.", settings, "proxy.username")
        options["proxy_options"] = f"http://{proxy}:{settings.get('proxy.port', 80)}"
    region = stated.get("endpoint.region")
    if not region:
        region = inherited.get("endpoint.region", "us-east-1") if endpoint else _region(url.host)
    return options | {"region": region}


def google(url: Url) -> ArrowFileSystem:
    settings = access.under("fs.gs.")
    for prefix in ("fs.gs.", "google.cloud."):
        if access.under(prefix).get("auth.service.account.json.keyfile"):
            raise UnsupportedError(
                f"The setting {prefix}auth.service.account.json.keyfile is not supported. Name the "
                "file in the variable GOOGLE_APPLICATION_CREDENTIALS, on the driver and the workers"
            )
    _refuse("fs.gs.", settings, "encryption.key", "auth.service.account.private.key")
    root = urlsplit(settings.get("storage.root.url", ""))
    client = _client(
        fs.GcsFileSystem,
        anonymous=settings.get("auth.type", "").upper() == "UNAUTHENTICATED",
        project_id=settings.get("project.id"),
        target_service_account=settings.get("auth.impersonation.service.account"),
        scheme=root.scheme or None,
        endpoint_override=root.netloc or None,
    )
    return ObjectStore(client, url.origin, url.host)


def azure(url: Url) -> ArrowFileSystem:
    if not url.user:
        raise ValueError(f"Write {url.scheme}://container@account.dfs.core.windows.net/path")
    settings = access.under("fs.azure.")

    def setting(name: str) -> str | None:
        return settings.get(f"{name}.{url.host}", settings.get(name))

    account, _, service = url.host.partition(".")
    options = {"account_name": account}
    if domain := service.partition(".")[2]:
        options["blob_storage_authority"] = f".blob.{domain}"
        options["dfs_storage_authority"] = f".dfs.{domain}"
    if secret := setting("account.oauth2.client.secret"):
        endpoint = urlsplit(setting("account.oauth2.client.endpoint") or "")
        options["tenant_id"] = endpoint.path.strip("/").partition("/")[0]
        options["client_id"] = setting("account.oauth2.client.id") or ""
        options["client_secret"] = secret
    elif token := setting("sas.fixed.token") or setting(f"sas.{url.user}"):
        options["sas_token"] = f"?{token.lstrip('?')}"
    elif key := setting("account.key"):
        options["account_key"] = key
    return ObjectStore(_client(fs.AzureFileSystem, **options), url.origin, url.user)


def hdfs(url: Url) -> ArrowFileSystem:
    host, port = url.host or "default", url.port or 0
    client = _client(fs.HadoopFileSystem, host=host, port=port, user=url.user or None)
    return ArrowFileSystem(client, url.origin, "")


@functools.lru_cache(maxsize=32)
def _client(kind: Any, **options: Any) -> Any:
    return kind(**options)


@functools.cache
def _region(bucket: str) -> str:
    return str(fs.resolve_s3_region(bucket))


def _refuse(prefix: str, settings: Mapping[str, str], *names: str) -> None:
    for name in names:
        if settings.get(name):
            raise UnsupportedError(f"The setting {prefix}{name} is not supported")
