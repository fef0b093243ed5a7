"""A site's bundle as the first boot expects it: a plain tar in a partition of its own."""

import gzip
import io
import lzma
import struct
import tarfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .. import versions
from ..errors import ArchistarError
from ..files import read_small

VERSION = 1
"""That of a bundle's layout, and of the data partition that a unit makes of it."""
SECTOR_BYTES = 512
_PARTITION_TYPE = 0xDA
_PARTITION_TABLE = slice(446, 510)
_PARTITION = struct.Struct("<4xB3xII")
_BOOT_SIGNATURE = b"\x55\xaa"
_NODE_CONFIG = "node.toml"
_SETTINGS = PurePosixPath("appliance/version")
_MAX_PADDING_BYTES = 1 << 20


class _Member(NamedTuple):
    name: PurePosixPath
    size: int
    read: Callable[[], bytes]


def find_partition(image: Path) -> range:
    """The bytes of an image that are kept for the bundle."""
    with image.open("rb") as file:
        sector = file.read(SECTOR_BYTES)
    if sector[_PARTITION_TABLE.stop :] != _BOOT_SIGNATURE:
        raise ArchistarError(f"{image} has no partition table; if it is compressed, unpack it")
    for kind, first, count in _PARTITION.iter_unpack(sector[_PARTITION_TABLE]):
        place = range(first * SECTOR_BYTES, (first + count) * SECTOR_BYTES)
        if kind == _PARTITION_TYPE and first and place.stop <= image.stat().st_size:
            return place
    raise ArchistarError(f"{image} is no appliance image: it has no partition for a site's bundle")


def pack(site: Path, room_bytes: int) -> bytes:
    """The bundle of a site, given its folder or a tar of it."""
    if site.is_dir():
        return _pack(site, _walk(site), room_bytes)
    if not site.exists():
        raise ArchistarError(f"there is no site bundle {site}; `archistar provision` makes them")
    try:
        with tarfile.open(fileobj=io.BytesIO(read_small(site))) as archive:
            return _pack(site, _list(site, archive), room_bytes)
    except (tarfile.TarError, EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error):
        raise ArchistarError(f"{site} is neither a site's folder nor a whole tar of one") from None


def _walk(folder: Path) -> Iterator[_Member]:
    for path in folder.rglob("*"):
        if path.is_file():
            name = PurePosixPath(path.relative_to(folder))
            yield _Member(name, path.stat().st_size, path.read_bytes)


def _list(site: Path, archive: tarfile.TarFile) -> Iterator[_Member]:
    def read(member: tarfile.TarInfo) -> bytes:
        file = archive.extractfile(member)
        assert file, "a regular file"
        return file.read()

    for member in archive:
        name = PurePosixPath(member.name)
        if ".." in name.parts or not (member.isfile() or member.isdir()):
            raise ArchistarError(f"{site}: {member.name!r} is not a plain file within the bundle")
        if member.isfile():
            yield _Member(name, member.size, partial(read, member))
    # tarfile takes a cut or a damaged header for the end, and stops short of gzip's checksum.
    archive.fileobj.seek(archive.offset)
    if set(archive.fileobj.read(_MAX_PADDING_BYTES)) != {0}:
        raise EOFError


def _pack(site: Path, members: Iterator[_Member], room_bytes: int) -> bytes:
    too_large = ArchistarError(f"{site} exceeds the {room_bytes:,} bytes kept for a site's bundle")
    files, used_bytes = {}, 0
    for member in members:
        used_bytes += tarfile.BLOCKSIZE + member.size
        if used_bytes > room_bytes:
            raise too_large
        files[member.name] = member.read()

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in sorted(_one_site(site, files).items()):
            info = tarfile.TarInfo(str(name))
            info.size, info.mode = len(content), 0o600
            archive.addfile(info, io.BytesIO(content))
    if packed.tell() > room_bytes:
        raise too_large
    return packed.getvalue()


def _one_site(site: Path, files: dict[PurePosixPath, bytes]) -> dict[PurePosixPath, bytes]:
    """The files of the one unused site among `files`, named from its own folder."""
    roots = [name.parent for name in files if name.name == _NODE_CONFIG]
    if len(roots) != 1:
        # A card with several sites' seeds would hold the key of links that are not its own.
        found = f"{len(roots)} sites" if roots else f"no {_NODE_CONFIG}"
        raise ArchistarError(f"{site} holds {found}; name one site's folder, as in sites/hospital")
    [root] = roots
    own = {name.relative_to(root): files[name] for name in files if name.is_relative_to(root)}
    if (version := own.get(_SETTINGS, b"").strip()).isdigit():
        versions.check(site / _SETTINGS, int(version[:9]), VERSION)
    if not any(name.match("seeds/*.seed") for name in own):
        raise ArchistarError(
            f"{site} has no seeds, so it has been used; make new ones with "
            "`archistar provision --replace SITE`"
        )
    if any(name.parts[0] == "state" for name in own):
        raise ArchistarError(f"{site} holds the state of a node, whose key must not be used twice")
    # The board would find this out only after it has replaced the key of its former card.
    if _SETTINGS not in own:
        raise ArchistarError(
            f"{site} has no settings for an appliance; give the site a table in appliances.toml, "
            "beside the topology, and provision again"
        )
    return own
