"""Checksums, digests and AES. No message here shows an argument, since any may be a secret."""

import hashlib
import hmac
import os
import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import SparkRuntimeException
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.extras import optional
from rayrdd_dataframe.functions.coercion import ensure
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import function, scalar
from rayrdd_dataframe.functions.text_arguments import BINARY, INT, TEXT, texts

_SHA2 = {224: hashlib.sha224, 384: hashlib.sha384, 512: hashlib.sha512}
_HMAC_DIGESTS = {"MD5": "md5"} | {
    f"SHA{dash}{bits}": f"sha{bits}" for bits in (1, 224, 256, 384, 512) for dash in ("", "-")
}
_SHA256, _GCM, _DEFAULT = (Literal(one, TEXT) for one in ("SHA-256", "GCM", "DEFAULT"))
_NO_BYTES = Literal(b"", BINARY)
_PADDINGS = {"GCM": "NONE", "CBC": "PKCS", "ECB": "PKCS"}
_VECTOR_SIZES = {"GCM": 12, "CBC": 16, "ECB": 0}
_BLOCK = 16

scalar("md5", [BINARY], TEXT, "md5({0})")
scalar("sha1 sha", [BINARY], TEXT, "sha1({0})")


@function("crc32")
def _crc32(data: Expr) -> Expr:
    return per_row(zlib.crc32, T.LongType(), ensure(data, BINARY))


def _sha2_digest(data: bytes, bits: int) -> str | None:
    return _SHA2[bits](data).hexdigest() if bits in _SHA2 else None


@function("sha2")
def _sha2(data: Expr, bits: Expr) -> Expr:
    arguments = ensure(data, BINARY), ensure(bits, INT)
    shortcut = ("{1} IN (0, 256)", "sha256({0})")
    return per_row(_sha2_digest, TEXT, *arguments, nullable=True, shortcut=shortcut)


def _invalid(kind: str, message: str) -> Exception:
    return SparkRuntimeException(message, f"INVALID_PARAMETER_VALUE.{kind}")


def _authentication_code(key: bytes, message: bytes, algorithm: str) -> bytes:
    if not (digest := _HMAC_DIGESTS.get(algorithm.upper())):
        choices = "SHA-224, SHA-256, SHA-384, SHA-512, SHA-1 or MD5"
        raise _invalid("HMAC_ALGORITHM", f"The algorithm of hmac must be {choices}.")
    if not key:
        raise _invalid("HMAC_CRYPTO_ERROR", "The key of hmac is empty.")
    return hmac.digest(key, message, digest)


@function("hmac", display=with_defaults("hmac", None, None, "SHA-256"))
def _hmac(key: Expr, message: Expr, algorithm: Expr = _SHA256) -> Expr:
    arguments = ensure(key, BINARY), ensure(message, BINARY), ensure(algorithm, TEXT)
    return per_row(_authentication_code, BINARY, *arguments, nullable=True, raises=True)


def _checked_mode(key: bytes, mode: str, padding: str) -> str:
    if len(key) not in (16, 24, 32):
        raise _invalid("AES_KEY_LENGTH", f"An AES key has 16, 24 or 32 bytes, not {len(key)}.")
    if (mode := mode.upper()) not in _PADDINGS or padding.upper() not in (
        "DEFAULT",
        _PADDINGS[mode],
    ):
        message = "AES takes GCM with the padding NONE, or CBC or ECB with the padding PKCS."
        raise SparkRuntimeException(message, "UNSUPPORTED_FEATURE.AES_MODE")
    return mode


def _check_associated_data(mode: str, associated: bytes) -> None:
    if associated and mode != "GCM":
        message = f"AES-{mode} takes no additional authenticated data."
        raise SparkRuntimeException(message, "UNSUPPORTED_FEATURE.AES_MODE_AAD")


@lru_cache(maxsize=16)
def _gcm(key: bytes) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(key)


def _block_cipher(key: bytes, vector: bytes) -> Any:
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    return Cipher(algorithms.AES(key), modes.CBC(vector) if vector else modes.ECB())


def _encrypted(
    data: bytes, key: bytes, mode: str, padding: str, vector: bytes, associated: bytes, draw: float
) -> bytes:
    mode = _checked_mode(key, mode, padding)
    size = _VECTOR_SIZES[mode]
    if vector and not size:
        message = f"AES-{mode} takes no initialization vector."
        raise SparkRuntimeException(message, "UNSUPPORTED_FEATURE.AES_MODE_IV")
    if len(vector := vector or os.urandom(size)) != size:
        raise _invalid("AES_IV_LENGTH", f"The vector of AES-{mode} must have {size} bytes.")
    _check_associated_data(mode, associated)
    if mode == "GCM":
        return vector + bytes(_gcm(key).encrypt(vector, data, associated))
    missing = _BLOCK - len(data) % _BLOCK
    padded = data + bytes([missing]) * missing
    return vector + bytes(_block_cipher(key, vector).encryptor().update(padded))


def _opened(data: bytes, key: bytes, mode: str, associated: bytes) -> bytes | None:
    """None if the data was not encrypted with this key."""
    from cryptography.exceptions import InvalidTag

    size = _VECTOR_SIZES[mode]
    vector, sealed = data[:size], data[size:]
    if len(vector) < size or (mode != "GCM" and len(sealed) % _BLOCK):
        return None
    if mode == "GCM":
        try:
            return bytes(_gcm(key).decrypt(vector, sealed, associated))
        except InvalidTag:
            return None
    if not (padded := bytes(_block_cipher(key, vector).decryptor().update(sealed))):
        return b""
    added = padded[-1]
    return padded[:-added] if 0 < added <= _BLOCK and padded.endswith(padded[-1:] * added) else None


def _decrypted(data: bytes, key: bytes, mode: str, padding: str, associated: bytes) -> bytes:
    mode = _checked_mode(key, mode, padding)
    _check_associated_data(mode, associated)
    if (opened := _opened(data, key, mode, associated)) is None:
        raise _invalid("AES_CRYPTO_ERROR", "A value is damaged, or was encrypted in another way.")
    return opened


def _decrypted_or_null(
    data: bytes, key: bytes, mode: str, padding: str, associated: bytes
) -> bytes | None:
    try:
        return _decrypted(data, key, mode, padding, associated)
    except SparkRuntimeException:
        return None


def _aes_arguments(data: Expr, key: Expr, mode: Expr, padding: Expr, *more: Expr) -> list[Expr]:
    optional("cryptography", "crypto")
    data, key, *rest = (ensure(one, BINARY) for one in (data, key, *more))
    return [data, key, *texts(mode, padding), *rest]


@function("aes_encrypt", display=with_defaults("aes_encrypt", None, None, "GCM", "DEFAULT", "", ""))
def _aes_encrypt(
    data: Expr,
    key: Expr,
    mode: Expr = _GCM,
    padding: Expr = _DEFAULT,
    iv: Expr = _NO_BYTES,
    aad: Expr = _NO_BYTES,
) -> Expr:
    # Given only equal arguments, DuckDB may make one call for many rows, with one random vector.
    draw = call("random", "random()", T.DoubleType())
    arguments = _aes_arguments(data, key, mode, padding, iv, aad)
    return per_row(_encrypted, BINARY, *arguments, draw, nullable=True, raises=True)


def _register_decryption(name: str, decrypted: Callable[..., bytes | None]) -> None:
    @function(name, display=with_defaults(name, None, None, "GCM", "DEFAULT", ""))
    def decrypt(
        data: Expr, key: Expr, mode: Expr = _GCM, padding: Expr = _DEFAULT, aad: Expr = _NO_BYTES
    ) -> Expr:
        arguments = _aes_arguments(data, key, mode, padding, aad)
        return per_row(decrypted, BINARY, *arguments, nullable=True, raises=True)


_register_decryption("aes_decrypt", _decrypted)
_register_decryption("try_aes_decrypt", _decrypted_or_null)
