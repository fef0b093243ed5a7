"""TOML that is shallow enough for code that recurses."""

import re
import tomllib
from typing import Any

from .errors import ArchistarError

MAX_DEPTH = 64

_KEY_PART = r"""[\w-]+|'[^'\n]*'|"[^"\\\n]*(?:\\.[^"\\\n]*)*\""""
_DEEP_KEY = re.compile(rf"\.(?:[ \t]*(?:{_KEY_PART})[ \t]*\.){{{MAX_DEPTH}}}")


def parse_toml(text: str, name: object) -> dict[str, Any]:
    """`tomllib.loads`, but it refuses deep nesting with an error that starts with `name`."""
    too_deep = ArchistarError(f"{name}: its values are nested too deeply; the limit is {MAX_DEPTH}")
    # tomllib's time and memory grow with the square of a key's parts.
    if _DEEP_KEY.search(text):
        raise too_deep
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [document]
    for _ in range(MAX_DEPTH):
        members = (one.values() if isinstance(one, dict) else one for one in level)
        level = [inner for some in members for inner in some if isinstance(inner, dict | list)]
    if level:
        raise too_deep
    return document
