"""The administrator's load: audits, repairs and renewals, whatever else is going on."""

import time
from contextlib import suppress
from typing import ClassVar

from .oracle import Refused, Violation
from .rig import HOSPITALS

_POLL_S = 5
_RENEWAL_PATIENCE_S = 600


class Audits:
    # An audit holds up the collection of garbage, so they must not follow each other closely.
    PERIOD_S, RETRY_S = 30, 10
    MIX: ClassVar = {"audit": 1, "repair": 1}

    def __init__(self, rig, random):
        self._rig, self._random = rig, random

    def audit(self):
        self._run("audit", *self._random.choice([[], ["--scrub", "--bucket=bulk"]]))

    def repair(self):
        self._run("repair")

    def _run(self, *arguments):
        self._rig.custody(self._random.choice([*HOSPITALS]), *arguments)


class Renewals:
    PERIOD_S, RETRY_S = 130, 10
    MIX: ClassVar = {"renew": 1}

    def __init__(self, rig, random):
        self._rig, self._random = rig, random

    def renew(self):
        """Once begun, it must end by itself, whatever fails meanwhile."""
        hospital, start_s = self._random.choice([*HOSPITALS]), time.time()
        self._rig.custody(hospital, "renew", "--background")
        while time.time() < start_s + _RENEWAL_PATIENCE_S:
            time.sleep(_POLL_S)
            with suppress(Refused):
                if (self._rig.custody(hospital, "status")["last_renewal_unix_s"] or 0) > start_s:
                    return
        raise Violation(f"a renewal at {hospital} has not ended in {_RENEWAL_PATIENCE_S} s")
