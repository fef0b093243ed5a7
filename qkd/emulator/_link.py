"""What the emulators of both protocols share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._optics import Optics
from ._tagger import Tags
from ._wander import Polarisation

STRETCH_EVENTS = 32_768  # Few enough for the working arrays to stay in the cache.
CLOCK_START_S = 1e-3  # Keeps the first times positive, whatever the delays.
LONGEST_STRETCH_S = 0.25
_LONGEST_RUN_S = 1e6  # The clicks' integers hold 26 days, the clocks' offset included.
_TOO_LONG = f"one run is limited to {_LONGEST_RUN_S:,.0f} seconds"

Record = TypeVar("Record")


class Link(ABC, Generic[Record]):
    """A link that runs in stretches. Each gives Alice a `Record`, and Bob tags."""

    def __init__(self, optics: Optics | None, seed: int | None) -> None:
        self._optics = optics or Optics()
        self._rng = np.random.Generator(np.random.SFC64(seed))
        self._polarisation = Polarisation()
        self._now_ps = 0

    @property
    def optics(self) -> Optics:
        """The present settings."""
        return self._optics

    def change(self, **settings: object) -> None:
        """Changes settings from the next stretch on, as an attack or a fault would."""
        self._optics = self._optics.changed(settings)

    def stream(self, seconds: float = math.inf) -> Iterator[tuple[Record, Tags]]:
        """Alice's and Bob's records for the next `seconds`, in short stretches."""
        if not seconds >= 0:
            raise ValueError(f"cannot emulate {seconds} seconds")
        if seconds == math.inf:
            return self._stretches(math.inf)
        if self._now_ps * 1e-12 + seconds > _LONGEST_RUN_S:
            raise ValueError(_TOO_LONG)
        return self._stretches(round(seconds * 1e12))

    def _stretches(self, left_ps: float) -> Iterator[tuple[Record, Tags]]:
        while length_ps := self._stretch_ps(min(left_ps, LONGEST_STRETCH_S * 1e12)):
            if self._now_ps >= _LONGEST_RUN_S * 1e12:
                raise ValueError(_TOO_LONG)
            stretch = self._emit(length_ps)
            self._polarisation.wander(self._rng, self._optics, length_ps * 1e-12)
            self._now_ps += length_ps
            left_ps -= length_ps
            yield stretch

    def _whole(self, seconds: float) -> tuple[list[Record], list[Tags]]:
        stretches = list(self.stream(seconds)) if 0 < seconds < math.inf else []
        if not stretches:
            raise ValueError(f"cannot record {seconds} seconds")
        return [alice for alice, _ in stretches], [bob for _, bob in stretches]

    def _poisson_times(self, mean_count: float, span: float) -> NDArray[np.float64]:
        """The events of a Poisson process between 0 and `span`, in order."""
        # Given their number, the events are spaced as exponential gaps scaled to the span.
        times = self._rng.standard_exponential(self._rng.poisson(mean_count) + 1).cumsum()
        times *= span / times[-1]
        return times[:-1]

    def _random_bytes(self, count: int) -> NDArray[np.uint8]:
        return self._rng.bit_generator.random_raw(count // 8 + 1).view(np.uint8)[:count]

    @abstractmethod
    def _stretch_ps(self, at_most_ps: float) -> int:
        """The length of the next stretch."""

    @abstractmethod
    def _emit(self, length_ps: int) -> tuple[Record, Tags]:
        """The next stretch."""
