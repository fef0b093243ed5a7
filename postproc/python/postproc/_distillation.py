"""The whole protocol, from two ends' records to secret key."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import checked_times, count, integers
from ._finite_key import DEFAULT_EPSILON, Bound, Intensities, Secrecy, native_intensities
from ._pairing import Tally
from ._reconciliation import Decoder, native_decoder
from ._recordings import Source, native_source

DEFAULT_BLOCK_BITS = 1_000_000
_CHUNK_PULSES = 1 << 20


@dataclass(frozen=True)
class Ledger:
    """Where every bit of a block went; `print` it for a table.

    `sifted_bits = leaked_bits + conceded_bits + discarded_bits + secret_bits`, if there is key.
    """

    block: int
    pairs: int
    sifted_bits: int
    qber: float
    """Of the whole block if it was corrected, else of the sample."""
    sample: tuple[Tally, ...]
    """The disclosed sample, by basis."""
    anticorrelated: tuple[bool, bool]
    """By basis, whether the ends' results were opposite, as from a singlet source."""
    secrecy: Secrecy
    corrected_bits: int | None
    """The errors that reconciliation removed, unless confirmation then failed."""
    sample_bits: int
    syndrome_bits: int
    confirmation_bits: int
    leaked_bits: int
    """The three counts above, together."""
    conceded_bits: int
    """What an eavesdropper on the quantum channel may know."""
    discarded_bits: int
    """Amplification's margin, or all that an abort threw away."""
    secret_bits: int
    epsilon: float
    computational: bool
    """Whether shares were offloaded over a channel that only a cipher protects."""
    abort: str | None
    """Why there is no key, as a short name. The table explains it."""
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Distilled:
    """Each end's key, which is empty if every block was aborted, and each block's ledger."""

    alice_key: bytes = field(repr=False)
    bob_key: bytes = field(repr=False)
    ledgers: list[Ledger]


def distill(
    alice: Source,
    bob: Source,
    *,
    block_bits: int = DEFAULT_BLOCK_BITS,
    epsilon: float = DEFAULT_EPSILON,
    bound: Bound = "tomamichel-leverrier",
    decoder: Decoder = "belief-propagation",
) -> Distilled:
    """Runs both ends of BBM92 on two recordings of entangled photons."""
    config = _config(block_bits, epsilon) | {"bound": bound}
    sources = native_source(alice), native_source(bob)
    return _collect(_native.distill(*sources, config, native_decoder(decoder)))


def distill_decoy(
    pulses: ArrayLike,
    clicks: Source,
    intensities: Intensities,
    *,
    period_ps: int,
    first_pulse_ps: int = 0,
    block_bits: int = DEFAULT_BLOCK_BITS,
    epsilon: float = DEFAULT_EPSILON,
    decoder: Decoder = "belief-propagation",
) -> Distilled:
    """Runs both ends of decoy-state BB84 on the sender's pulses and the receiver's clicks.

    A pulse is `bit + 2 * basis + 4 * intensity`, where 0, 1 and 2 are signal, decoy and vacuum.
    Pulse `i` arrives at `first_pulse_ps + i * period_ps` on the receiver's clock.
    """
    records = integers("pulses", pulses, 0, 11, "a pulse is bit + 2 * basis + 4 * intensity")
    chunks = (
        records[start : start + _CHUNK_PULSES].astype(np.uint8).tobytes()
        for start in range(0, len(records), _CHUNK_PULSES)
    )
    decoy = {
        "intensities": native_intensities(intensities),
        "period_ps": count("period_ps", period_ps, bits=32),
        "first_pulse_ps": int(checked_times("first_pulse_ps", [first_pulse_ps])[0]),
    }
    config = _config(block_bits, epsilon) | {"decoy": decoy}
    source = native_source(clicks)
    return _collect(_native.distill_decoy(chunks, source, config, native_decoder(decoder)))


def _config(block_bits: int, epsilon: float) -> dict[str, Any]:
    return {"block_bits": count("block_bits", block_bits, bits=32), "epsilon": epsilon}


def _collect(blocks: list[tuple[bytes, bytes, dict[str, Any]]]) -> Distilled:
    return Distilled(
        alice_key=b"".join(key for key, _, _ in blocks),
        bob_key=b"".join(key for _, key, _ in blocks),
        ledgers=[_ledger(**fields) for _, _, fields in blocks],
    )


def _ledger(sample: list[dict[str, int]], secrecy: dict[str, float], **fields: Any) -> Ledger:
    tallies = tuple(Tally(**tally) for tally in sample)
    return Ledger(sample=tallies, secrecy=Secrecy(**secrecy), **fields)
