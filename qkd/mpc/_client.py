"""The client of three parties."""

import http.client
import json
import secrets
import ssl
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from ..postproc import Job, circulants
from ._wire import DECODE_PATH, ID_BYTES, MAX_BODY_BYTES, PARTIES, PARTY_PATH, Level, is_loopback

_T = TypeVar("_T")
_Bytes = NDArray[np.uint8]


class OffloadError(ConnectionError):
    """A party did not answer, or not as it should. The message names it."""


class Parties:
    """Three running parties, by their URLs in any order.

    `tls` holds this client's certificate and the parties' authority. `physically_secure` declares
    that nobody can listen on the way to any party.
    """

    urls: list[str]
    """As they were given, or as `local_parties` chose them."""
    level: Level
    """`its` if this client and all parties declare their channels physically secure."""

    def __init__(
        self,
        urls: Sequence[str],
        *,
        tls: ssl.SSLContext | None = None,
        physically_secure: bool = False,
        timeout_s: float = 60,
    ) -> None:
        if isinstance(urls, str) or len(urls) != PARTIES:
            raise ValueError(
                "pass the URLs of three parties: in reverse reconciliation, a server that sees "
                "the error syndrome leaves no secret key"
            )
        for url in urls:
            _check(url, physically_secure)
        self.urls, self._tls, self._timeout_s = list(urls), tls, timeout_s
        indices, operators, levels = zip(*self._ask(PARTY_PATH, _introduction), strict=True)
        if sorted(indices) != list(range(PARTIES)):
            raise ValueError(f"these are the parties {indices}; name each of 0, 1 and 2 once")
        if len({" ".join(name.casefold().split()) for name in operators}) < PARTIES:
            raise ValueError(f"the operators are {operators}; one who runs two parties sees all")
        self.level = "its" if physically_secure and set(levels) == {"its"} else "computational"

    def decode(self, job: Job) -> _Bytes | None:
        """What `job.decode()` gives on a code for bit flipping."""
        syndrome = np.packbits(job.syndrome, bitorder="little")
        first, second = (
            np.frombuffer(secrets.token_bytes(len(syndrome)), np.uint8) for _ in range(2)
        )
        terms = {"id": secrets.token_hex(ID_BYTES), "code": job.code, "bits": job.bits}
        requests = [
            json.dumps(terms | {"share": share.tobytes().hex()})
            for share in (first, second, syndrome ^ first ^ second)
        ]
        answers = self._ask(DECODE_PATH, lambda answer: _share(answer, job.bits), requests)
        shares = [share for share in answers if share is not None]
        if not shares:
            return None
        errors = np.unpackbits(np.bitwise_xor.reduce(shares), count=job.bits, bitorder="little")
        if len(shares) < PARTIES or not _has_syndrome(errors, job):
            raise OffloadError(f"one of {', '.join(self.urls)} gave a wrong share")
        # No syndrome pins down so many errors.
        return None if np.count_nonzero(errors) > len(job.syndrome) // 2 else errors

    def _ask(
        self, path: str, read: Callable[[Any], _T], bodies: Sequence[str | None] = (None,) * PARTIES
    ) -> list[_T]:
        def ask(url: str, body: str | None) -> _T:
            try:
                return read(json.loads(self._request(url, path, body)))
            except (OSError, http.client.HTTPException) as error:
                raise OffloadError(f"{url}: {error}") from None
            except (ValueError, LookupError, TypeError, RecursionError):
                raise OffloadError(f"{url}: the answer is not that of a party") from None

        with ThreadPoolExecutor(PARTIES) as pool:
            calls = [pool.submit(ask, *call) for call in zip(self.urls, bodies, strict=True)]
        # When one party fails, so do the others, and the first to complain may be innocent.
        if failures := [str(call.exception()) for call in calls if call.exception()]:
            raise OffloadError("; ".join(failures))
        return [call.result() for call in calls]

    def _request(self, url: str, path: str, body: str | None) -> bytes:
        parts = urlsplit(url)
        connection = (
            http.client.HTTPSConnection(parts.netloc, timeout=self._timeout_s, context=self._tls)
            if parts.scheme == "https"
            else http.client.HTTPConnection(parts.netloc, timeout=self._timeout_s)
        )
        try:
            connection.request("POST" if body else "GET", parts.path.rstrip("/") + path, body)
            response = connection.getresponse()
            answer = response.read(MAX_BODY_BYTES)
        finally:
            connection.close()
        if response.status != http.HTTPStatus.OK:
            raise OSError(f"{response.status} {answer[:200].decode(errors='replace')!r}")
        return answer


def _check(url: str, physically_secure: bool) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"{url!r} is not a URL like https://host:port")
    if parts.scheme == "http" and not physically_secure and not is_loopback(parts.hostname):
        raise ValueError(f"{url} would carry a share in the clear; use https")


def _has_syndrome(errors: _Bytes, job: Job) -> bool:
    row, column, shift = circulants(job.code, len(job.syndrome)).T
    padded = np.pad(errors, (0, 64 * (int(column.max()) + 1) - job.bits))
    words = np.packbits(padded, bitorder="little").view("<u8")[column]
    sums = np.zeros(len(job.syndrome) // 64, "<u8")
    np.bitwise_xor.at(sums, row, words >> shift | words << (64 - shift) % 64)
    return np.array_equal(np.unpackbits(sums.view(np.uint8), bitorder="little"), job.syndrome)


def _introduction(answer: Any) -> tuple[int, str, str]:
    return int(answer["index"]), str(answer["operator"]), str(answer["level"])


def _share(answer: Any, bits: int) -> _Bytes | None:
    if answer["share"] is None:
        return None
    return np.frombuffer(bytes.fromhex(answer["share"]), np.uint8).reshape(-(-bits // 8))
