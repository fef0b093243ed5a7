"""The link's parameters, and what theory expects of it."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from ..emulator._ranges import require_within
from ..emulator.theory import binary_entropy

# As in the flowgraph.
_SAMPLE_RATE_HZ = 400e6
_SYMBOL_RATE_HZ = 100e6
_PILOT_HZ = 132e6


def _setting(default: float, least: float, most: float, meaning: str) -> Any:
    return field(default=default, metadata={"range": (least, most), "help": meaning})


@dataclass(frozen=True, kw_only=True)
class Link:
    """Coherent states of two opposite phases at 100 Mbaud, and a heterodyne receiver.

    Noise is in shot-noise units (SNU).
    """

    photons: float = _setting(2.5, 0, 100, "mean number in a symbol, as Alice sends it")
    pilot_photons: float = _setting(400, 0, 1e4, "of the pilot tone, in the time of a symbol")
    loss_db: float = _setting(0.5, 0, 40, "of the channel; the eavesdropper gets the lost light")
    excess_noise: float = _setting(0.02, 0, 100, "in SNU, at the channel's input")
    efficiency: float = _setting(0.9, 0, 1, "of Bob's receiver")
    electronic_noise: float = _setting(0.05, 0, 100, "of Bob's receiver, in SNU")
    carrier_offset_hz: float = _setting(3e6, -1e7, 1e7, "between the two lasers")
    linewidth_hz: float = _setting(1e4, 0, 1e7, "of the two lasers together")

    def __post_init__(self) -> None:
        for setting in fields(self):
            require_within(setting.name, getattr(self, setting.name), *setting.metadata["range"])

    @property
    def transmittance(self) -> float:
        """The share of the light that reaches Bob."""
        return 10 ** (-self.loss_db / 10)

    @property
    def bob_error_rate(self) -> float:
        """In theory, if he recovers the carrier perfectly."""
        detected = self.transmittance * self.efficiency
        stray_photons = self.excess_noise / 2 + self.pilot_photons * self._pilot_crosstalk
        noise = 1 + self.electronic_noise + detected * stray_photons
        return math.erfc(math.sqrt(detected * self.photons / noise)) / 2

    @property
    def eve_error_rate(self) -> float:
        """In theory, of an ideal homodyne receiver that gets all the lost light."""
        return math.erfc(math.sqrt(2 * (1 - self.transmittance) * self.photons)) / 2

    @property
    def _pilot_crosstalk(self) -> float:
        """The share of the pilot's line, a sampled Lorentzian, that lies in the signal's band."""
        near, far = (
            1 / math.tan(math.pi * (_PILOT_HZ + side * _SYMBOL_RATE_HZ / 2) / _SAMPLE_RATE_HZ)
            for side in (-1, 1)
        )
        return self.linewidth_hz / (2 * _SAMPLE_RATE_HZ) * (near - far)


def eve_uncertainty(bob_error_rate: float, eve_error_rate: float) -> float:
    """What Eve lacks of each of Bob's bits: h(e + d - 2ed)."""
    return binary_entropy(bob_error_rate + eve_error_rate - 2 * bob_error_rate * eve_error_rate)


def maurer_capacity(bob_error_rate: float, eve_error_rate: float) -> float:
    """Secret bits for each symbol under reverse reconciliation: h(e + d - 2ed) - h(e)."""
    return eve_uncertainty(bob_error_rate, eve_error_rate) - binary_entropy(bob_error_rate)


def encrypted_syndrome_balance(bob_error_rate: float, eve_error_rate: float) -> float:
    """What is left if one server decodes, and key pads the syndrome: h(e + d - 2ed) - 2h(e)."""
    return maurer_capacity(bob_error_rate, eve_error_rate) - binary_entropy(bob_error_rate)
