"""Sends time tags to a running node."""

import secrets
import socket
from contextlib import suppress
from typing import Self
from urllib.parse import urlsplit

from numpy.typing import ArrayLike

from . import _native
from ._arrays import clicks, count


class TagEncoder:
    """Turns one run of a tagger's clock into the bytes of a tag stream."""

    def __init__(self, emulated: bool) -> None:
        self._encoder = _native.Encoder(bool(emulated), secrets.randbits(64))
        self._header = self._encoder.take()

    def header(self) -> bytes:
        """What each connection starts with. It names this run of the clock."""
        return self._header

    def encode(self, times: ArrayLike, channels: ArrayLike) -> bytes:
        """Encodes times in picoseconds and channels from 1 to 4. Equal times are a double click."""
        self._encoder.tags(clicks(times, channels))
        return self._encoder.take()

    def loss(self, events: int = 0) -> bytes:
        """Marks that events were dropped here; 0 stands for an unknown number."""
        self._encoder.loss(count("events", events))
        return self._encoder.take()


class Feed:
    """A connection to a node's tag port at `"host:port"` or `(host, port)`.

    One feed is one run of the tagger's clock. Keys from an `emulated` feed are marked as such.
    """

    def __init__(self, address: str | tuple[str, int], emulated: bool = False) -> None:
        self._address = host_and_port(address) if isinstance(address, str) else address
        self._encoder = TagEncoder(emulated)
        try:
            self._socket = socket.create_connection(self._address)
        except OSError as error:
            raise self._failure(error) from error
        self._send(self._encoder.header())

    def push(self, times: ArrayLike, channels: ArrayLike) -> None:
        """Sends times in picoseconds and channels from 1 to 4. Waits while the node is busy."""
        self._send(self._encoder.encode(times, channels))

    def report_loss(self, events: int = 0) -> None:
        """Tells the node that the tagger dropped events here; 0 stands for an unknown number."""
        self._send(self._encoder.loss(events))

    def close(self) -> None:
        """Ends the stream."""
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _send(self, data: bytes) -> None:
        if self._socket.fileno() < 0:
            raise ValueError("the feed is closed; open a new one")
        try:
            self._socket.sendall(data)
        except OSError as error:
            self.close()
            raise self._failure(error) from error
        except BaseException:
            # After half a frame, the node would misread whatever came next.
            self.close()
            raise

    def _failure(self, error: OSError) -> ConnectionError:
        host, port = self._address
        return ConnectionError(f"tag port {host}:{port}: {error}; is the node running?")


def host_and_port(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    raise ValueError(f"{address!r} is not a tag port's address; write host:port")
