"""Remembers every write, and says which values a read may return, by the rules of docs/index.md."""

import math
import random
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass

from botocore.exceptions import EndpointConnectionError

# Another gateway's view may be this old.
FRESHNESS_S = 1
# A request whose client has left may still be waiting at the gateway.
LINGER_S = 60


class Violation(Exception):
    """The network has broken a promise."""


class Refused(OSError):
    """The server has answered that it cannot do this now."""


@dataclass(frozen=True)
class Content:
    seed: int
    size: int

    def bytes(self):
        return random.Random(self.seed).randbytes(self.size)


@dataclass
class _Write:
    content: Content | None
    gateway: str
    start_s: float
    end_s: float = math.inf
    is_acknowledged: bool = False


class Oracle:
    """The content `None` is a deletion, or an object that is not there."""

    def __init__(self, clock=time.monotonic):
        self._clock, self._lock = clock, threading.Lock()
        self._writes = defaultdict(lambda: [_Write(None, "", -math.inf, -math.inf, True)])

    @contextmanager
    def writing(self, name, content, gateway):
        """The write is acknowledged if the block succeeds. If not, it may have happened."""
        write = _Write(content, gateway, self._clock())
        with self._lock:
            self._writes[name].append(write)
        try:
            yield
        except EndpointConnectionError:
            with self._lock:
                self._writes[name].remove(write)  # It was never sent.
            raise
        except BaseException as error:
            write.end_s = self._clock() + (0 if isinstance(error, Refused) else LINGER_S)
            raise
        write.end_s, write.is_acknowledged = self._clock(), True

    def check(self, name, gateway, start_s, seen, explains):
        """Fails unless a content that `explains` what a read has `seen` may be the current one."""
        with self._lock:
            writes = list(self._writes[name])

        def must_show(write):
            lag_s = 0 if write.gateway == gateway else FRESHNESS_S
            return write.is_acknowledged and write.end_s + lag_s < start_s

        latest_s = max(write.start_s for write in writes if must_show(write))
        possible = [write for write in writes if write.end_s >= latest_s]
        if not any(explains(write.content) for write in possible):
            stale = [write for write in writes if explains(write.content)][-1:]
            raise Violation(
                f"at {start_s:.3f}, {gateway} gave {seen} for {name}. "
                f"That fits {stale or 'no write'}, and none of {possible}"
            )

    def check_bytes(self, name, gateway, start_s, data, part=slice(None)):
        def explains(content):
            return data == (content and content.bytes()[part])

        seen = "nothing" if data is None else f"{len(data)} bytes"
        self.check(name, gateway, start_s, seen, explains)

    def check_size(self, name, gateway, start_s, size):
        def explains(content):
            return size == (content and content.size)

        self.check(name, gateway, start_s, f"the size {size}", explains)
