"""From two ends' time tags to sifted bits."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Bits, integers, pack, unpack
from ._recordings import Source, native_source


@dataclass(frozen=True, eq=False)
class Clocks:
    """What `sync` measured.

    `t_bob = t_alice + offset_ps + drift_ppm * 1e-6 * (t_alice - first t_alice)`.
    """

    offset_ps: int
    drift_ppm: float
    wander_ps: float
    """The root mean square of the blocks' distances from that line."""
    coincidences: int
    window_ps: float
    """The mean width of the coincidence window."""
    snr: float
    """The density of coincidences inside the window over that outside, less one."""
    alice_delays_ps: list[int]
    """How late her detectors H, V, D and A report a photon, around their mean."""
    bob_delays_ps: list[int]
    correlations: list[list[int]]
    """Coincidences by Alice's detector and then by Bob's."""


@dataclass(frozen=True, eq=False)
class Coincidences:
    """250 ms of a link."""

    locked: bool
    time_ps: int
    """The time on Alice's clock at which offset and drift hold."""
    offset_ps: int
    drift_ppm: float
    window_ps: int
    snr: float
    histogram: NDArray[np.uint32]
    """Bob's times less Alice's, with clocks and delays taken out. Empty without any signal."""
    alice: NDArray[np.uint8] = field(repr=False)
    """Her channel in each pair, or 0 for a double click. There are no pairs without a lock."""
    bob: NDArray[np.uint8] = field(repr=False)

    @property
    def bin_edges_ps(self) -> NDArray[np.int64]:
        """The edges of the histogram's bins."""
        bins = len(self.histogram)
        return (np.arange(bins + 1, dtype=np.int64) - bins // 2) * _native.Pairing.BIN_PS


@dataclass(frozen=True)
class Tally:
    """The outcome of comparing bits."""

    bits: int
    errors: int

    @property
    def qber(self) -> float:
        """The error rate, which is 0 if nothing was compared."""
        return self.errors / max(self.bits, 1)


@dataclass(frozen=True, eq=False)
class Sifted:
    """The pairs that both ends measured in the same basis."""

    bases: Bits
    """0 for H and V, 1 for D and A."""
    alice: Bits = field(repr=False)
    """0 for H and D, 1 for V and A."""
    bob: Bits = field(repr=False)
    by_basis: tuple[Tally, ...]


def sync(alice: Source, bob: Source) -> Clocks:
    """Finds the offset and the drift between two recordings, or raises ValueError."""
    return Clocks(**_native.sync(native_source(alice), native_source(bob)))


def coincidences(alice: Source, bob: Source) -> Iterator[Coincidences]:
    """Pairs two recordings block by block, in bounded memory. Raises ValueError if none locks."""
    pairing = _native.Pairing(native_source(alice), native_source(bob))
    dtypes = {"histogram": np.uint32, "alice": np.uint8, "bob": np.uint8}
    for block in iter(pairing.read, None):
        for name, dtype in dtypes.items():
            block[name] = np.frombuffer(block[name], dtype).copy()
        yield Coincidences(**block)


def sift(alice: ArrayLike, bob: ArrayLike) -> Sifted:
    """Sifts pairs, given each end's channel in each, and counts the errors in each basis.

    This is for analysis: it compares all bits, and leaves out double clicks (channel 0).
    """
    advice = "number H, V, D and A from 1 to 4, and a double click 0"
    ends = integers("alice", alice, 0, 4, advice), integers("bob", bob, 0, 4, advice)
    if len(ends[0]) != len(ends[1]):
        raise ValueError(
            f"alice has {len(ends[0])} channels, bob {len(ends[1])}; pass one per pair"
        )
    single = (ends[0] != 0) & (ends[1] != 0)
    states = (channels[single] - 1 for channels in ends)
    (bases, alice_bits, bob_bits), tallies = _native.sift(
        *((pack("bases", state // 2), pack("values", state % 2)) for state in states)
    )
    by_basis = tuple(Tally(**tally) for tally in tallies)
    return Sifted(unpack(bases), unpack(alice_bits), unpack(bob_bits), by_basis)
