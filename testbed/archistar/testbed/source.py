"""A TOML file that can say on which line each of its values stands."""

import bisect
import difflib
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from ..errors import ArchistarError
from ..nesting import parse_toml

Place = tuple[str | int, ...]
"""The keys and indices that lead to a value."""

_MAX_BYTES = 100_000
_CLOSERS = ("", "]", "]]", "]}", "]}]", '"""', "'''")


class Fault(Exception):
    """Something is wrong at a place in a document."""

    def __init__(self, place: Place, reason: str) -> None:
        self.place, self.reason = place, reason


def choose(place: Place, what: str, given: str, choices: Iterable[str]) -> None:
    """Fails unless `given` is among `choices`."""
    if given not in (choices := list(choices)):
        raise Fault(place, f"there is no {what} {given!r}; {advice(given, choices)}")


def advice(given: str, choices: list[str]) -> str:
    """What may have been meant."""
    with_unit = [choice for choice in choices if choice.startswith(f"{given.lower()}_")]
    for close in with_unit or difflib.get_close_matches(given.lower(), choices, 1, 0.7):
        return f"do you mean {close}?"
    return f"choose from {', '.join(choices)}" if choices else "there is none to choose from"


@dataclass(frozen=True)
class Source:
    """The file's name and text."""

    name: str
    text: str

    @classmethod
    def read(cls, path: Path) -> "Source":
        """Reads a file."""
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ArchistarError(f"{path}: a scenario may have at most {_MAX_BYTES:,} bytes")
        try:
            return cls(str(path), data.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise ArchistarError(f"{path}:{line}: save the file as UTF-8") from None

    def parse(self) -> dict[str, Any]:
        """The document."""
        try:
            return parse_toml(self.text, self.name)
        except tomllib.TOMLDecodeError as error:
            reason, _, where = str(error).rpartition(" (at ")
            lines = self.text.rstrip().split("\n")
            found = re.match(r"line (\d+)", where)
            line = min(int(found[1]), len(lines)) if found else len(lines)
            shown = lines[line - 1].strip()[:100]
            raise ArchistarError(f"{self.name}:{line}: {reason}, in {shown!r}") from None

    def error(self, fault: Fault) -> ArchistarError:
        """The message for a fault: its line, its field and its reason. Entries count from 1."""
        parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault.place)
        field = "".join(parts).removeprefix(".")
        place, document = fault.place, self.parse()
        while not has(document, place):
            place = place[:-1]
        where = f"{self.name}:{self._line(place)}" if place else self.name
        return ArchistarError(": ".join(filter(None, [where, field, fault.reason])))

    def _line(self, place: Place) -> int:
        """tomllib keeps no positions, so this seeks the shortest start of the file with `place`."""
        lines = self.text.split("\n")

        def has_place(count: int) -> bool:
            for end in range(count, 0, -1):  # Back to a line after which the file could end.
                for closer in _CLOSERS:
                    with suppress(tomllib.TOMLDecodeError):
                        return has(tomllib.loads("\n".join([*lines[:end], closer])), place)
            return False

        return bisect.bisect_left(range(len(lines)), True, key=has_place)


def narrow(document: Any, place: Place, reason: str) -> Place:
    """The innermost field below `place` that `reason` names or quotes, or else `place`."""
    below, values = dict[str, Place](), dict[str, Place]()

    def visit(value: Any, here: Place) -> None:
        for key, inner in value.items() if isinstance(value, dict) else ():
            below.setdefault(key, (*here, key))
            values.setdefault(str(inner).lower(), (*here, key))
            visit(inner, (*here, key))

    if has(document, place):
        visit(reduce(getitem, place, document), place)
    if quoted := re.match(r'(?:invalid \w+: [\w ]+|unknown variant) [`"](.*?)[`"]', reason):
        return values.get(quoted[1].lower(), place)
    # Of an unknown field, the reason goes on to list the known ones.
    words = re.findall(r"[\w-]+", re.split("expected|choose from", reason)[0])
    return max((below[word] for word in words if word in below), key=len, default=place)


def has(document: Any, place: Place) -> bool:
    """Whether there is a value at `place`."""
    try:
        reduce(getitem, place, document)
    except (LookupError, TypeError):
        return False
    return True
