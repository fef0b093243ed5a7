"""The live emulator, as two nodes see it."""

import asyncio
import struct
import subprocess
import sys
import time
from contextlib import asynccontextmanager

import pytest

from archistar.emulator import Optics, live, steer


@asynccontextmanager
async def bobs_port(optics, **options):
    """Starts a feed, and gives what arrives at Bob."""
    ends = [asyncio.Queue(), asyncio.Queue()]
    servers = [
        await asyncio.start_server(lambda *io, end=end: end.put_nowait(io), "127.0.0.1", 0)
        for end in ends
    ]
    addresses = ["{}:{}".format(*server.sockets[0].getsockname()) for server in servers]
    feeding = asyncio.create_task(live.feed(addresses, optics, **options))
    (alice, _alice_writer), (bob, _bob_writer) = [await end.get() for end in ends]

    async def discard():
        while await alice.read(1 << 20):
            pass

    discarding = asyncio.create_task(discard())
    assert (await bob.readexactly(12))[:4] == b"AT\x01\x00"
    async with asyncio.timeout(120):
        yield bob
    feeding.cancel()
    discarding.cancel()
    for server in servers:
        server.close()


async def rate_hz(stream, seconds):
    """Reads the frames of the next `seconds` on the tagger's clock."""
    events, first_ps = 0, None
    while True:
        kind, count, base_ps = struct.unpack("<2sHq", await stream.readexactly(12))
        assert kind == b"TG"  # No new epoch.
        await stream.readexactly(4 * count)
        first_ps = first_ps or base_ps
        if base_ps - first_ps >= seconds * 1e12:
            return events / (base_ps - first_ps) * 1e12
        events += count


@pytest.mark.parametrize("paced", [True, False])
def test_a_cut_and_its_repair_reach_a_running_link(tmp_path, paced):
    control = tmp_path / "control.json"
    steer(control, {"added_loss_db": 10})

    async def run():
        async with bobs_port(Optics(loss_db=0), paced=paced, control=control) as bob:
            assert await rate_hz(bob, 0.3) == pytest.approx(16_800, rel=0.1)
            steer(control, {"cut": True})
            while await rate_hz(bob, 0.2) > 1000:
                pass
            control.unlink()
            while await rate_hz(bob, 0.2) < 150_000:
                pass

    asyncio.run(run())


def test_a_paced_link_is_never_ahead_of_real_time():
    async def run():
        start_s = time.monotonic()
        async with bobs_port(Optics(loss_db=10), paced=True) as bob:
            await rate_hz(bob, 1)
            assert time.monotonic() - start_s > 0.9

    asyncio.run(run())


def test_wrong_changes_are_refused(tmp_path):
    with pytest.raises(ValueError, match="intercepted is 20"):
        steer(tmp_path / "control.json", {"intercepted": 20})
    assert not list(tmp_path.iterdir())
    command = [sys.executable, "-m", "archistar.emulator.live", "127.0.0.1:1", "127.0.0.1:1"]
    done = subprocess.run([*command, '{"cut": 1}'], capture_output=True, text=True, check=False)
    assert done.stderr == "error: cut is 1; it must be true or false\n"


def test_an_address_without_a_port_is_refused():
    with pytest.raises(ValueError, match=r"'127\.0\.0\.1' is not a tag port's address"):
        asyncio.run(live.feed(["127.0.0.1:1", "127.0.0.1"], Optics()))
