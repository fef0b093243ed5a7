"""The administrator's load: audits, repairs and renewals, whatever else is going on."""

from typing import ClassVar

from .rig import HOSPITALS


class Custody:
    PERIOD_S = 25
    MIX: ClassVar = {"audit": 2, "repair": 2, "renew": 1}

    def __init__(self, rig, random):
        self._rig, self._random = rig, random

    def audit(self):
        self._run("audit", *self._random.choice([[], ["--scrub", "--bucket=bulk"]]))

    def repair(self):
        self._run("repair")

    def renew(self):
        self._run("renew")

    def _run(self, *arguments):
        self._rig.custody(self._random.choice([*HOSPITALS]), *arguments)
