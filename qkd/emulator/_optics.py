"""The parameters of an emulated link."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from typing import Any

from ._presets import PRESETS
from ._ranges import require_within

Delays = tuple[float, float, float, float]
ByIntensity = tuple[float, float, float]

_RANGES = {
    "pair_rate_hz": (0, 1e8),
    "visibility": (0, 1),
    "period_ps": (100, 1e9),
    "key_basis_probability": (0, 1),
    "loss_db": (0, 200),
    "fibre_km": (0, 1000),
    "fibre_db_per_km": (0, 10),
    "free_space_km": (0, 50_000),
    "air_db_per_km": (0, 100),
    "divergence_urad": (0.1, 1e5),
    "aperture_m": (1e-3, 50),
    "background_rate_hz": (0, 1e7),
    "polarisation_wander_deg": (0, 180),
    "polarisation_wander_s": (1, 1e6),
    "efficiency": (0, 1),
    "dark_rate_hz": (0, 1e7),
    "jitter_ps": (0, 1e5),
    "dead_time_ns": (0, 1e5),
    "afterpulse_probability": (0, 0.5),
    "afterpulse_delay_ns": (0, 1e5),
    "clock_offset_s": (-1e5, 1e5),
    "clock_drift_ppm": (-1e3, 1e3),
    "clock_wander_ppm": (0, 100),
    "clock_wander_s": (1, 1e6),
    "intercepted": (0, 1),
    "added_loss_db": (0, 200),
}
_DELAYS = (4, "four delays, for H, V, D and A", -1e6, 1e6)
_LISTS = {
    "alice_delays_ps": _DELAYS,
    "bob_delays_ps": _DELAYS,
    "mean_photons": (3, "three numbers, for signal, decoy and vacuum", 0, 10),
    "probabilities": (3, "three numbers, for signal, decoy and vacuum", 0, 1),
}
_SWITCHES = ("blinded", "cut")
# A change of these would put later tags before earlier ones.
_FIXED = {
    "period_ps",
    "jitter_ps",
    "dead_time_ns",
    "alice_delays_ps",
    "bob_delays_ps",
    "clock_offset_s",
    "clock_drift_ppm",
    "preset",
}


@dataclass(frozen=True, kw_only=True)
class Optics:
    """A photon source at Alice, a channel to Bob, and four detectors at each end that measures.

    The defaults describe a bright metropolitan link with superconducting detectors.
    """

    pair_rate_hz: float = 200_000
    """Pairs that the entangled source emits."""
    visibility: float = 0.97
    """Of the states. It causes an error rate of `(1 - visibility) / 2`."""

    period_ps: int = 100_000
    """From one pulse of the decoy-state source to the next."""
    mean_photons: ByIntensity = (0.4, 0.15, 0.0)
    """In a signal, a decoy and a vacuum pulse."""
    probabilities: ByIntensity = (0.3, 0.4, 0.3)
    """Of a signal, a decoy and a vacuum pulse."""
    key_basis_probability: float = 0.7
    """How often each end of a decoy-state link picks H and V."""

    loss_db: float = 1.0
    """The channel's loss, besides that of `fibre_km` and `free_space_km`."""
    fibre_km: float = 0
    fibre_db_per_km: float = 0.2
    free_space_km: float = 0
    air_db_per_km: float = 0.5
    divergence_urad: float = 50
    """The full angle at which the Gaussian beam's intensity is 1/e² of its peak."""
    aperture_m: float = 0.1
    """The diameter of Bob's telescope."""
    background_rate_hz: float = 0
    """Clicks from stray light, at each of Bob's detectors."""
    polarisation_wander_deg: float = 0
    """Standard deviation of the channel's rotation about each axis of the Poincaré sphere."""
    polarisation_wander_s: float = 60
    """The correlation time of that rotation."""

    efficiency: float = 0.8
    """Chance that a photon that reaches an end is detected."""
    dark_rate_hz: float = 200
    """Dark counts of each detector."""
    jitter_ps: float = 100
    """Standard deviation of each detection's time."""
    dead_time_ns: float = 30
    """How long a detector is blind after a click."""
    afterpulse_probability: float = 0
    """Chance that a click sets off another in its detector."""
    afterpulse_delay_ns: float = 100
    """The mean time from the end of the dead time to an afterpulse."""
    alice_delays_ps: Delays = (0, 150, -100, 250)
    """Delays of Alice's detectors H, V, D and A."""
    bob_delays_ps: Delays = (0, -200, 300, 100)
    """Delays of Bob's."""

    clock_offset_s: float = 0.137
    """How far Bob's clock is ahead at the start, the light's travel time included."""
    clock_drift_ppm: float = 12
    """How much faster Bob's clock runs."""
    clock_wander_ppm: float = 0
    """Standard deviation of each clock's rate."""
    clock_wander_s: float = 100
    """The correlation time of that rate."""

    intercepted: float = 0
    """Fraction of Bob's photons that an attacker measures in a random basis and sends on."""
    added_loss_db: float = 0
    """What an attacker, or a bent fibre, adds to the channel's loss."""
    blinded: bool = False
    """Whether an attacker measures in Bob's place, and makes his blinded detectors repeat that."""
    cut: bool = False
    """Whether no light reaches Bob."""

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            require_within(name, getattr(self, name), least, most, whole=name == "period_ps")
        for name, (length, what, least, most) in _LISTS.items():
            values = getattr(self, name)
            if not isinstance(values, list | tuple) or len(values) != length:
                raise ValueError(f"{name} must list {what}")
            for value in values:
                require_within(name, value, least, most)
            object.__setattr__(self, name, tuple(values))
        for name in _SWITCHES:
            if not isinstance(value := getattr(self, name), bool):
                raise ValueError(f"{name} is {value!r}; it must be true or false")
        if not math.isclose(total := sum(self.probabilities), 1):
            raise ValueError(f"probabilities add up to {total:g}; they must add up to 1")

    @classmethod
    def from_table(cls, table: Mapping[str, object]) -> "Optics":
        """Reads a link's `emulation` table: a `preset`, and the settings that differ from it."""
        settings = dict(table)
        preset = settings.pop("preset", "metro")
        if not isinstance(preset, str) or preset not in PRESETS:
            raise ValueError(f"preset is {preset!r}; choose from {', '.join(PRESETS)}")
        return cls()._with(PRESETS[preset] | settings)

    def changed(self, changes: Mapping[str, object]) -> "Optics":
        """These optics after changes that a running link can undergo."""
        for name in changes.keys() & _FIXED:
            raise ValueError(f"{name} cannot change while the link runs")
        return self._with(changes)

    @property
    def transmittance(self) -> float:
        """The share of the light that the channel delivers to Bob."""
        if self.cut:
            return 0
        loss_db = self.loss_db + self.added_loss_db
        loss_db += self.fibre_km * self.fibre_db_per_km + self.free_space_km * self.air_db_per_km
        beam_m = self.divergence_urad * self.free_space_km * 1e-3
        # A beam this much narrower than the telescope is caught whole.
        caught = -math.expm1(-2 * (self.aperture_m / max(beam_m, self.aperture_m / 10)) ** 2)
        return caught * 10 ** (-loss_db / 10)

    @property
    def _bob_is_blind(self) -> bool:
        """Whether the attacker's bright light reaches his detectors."""
        return self.blinded and not self.cut

    @property
    def _bob_noise_hz(self) -> float:
        """Dark counts and stray light, in all his detectors. Blinded ones sense neither."""
        return 0 if self._bob_is_blind else 4 * (self.dark_rate_hz + self.background_rate_hz)

    @property
    def _agreement(self) -> float:
        """The visibility that is left after an intercept-resend attack."""
        # In the wrong basis, half of the time, the attacker leaves Bob a random bit. With control
        # of his detectors she chooses his basis too, so hers is never wrong.
        return self.visibility * (1 if self._bob_is_blind else 1 - self.intercepted / 2)

    def _with(self, settings: Mapping[str, Any]) -> "Optics":
        known = [field.name for field in fields(self)]
        for name in settings.keys() - known:
            close = get_close_matches(name, known, 1, 0.7)
            advice = f"do you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
            raise ValueError(f"unknown emulation setting {name!r}; {advice}")
        return replace(self, **settings)
