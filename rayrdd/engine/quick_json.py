"""A quicker `json.loads` for workers, where it is most of the work of many jobs."""

import functools
import json
from typing import Any

_standard_loads = json.loads


@functools.cache
def install() -> None:
    """Replace `json.loads` in this process. Results and errors stay the standard library's."""
    from msgspec.json import decode

    @functools.wraps(_standard_loads)
    def loads(s: Any, **options: Any) -> Any:
        if type(s) is str and not options:
            try:
                return decode(s)
            except (ValueError, RecursionError):
                pass  # msgspec takes strict JSON alone; NaN, for one, is for the standard parser.
        return _standard_loads(s, **options)

    json.loads = loads
