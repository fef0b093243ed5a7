"""One party: takes shares from clients over HTTP, and decodes with the other two."""

import asyncio
import hashlib
import json
import os
import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from aiohttp import web

from ..postproc import circulants
from ._gallager import Graph, decode
from ._runtime import connect, exchange, failure, fork, give_up, loop, mpc
from ._shares import WORD, Gates, Words
from ._wire import DECODE_PATH, ID_BYTES, MAX_BODY_BYTES, PARTY_PATH, VERSION, refusal

_MAX_OPEN_REQUESTS = 16
# How long one share of a frame waits for the other two, and a client for its answer.
_ARRIVAL_S = 10
_ANSWER_S = 120


class Tls(NamedTuple):
    """The contexts of a party's three kinds of connection."""

    clients: ssl.SSLContext | None = None
    accepting: ssl.SSLContext | None = None
    dialling: ssl.SSLContext | None = None


@dataclass(frozen=True)
class Settings:
    """Who a party is, and where all three listen for each other."""

    index: int
    operator: str
    peers: Sequence[tuple[str, int]]
    physically_secure: bool = False
    tls: Tls = field(default_factory=Tls)
    random: Callable[[int], bytes] = os.urandom


@dataclass(frozen=True)
class _Frame:
    """A client's request. All but the share is public."""

    id: bytes
    terms: bytes
    graph: Graph
    bits: int
    share: Words = field(repr=False)
    answer: asyncio.Future[web.Response] = field(default_factory=loop.create_future)

    @classmethod
    def parse(cls, body: bytes) -> "_Frame":
        fields = json.loads(body)
        frame_id, share = bytes.fromhex(fields["id"]), bytes.fromhex(fields["share"])
        code, bits = fields["code"], fields["bits"]
        if len(frame_id) != ID_BYTES or not isinstance(bits, int):
            raise ValueError(f"the id must have {ID_BYTES} bytes, and bits be a whole number")
        if code["shape"]["family"] != "BitFlip":
            raise ValueError("the code is not one for bit flipping")
        matrix = circulants(code, 8 * len(share))
        terms = hashlib.sha256(matrix.astype("<u2").tobytes() + str(bits).encode()).digest()
        return cls(frame_id, terms, Graph(matrix, bits), bits, np.frombuffer(share, WORD))


class _Party:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._gates = settings, Gates(settings.random)
        self._open_requests = 0
        self._waiting: dict[bytes, _Frame] = {}
        self._arrivals = asyncio.Condition()
        self._unannounced: asyncio.Queue[bytes] = asyncio.Queue(_MAX_OPEN_REQUESTS)

    async def introduce(self, _: web.Request) -> web.Response:
        settings = self._settings
        level = "its" if settings.physically_secure else "computational"
        return web.json_response(
            {"index": settings.index, "operator": settings.operator, "level": level}
        )

    async def admit(self, request: web.Request) -> web.Response:
        if (length := request.content_length or 0) > MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_BODY_BYTES, length)
        if self._open_requests == _MAX_OPEN_REQUESTS:
            raise web.HTTPServiceUnavailable(text="too many frames are open; try again later")
        self._open_requests += 1
        try:
            async with asyncio.timeout(_ANSWER_S):
                return await self._answer(await request.read())
        except TimeoutError:
            raise web.HTTPGatewayTimeout(text="the other parties did not join in") from None
        finally:
            self._open_requests -= 1

    async def _answer(self, body: bytes) -> web.Response:
        try:
            frame = _Frame.parse(body)
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise web.HTTPBadRequest(text=f"malformed request: {error}") from None
        if self._waiting.setdefault(frame.id, frame) is not frame:
            raise web.HTTPConflict(text="another frame has this id")
        try:
            if mpc.pid == 0:
                await self._unannounced.put(frame.id)
            async with self._arrivals:
                self._arrivals.notify_all()
            await asyncio.wait([frame.answer], timeout=2 * _ARRIVAL_S)
            if self._waiting.get(frame.id) is frame:
                raise TimeoutError
            return await asyncio.shield(frame.answer)
        finally:
            self._waiting.pop(frame.id, None)

    async def follow_announcements(self) -> None:
        """Clients reach the parties in any order, so party 0 says which frame is next."""
        while True:
            own = await self._unannounced.get() if mpc.pid == 0 else b""
            fork(self._decode(own + b"".join(await exchange(own, own))))

    async def _decode(self, frame_id: bytes) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_ARRIVAL_S), self._arrivals:
                await self._arrivals.wait_for(lambda: frame_id in self._waiting)
        frame = self._waiting.pop(frame_id, None)
        terms = frame.terms if frame else b""
        is_agreed = await exchange(terms, terms) == [terms, terms]
        if frame and is_agreed:
            errors = await decode(self._gates, frame.graph, frame.share)
            share = None if errors is None else errors.tobytes()[: -(-frame.bits // 8)].hex()
            frame.answer.set_result(web.json_response({"share": share}))
        elif frame:
            text = "another party did not get this frame, or got a different one"
            frame.answer.set_result(web.Response(status=web.HTTPConflict.status_code, text=text))


async def _agree_on_version() -> None:
    """Each party names the oldest and the newest that it speaks. A later one may say more."""
    offer = bytes([VERSION, VERSION])
    for oldest, *_ in await exchange(offer, offer):
        if oldest > VERSION:
            give_up(refusal("another party's protocol", oldest))
            await asyncio.Future[None]()


async def _refuse_newer(request: web.Request) -> web.Response:
    version = int(request.match_info["version"])
    raise web.HTTPNotFound(text=refusal("the request", version) if version > VERSION else None)


def serve(
    settings: Settings,
    clients: socket.socket,
    peers: socket.socket,
    on_ready: Callable[[], None] = lambda: None,
) -> str:
    """Runs a party on two listening sockets until it loses another party, and says why."""

    async def run() -> None:
        tls, party = settings.tls, _Party(settings)
        await connect(settings.index, settings.peers, peers, tls.accepting, tls.dialling)
        await _agree_on_version()
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.add_routes([web.get(PARTY_PATH, party.introduce), web.post(DECODE_PATH, party.admit)])
        app.router.add_route("*", r"/v{version:\d{1,9}}/{name}", _refuse_newer)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.SockSite(runner, clients, ssl_context=tls.clients).start()
        on_ready()
        await party.follow_announcements()

    # Tasks that are left unfinished at the end are no news.
    loop.set_exception_handler(
        lambda _, context: None if failure.done() else loop.default_exception_handler(context)
    )
    running = loop.create_task(run())
    ends: list[asyncio.Future[Any]] = [running, failure]
    try:
        mpc.run(asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED))
        if not failure.done():
            running.result()
        return failure.result()
    finally:
        failure.cancel()
