"""Reading small files, and writing files that appear whole or not at all."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomli_w

from .errors import ArchistarError
from .nesting import parse_toml

PRIVATE, PUBLIC = 0o600, 0o644
_MAX_SMALL_MIB = 16  # As in the Rust programs.


def read_small(path: Path) -> bytes:
    """Reads a configuration, a key or the like. A recording or a device may be named by mistake."""
    max_bytes = _MAX_SMALL_MIB << 20
    with path.open("rb") as file:
        content = file.read(max_bytes + 1)
    if len(content) > max_bytes:
        raise ArchistarError(
            f"{path}: such a file has at most {_MAX_SMALL_MIB} MiB; is it the right one?"
        )
    return content


def read_toml(path: Path) -> dict[str, Any]:
    """Reads a file that people may edit. An error does not show the line: it may hold a secret."""
    try:
        return parse_toml(read_small(path).decode("utf-8-sig"), path)
    except UnicodeDecodeError:
        raise ArchistarError(f"{path} is not UTF-8; save it as such") from None
    except tomllib.TOMLDecodeError as error:
        raise ArchistarError(f"{path}: {error}") from None


@contextmanager
def draft(path: Path, mode: int = PRIVATE) -> Iterator[Path]:
    """A file that takes the place of `path`, with `mode`, if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        file = Path(folder, "draft")
        file.touch(PRIVATE)
        yield file
        file.chmod(mode)
        file.replace(path)


def write_private(path: Path, text: str) -> None:
    """Writes a file that only its owner may read."""
    with draft(path) as file:
        file.write_text(text, encoding="utf-8")


def write_public(path: Path, text: str) -> None:
    """Writes a file that anyone may read."""
    with draft(path, PUBLIC) as file:
        file.write_text(text, encoding="utf-8")


def write_toml(path: Path, document: dict[str, Any]) -> None:
    """Writes a configuration. It may hold secrets, so only its owner may read it."""
    write_private(path, tomli_w.dumps(document))


@contextmanager
def editing_toml(path: Path) -> Iterator[dict[str, Any]]:
    """A configuration, which is written back if the block ends without an error."""
    yield (document := read_toml(path))
    write_toml(path, document)
