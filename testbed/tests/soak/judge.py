"""Judges a run by its quarters. The first is the warm-up; the last is compared with the second."""

from collections import Counter
from dataclasses import dataclass
from statistics import median

from .rig import GATEWAY, is_restarted

MIB = 1 << 20
# The factor and the amount by which a median may rise and still be level.
_LEEWAY = {
    "memory": (1.1, 2 * MIB),
    # These two follow the bursts of the load, and are also counted at rest.
    "descriptors": (1.25, 4),
    "threads": (1.5, 3),
    "shares": (1.25, 0),
    "files": (1.25, 0),
    "largest key store": (1.1, 0),
}
# These two grow by design: the access log up to its limit, and standard error for good.
_GATEWAY_STATE_BYTES = GATEWAY["access_log_mib"] * MIB + 65_536
_LOG_BYTES_PER_S = 100
# At each start, a key store makes 512 KiB of room beside its key, and as much in its log.
_RESTARTED_KEY_STORE_BYTES = 2 * MIB
_LEAST_SHARE_OF_PLANNED = 1 / 3
_MOST_SHARE_OF_CALM_FAILURES = 0.002


@dataclass(frozen=True)
class Level:
    measure: str
    subject: str
    early: float
    late: float
    limit: float | None
    """A process that is restarted has none: it starts afresh each time."""

    @property
    def holds(self):
        return self.limit is None or self.late <= self.limit


class Judge:
    def __init__(self, start_s, seconds):
        self._start_s, self._seconds = start_s, seconds

    def level(self, measure, subject, series):
        early, late = (
            median(value for time_s, value in series if self._quarter(time_s) == quarter)
            for quarter in (1, 3)
        )
        if measure == "log":
            limit = early + _LOG_BYTES_PER_S * self._seconds / 2
        elif measure == "gateway state":
            limit = _GATEWAY_STATE_BYTES
        elif is_restarted(subject):
            limit = _RESTARTED_KEY_STORE_BYTES if measure == "largest key store" else None
        else:
            factor, amount = _LEEWAY[measure]
            limit = factor * early + amount
        return Level(measure, subject, early, late, limit)

    def shortfalls(self, outcomes, planned):
        """Where an operation succeeded too rarely: in the whole run, or in a quarter of it."""
        done = Counter(
            (one.operation, self._quarter(one.end_s)) for one in outcomes if one.succeeded
        )
        for operation, count in planned.items():
            counts = [done[operation, quarter] for quarter in range(4)]
            floor = count * _LEAST_SHARE_OF_PLANNED
            if sum(counts) < floor or min(counts) < int(floor / 4):
                yield f"of {count:.0f} times {operation}, the quarters had only {counts}"

    def problems(self, workers, faults, levels):
        yield from (f"not level: {level}" for level in levels if not level.holds)
        for worker in workers:
            for shortfall in self.shortfalls(worker.outcomes, worker.planned(self._seconds)):
                yield f"{worker.name}: {shortfall}"
            if worker.is_persistent:
                for failure in calm_failures(worker.outcomes, faults.done):
                    yield f"{worker.name}: {failure} failed without a fault"
        outcomes = [one for worker in workers for one in worker.outcomes]
        failures = calm_failures(outcomes, faults.done)
        if len(failures) > _MOST_SHARE_OF_CALM_FAILURES * len(outcomes):
            yield f"{len(failures)} operations failed without a fault, first {failures[0]}"
        if missing := faults.kinds.keys() - {fault.kind for fault in faults.done}:
            yield f"the run was too short for these faults: {', '.join(sorted(missing))}"

    def _quarter(self, time_s):
        return (time_s - self._start_s) * 4 // self._seconds


def calm_failures(outcomes, faults):
    """The operations that failed although the network had no fault at any time during them."""
    return [
        one
        for one in outcomes
        if not one.succeeded
        and not any(fault.start_s < one.end_s and one.start_s < fault.end_s for fault in faults)
    ]
