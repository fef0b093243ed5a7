"""Variants of a scenario, in which parameters take other values."""

import copy
import itertools
import math
import tomllib
from collections.abc import Iterator
from typing import Any

from ..errors import ArchistarError
from ..nesting import MAX_DEPTH, parse_toml
from .source import Fault, advice

Parameters = dict[str, Any]

_MAX_RUNS = 1000


def parse(option: str) -> tuple[str, list[Any]]:
    """Reads `PARAMETER=VALUE,…`. The values are TOML, but a word needs no quotes."""
    name, _, values = option.partition("=")
    if not (name.strip() and values.strip()):
        raise ArchistarError(f"{option!r} is not PARAMETER=VALUE")
    return name.strip(), _values(values)


def _values(text: str) -> list[Any]:
    try:
        return list(parse_toml(f"values = [{text}]", f"{text!r:.60}")["values"])
    except tomllib.TOMLDecodeError:
        if "," not in text:
            return [text.strip()]
        return [value for word in text.split(",") for value in _values(word)]


def declared(table: Any, place: tuple[str, ...] = ("sweep",)) -> Iterator[tuple[str, list[Any]]]:
    """The parameters of a `[sweep]` table, whether or not their names are in quotes."""
    if isinstance(table, dict):
        for key, inner in table.items():
            yield from declared(inner, (*place, key))
    elif isinstance(table, list) and table and place[1:]:
        yield ".".join(place[1:]), table
    else:
        raise Fault(place, "give each parameter a list, as in network.delay_ms = [1, 20]")


def combinations(ranges: dict[str, list[Any]]) -> list[Parameters]:
    """Every choice of one value for each parameter."""
    if (count := math.prod(map(len, ranges.values()))) not in range(1, _MAX_RUNS + 1):
        raise ArchistarError(f"the sweep has {count:,} runs; it must have 1 to {_MAX_RUNS:,}")
    return [
        dict(zip(ranges, values, strict=True)) for values in itertools.product(*ranges.values())
    ]


def apply(document: dict[str, Any], parameters: Parameters) -> dict[str, Any]:
    """A copy of the document with these values. A list's entries go by name, or all by `*`."""
    document = copy.deepcopy(document)
    for name, value in parameters.items():
        *path, last = name.split(".")
        if len(path) >= MAX_DEPTH:
            raise ArchistarError(f"{name!r:.60} is nested too deeply; the limit is {MAX_DEPTH}")
        tables: list[Any] = [document]
        for key in path:
            tables = [inner for table in tables for inner in _descend(table, key, name)]
        for table in tables:
            if not isinstance(table, dict):
                raise Fault(("sweep", name), f"{'.'.join(path)} is no table")
            table[last] = value
    return document


def _descend(value: Any, key: str, parameter: str) -> list[Any]:
    if isinstance(value, dict):
        return [value.setdefault(key, {})]
    entries = [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
    if found := [entry for entry in entries if key in ("*", *_names(entry))]:
        return found
    names = [name for entry in entries for name in _names(entry)[:1]]
    raise Fault(("sweep", parameter), f"no entry is called {key!r}; {advice(key, names)}")


def _names(entry: dict[str, Any]) -> list[str]:
    if isinstance(ends := entry.get("ends"), list):
        return ["+".join(map(str, order)) for order in (ends, ends[::-1])]
    return [str(entry["name"])] if "name" in entry else []
