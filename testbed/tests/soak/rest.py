"""Under load, pools of connections and threads hide a small leak. At rest, it shows."""

import logging
import math
import time
from itertools import pairwise

from .gauges import Gauges
from .oracle import Violation
from .rig import HOSPITALS, is_restarted

# Long enough for the pools that the start has filled to empty.
_FIRST_REST_S = 50
# Servers keep an idle client's connection for 120 s.
_PATIENCE_S = 300


class Rest:
    """The fewest descriptors and threads that each lasting process needs before the load."""

    def __init__(self, rig):
        self._rig = rig
        *_, before = self._fewest(_FIRST_REST_S)
        self._limits = {gauge: count + self._kept(*gauge) for gauge, count in before.items()}

    def await_return(self):
        """Fails unless each has as few again."""
        for fewest in self._fewest(_PATIENCE_S):
            if all(fewest[gauge] <= limit for gauge, limit in self._limits.items()):
                logging.debug("at rest: %s, within %s", fewest, self._limits)
                return
        raise Violation(f"at rest: {fewest}, not within {self._limits}")

    def _kept(self, measure, name):
        """A node keeps a circuit for each route of keys. Its threads never come to rest."""
        site, part = name.split(".")
        if part != "node":
            return 0
        paths = [route["path"] for route in self._rig.plan["routes"] if route["cargo"] == "keys"]
        paths = [path for path in paths if {path[0], path[-1]} == {*HOSPITALS}]
        sockets = sum(site in hop for path in paths for hop in pairwise(path))
        return sockets if measure == "descriptors" else math.inf

    def _fewest(self, seconds):
        fewest, deadline_s = {}, time.monotonic() + seconds
        while time.monotonic() < deadline_s:
            for (measure, name), count in Gauges(self._rig).processes():
                if measure != "memory" and not is_restarted(name):
                    fewest[measure, name] = min(count, fewest.get((measure, name), count))
            yield fewest
            time.sleep(1)
