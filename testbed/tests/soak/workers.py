"""Paced threads that draw operations from a deck, and the record of how each ended."""

import logging
import threading
import time
from dataclasses import dataclass
from http.client import HTTPException
from subprocess import TimeoutExpired

from botocore.exceptions import BotoCoreError
from urllib3.exceptions import HTTPError

# What an outage may cause. Anything else ends the run.
_OUTAGES = (OSError, BotoCoreError, HTTPError, HTTPException, TimeoutExpired)
_CATCH_UP_S = 10


@dataclass(frozen=True)
class Outcome:
    operation: str
    start_s: float
    end_s: float
    succeeded: bool


def deal(cards, random):
    """Each of `cards` in a random order, again and again."""
    while True:
        yield from random.sample(cards, len(cards))


class Worker(threading.Thread):
    """Calls the methods of `client`, each as often as its `MIX` says, one every `PERIOD_S`.

    If the client has a `RETRY_S`, an operation that fails is repeated after that time, and only
    a fault excuses the failure.
    """

    def __init__(self, name, client, random):
        super().__init__(name=name, daemon=True)
        self.outcomes, self.error, self.stopping = [], None, threading.Event()
        self.is_persistent = hasattr(client, "RETRY_S")
        self._client, self._random = client, random
        self._deck = [operation for operation, count in client.MIX.items() for _ in range(count)]

    def planned(self, seconds):
        """How often each operation is due in that time."""
        rounds = seconds / self._client.PERIOD_S / len(self._deck)
        return {operation: count * rounds for operation, count in self._client.MIX.items()}

    def run(self):
        due_s = time.monotonic()
        try:
            for operation in deal(self._deck, self._random):
                due_s = max(due_s + self._client.PERIOD_S, time.monotonic() - _CATCH_UP_S)
                if self.stopping.wait(due_s - time.monotonic()):
                    return
                while not self._attempt(operation) and self.is_persistent:
                    if self.stopping.wait(self._client.RETRY_S):
                        return
        except Exception as error:
            self.error = error
        finally:
            if hasattr(self._client, "close"):
                self._client.close()

    def _attempt(self, operation):
        start_s, succeeded = time.monotonic(), True
        try:
            getattr(self._client, operation)()
        except _OUTAGES as error:
            succeeded, taken_s = False, time.monotonic() - start_s
            logging.debug("%s: %s failed after %.1f s: %r", self.name, operation, taken_s, error)
        self.outcomes.append(Outcome(operation, start_s, time.monotonic(), succeeded))
        return succeeded
