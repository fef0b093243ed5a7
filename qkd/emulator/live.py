"""Feeds two running nodes with the tags of an emulated BBM92 link."""

import argparse
import asyncio
import contextlib
import math
import signal
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path

from ..postproc import TagEncoder
from ..postproc._feed import host_and_port
from ._control import parse_settings, read_changes
from ._entangled import Emulator
from ._optics import Optics
from ._tagger import Tags

# One node may read this many stretches ahead of the other, as it does while it seeks the lock.
_LEAD_STRETCHES = 128
_RECONNECT_PAUSE_S = 0.25
_CONNECT_TIMEOUT_S = 1
_PACED_STEP_S = 0.05
# A paced link catches up on a short stall, but not on a node's pause.
_CATCH_UP_S = 1


async def feed(
    addresses: list[str], optics: Optics, paced: bool = False, control: Path | None = None
) -> None:
    """Feeds both nodes for good. If either goes, both start again on a new epoch.

    The tags come as fast as the nodes take them or, if `paced`, no faster than real time.
    """
    ports = list(map(host_and_port, addresses))
    while True:
        try:
            await _feed_once(ports, _stretches(optics, paced, control))
        except* OSError:
            await asyncio.sleep(_RECONNECT_PAUSE_S)


async def _stretches(
    optics: Optics, paced: bool, control: Path | None
) -> AsyncIterator[tuple[Tags, Tags]]:
    # Never seeded: the same photons twice would be the same key twice.
    link, due_s = Emulator(optics), time.monotonic()
    applied: dict[str, object] = {}

    def obey() -> None:
        nonlocal applied
        if control and (changes := read_changes(control)) != applied:
            link.change(**{name: getattr(optics, name) for name in applied} | changes)
            applied = changes

    while True:
        obey()
        for stretch in link.stream(_PACED_STEP_S if paced else math.inf):
            yield stretch
            await asyncio.sleep(0)
            obey()
        due_s = max(due_s + _PACED_STEP_S, time.monotonic() - _CATCH_UP_S)
        await asyncio.sleep(due_s - time.monotonic())


async def _feed_once(
    addresses: list[tuple[str, int]], stretches: AsyncIterator[tuple[Tags, Tags]]
) -> None:
    encoders = [TagEncoder(emulated=True) for _ in addresses]
    queues = [asyncio.Queue[bytes](_LEAD_STRETCHES) for _ in addresses]
    async with contextlib.AsyncExitStack() as stack, asyncio.TaskGroup() as tasks:
        connections = []
        for host, port in addresses:
            connect = asyncio.open_connection(host, port)
            reader, writer = await asyncio.wait_for(connect, _CONNECT_TIMEOUT_S)
            stack.callback(writer.transport.abort)
            connections.append((reader, writer))
        for (reader, writer), encoder, queue in zip(connections, encoders, queues, strict=True):
            writer.write(encoder.header())
            tasks.create_task(_send(queue, writer))
            tasks.create_task(_watch(reader))
        async for stretch in stretches:
            for tags, encoder, queue in zip(stretch, encoders, queues, strict=True):
                await queue.put(encoder.encode(*tags))


async def _send(queue: asyncio.Queue[bytes], writer: asyncio.StreamWriter) -> None:
    while True:
        writer.write(await queue.get())
        await writer.drain()


async def _watch(reader: asyncio.StreamReader) -> None:
    await reader.read(1)
    raise ConnectionResetError("the node hung up")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m archistar.emulator.live", description=__doc__)
    parser.add_argument("addresses", nargs=2, metavar="HOST:PORT", help="Alice's, then Bob's")
    parser.add_argument("table", nargs="?", default="{}", help="settings, as JSON")
    parser.add_argument("--paced", action="store_true", help="run no faster than real time")
    parser.add_argument("--control", type=Path, metavar="FILE", help="watch it for changes")
    return parser


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is the way to end it, not a fault.
    parser = _parser()
    arguments = parser.parse_intermixed_args()
    try:
        optics = Optics.from_table(parse_settings(arguments.table))
        asyncio.run(feed(arguments.addresses, optics, arguments.paced, arguments.control))
    except* ValueError as group:
        sys.exit(f"error: {group.exceptions[0]}")


if __name__ == "__main__":
    _main()
