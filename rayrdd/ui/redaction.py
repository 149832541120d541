"""Hiding secrets in whatever the page shows. Which names are secret is `access`'s to say."""

import os
import re
from collections.abc import Mapping

from rayrdd.ui.settings import UiSettings
from rayrdd_storage import access

_HIDDEN = access.redacted("secret", "")
# Hiding every "1" or "true" because some token setting has that value would garble the page.
_SHORTEST_SECRET = 6
_QUOTED = r""""[^"\n]*"|'[^'\n]*'"""
# `password=x`, `"password": "x"` and `.option("password", "x")`, whatever the name.
_NAMED_VALUE = re.compile(
    rf"""(?<![\w.-])([\w.-]+)(?=["']?\s*[=:,]\s*({_QUOTED}|(?<==)[^\s&;,"')]+))"""
)
# A key may be any of the arguments.
_CIPHER = re.compile(r"((?:en|de)crypt\w{0,20}\().*")
# These only look like the names of passwords.
_FOLDER_VARIABLES = ("PWD", "OLDPWD")


class Redactor:
    def __init__(self, conf: Mapping[str, str], settings: UiSettings) -> None:
        self._settings = settings
        named = [
            *conf.items(),
            *(one for one in os.environ.items() if one[0] not in _FOLDER_VARIABLES),
        ]
        secrets = {v for k, v in named if len(v) >= _SHORTEST_SECRET and self._is_secret(k)}
        self._secrets = sorted(secrets, key=len, reverse=True)

    def setting(self, key: str, value: str) -> str:
        """A task's environment variable is hidden under any name, since many hold secrets."""
        is_hidden = self._is_secret(key) or key.startswith("spark.executorEnv.")
        return _HIDDEN if is_hidden else self.text(value)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _HIDDEN)
        if self._settings.secret_text:
            text = self._settings.secret_text.sub(_HIDDEN, text)
        text = self._without_named(_CIPHER.sub(rf"\1{_HIDDEN}", access.scrubbed(text)))
        # Word by word, so that one URL does not take the rest of a traceback with it.
        return re.sub(r"(?<!\S)\S*://\S*", lambda word: access.masked(word[0]), text)

    def _without_named(self, text: str) -> str:
        kept, start = [], 0
        for found in _NAMED_VALUE.finditer(text):
            if found.start() >= start and self._is_secret(found[1]):
                kept.append(text[start : found.start(2)])
                start = found.end(2)
        return _HIDDEN.join([*kept, text[start:]])

    def _is_secret(self, name: str) -> bool:
        own = self._settings.secret_keys
        return access.redacted(name, "") == _HIDDEN or bool(own and own.search(name))
