"""The file through which a live emulator is steered: a JSON object of changed settings."""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ._optics import Optics

_MAX_KIB = 64


def steer(control: Path, changes: Mapping[str, object]) -> None:
    """Changes the settings of the live emulator that watches `control`. Earlier changes stay."""
    Optics().changed(changes)  # Refuses what a running link cannot undergo.
    with TemporaryDirectory(dir=control.parent) as scratch:
        draft = Path(scratch, control.name)
        draft.write_text(json.dumps({**read_changes(control), **changes}))
        draft.replace(control)


def read_changes(control: Path) -> dict[str, object]:
    """All changes so far."""
    try:
        with control.open("rb") as file:
            text = file.read((_MAX_KIB << 10) + 1)
        if len(text) > _MAX_KIB << 10:
            raise ValueError(f"a control file has at most {_MAX_KIB} KiB")
        return parse_settings(text)
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ValueError(f"{control}: {error}") from None


def parse_settings(text: str | bytes) -> dict[str, object]:
    """One JSON object, whose values are at most flat lists, as every setting is."""
    too_deep = ValueError("the settings are nested too deeply")
    try:
        settings = json.loads(text)
    except RecursionError:
        raise too_deep from None
    if not isinstance(settings, dict):
        raise ValueError("the settings must be one JSON object")
    for value in settings.values():
        if any(isinstance(one, dict | list) for one in (value if type(value) is list else [value])):
            raise too_deep
    return settings
