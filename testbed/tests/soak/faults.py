"""Faults, one at a time: 2-of-3 sharing tolerates no more."""

import logging
import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from .rig import HOSPITALS, KILLED
from .workers import deal

_PAUSED = ("gateway", "store", "node", "offload")
_HOLD_S = (2, 15)
# Long enough for the link to give up its run.
_FIRST_CUT_S = 90
_REST_S = (5, 20)


@dataclass(frozen=True)
class Fault:
    """It ends when the network has recovered from it."""

    kind: str
    start_s: float
    end_s: float


class Faults:
    def __init__(self, rig, random, sleep):
        self.done, self._rig, self._random, self._sleep = [], rig, random, sleep
        self.kinds = {f"kill {part}": partial(self._kill, part) for part in KILLED}
        self.kinds |= {f"pause {part}": partial(self._pause, part) for part in _PAUSED}
        self.kinds |= {
            "cut fibre": self._cut,
            "damage share": partial(self._spoil, _flip),
            "delete share": partial(self._spoil, os.unlink),
        }

    def inflict_until(self, deadline_s):
        for kind in deal([*self.kinds], self._random):
            self._sleep(self._random.uniform(*_REST_S))
            if (start_s := time.monotonic()) > deadline_s:
                return
            self.kinds[kind](partial(self._hold, kind))
            self._rig.await_health()
            self.done.append(Fault(kind, start_s, time.monotonic()))
            logging.debug("recovered")

    def _hold(self, kind, victim):
        seconds = self._random.uniform(*_HOLD_S)
        if kind == "cut fibre" and all(fault.kind != kind for fault in self.done):
            seconds = _FIRST_CUT_S
        logging.info("%s: %s, for %.0f s", kind, victim, seconds)
        self._sleep(seconds)

    def _kill(self, part, hold):
        name = self._random.choice(KILLED[part])
        self._rig.processes.stop(name, how=signal.SIGKILL)
        hold(name)
        self._rig.restart(name)

    def _pause(self, part, hold):
        name = self._random.choice([name for name in self._rig.names if name.endswith(part)])
        os.kill(self._rig.processes.pid(name), signal.SIGSTOP)
        hold(name)
        os.kill(self._rig.processes.pid(name), signal.SIGCONT)

    def _cut(self, hold):
        link = self._random.choice(self._rig.scenario.subjects["link"])
        self._rig.steer(link, {"cut": True})
        hold(link)
        self._rig.steer(link, {"cut": False})

    def _spoil(self, harm, hold):
        """Harms a tenth of the files that all stores have, at one of them."""
        rig = self._rig
        store, hospital = self._random.choice([*rig.stores]), self._random.choice([*HOSPITALS])
        holdings = [
            {path.relative_to(rig.shares(name)) for path, size in held.sizes().items() if size}
            for name, held in rig.stores.items()
        ]
        files = sorted(set.intersection(*holdings))[::10]  # Their names are random.
        for file in files:
            with suppress(FileNotFoundError):
                harm(rig.shares(store) / file)
        hold(f"{len(files)} at {store}")
        rig.wait(lambda: rig.custody(hospital, "repair")["ok"], f"the repair of {store}")


def _flip(path):
    with path.open("r+b") as file:
        middle = file.seek(path.stat().st_size // 2)
        byte = file.read(1)[0]
        file.seek(middle)
        file.write(bytes([byte ^ 1]))
