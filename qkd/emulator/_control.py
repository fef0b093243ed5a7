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
        changes = json.loads(text)
        if not isinstance(changes, dict):
            raise ValueError("it must hold one JSON object")
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{control}: {error}") from None
    return changes
