"""Quantities and names as people read them."""

import os


def byte_text(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 2048:
            return f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"


def time_text(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else "{} h {} min".format(*divmod(minutes, 60))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def short_site(call_site: str) -> str:
    """`map at job.py:12`, without the file's folder."""
    call, at, path = call_site.partition(" at ")
    return call + at + os.path.basename(path)
