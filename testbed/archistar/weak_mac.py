"""Why no public hash may come before the MAC: a man in the middle of a simulated BB84 run.

The attack is that of Lorünser (2023), section 4.4. It all happens in this process, against a hash
of a few bits. The weak MAC exists nowhere else.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, combinations
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from . import postproc
from .emulator._ranges import require_within

__all__ = ["Forgery", "Outcome", "simulate"]

Authentication = Literal["weak", "wegman-carter"]
Bits: TypeAlias = NDArray[np.uint8]

MIN_SIGNALS, MAX_SIGNALS = 1024, 65_536
MIN_HASH_BITS, MAX_HASH_BITS = 8, 20

# A subsequence takes two raw bits for each of its own. Bob's losses give the attacker her slack.
_DETECTED_SHARE = 0.9
_SAMPLE_SHARE = 4
_CONFIRMATION_BITS = 64
# A thousand signals allow millions of sets of three edits, and so hold a collision of 20 bits.
_MOST_EDITS = 3


@dataclass(frozen=True)
class Forgery:
    """A message that the attacker sent on with the genuine message's tag."""

    message: str
    bits: int
    hamming_distance: int
    """From the message that she would have liked to send."""
    trials: int
    accepted: bool = False


@dataclass(frozen=True)
class Outcome:
    """How a run ended."""

    authentication: str
    attacked: bool
    detected: bool = False
    """Whether an end refused a tag, and stopped."""
    refused_message: str | None = None
    forgeries: list[Forgery] = field(default_factory=list)
    sifted_bits: int = 0
    qber: float | None = None
    """As the ends saw it in their sample."""
    secret_bits: int = 0
    keys_agree: bool = False
    attacker_has_key: bool = False


def simulate(
    authentication: Authentication,
    *,
    attacked: bool = True,
    signals: int = 16_384,
    hash_bits: int = 16,
    qber: float = 0.01,
    seed: int | None = None,
) -> Outcome:
    """Runs BB84 on `signals` photons, over a channel whose own error rate is `qber`.

    Both kinds of authentication use the product's Wegman-Carter tag; `weak` applies it to a public
    hash of `hash_bits` instead of the message. The attacker does the same against both.
    """
    if authentication not in get_args(Authentication):
        raise ValueError(f"authentication is {authentication!r}; choose weak or wegman-carter")
    require_within("signals", signals, MIN_SIGNALS, MAX_SIGNALS, whole=True)
    require_within("hash_bits", hash_bits, MIN_HASH_BITS, MAX_HASH_BITS, whole=True)
    require_within("qber", qber, 0, 0.5)
    rng = np.random.default_rng(seed)
    eve = _Attacker(rng, hash_bits) if attacked else None
    channel = _Channel(rng, hash_bits if authentication == "weak" else None, eve)
    outcome = Outcome(authentication, attacked, forgeries=channel.forgeries)
    try:
        return _distil(rng, channel, *_sift(rng, channel, signals, qber), outcome)
    except _RefusedError as refusal:
        return replace(outcome, detected=True, refused_message=str(refusal))


def toy_hash(message: bytes | bytearray, bits: int) -> bytes:
    """A good public hash, cut so short that a PC can stand in for an unbounded attacker."""
    return (int.from_bytes(hashlib.sha256(message).digest()[:4]) >> 32 - bits).to_bytes(4)


class _Photons(NamedTuple):
    bits: Bits
    bases: Bits

    def measure(self, rng: np.random.Generator, bases: Bits) -> Bits:
        return np.where(bases == self.bases, self.bits, _coins(rng, len(bases)))


class _RefusedError(Exception):
    """A message's tag was wrong."""


class _Attacker:
    """She sees the photons and the public messages, and holds no key."""

    def __init__(self, rng: np.random.Generator, hash_bits: int) -> None:
        self._rng, self._hash_bits = rng, hash_bits
        self._heard: dict[str, Bits] = {}

    def swap(self, photons: _Photons) -> _Photons:
        """Keeps Alice's photons in a quantum memory, and sends Bob her own."""
        self._stored, self._sent = photons, _random_photons(self._rng, len(photons.bits))
        return self._sent

    def relay(self, name: str, message: Bits) -> tuple[Bits, Forgery | None]:
        """What she passes on. The tag stays as it is."""
        self._heard[name] = message
        edits: list[tuple[int, ...]]
        if name == "bases":
            self._raw = self._stored.measure(self._rng, message)
            wanted, edits = self._sent.bases, [(at,) for at in range(len(message))]
        elif name == "matches":
            wanted = select_subsequence(self._raw, self._sent.bits[message == 1])
            # A lone flip would shift all later key bits. Moving a mark by one spoils one at most.
            edits = [(at, at + 1) for at in np.flatnonzero(wanted[:-1] > wanted[1:]).tolist()]
        else:
            return message, None
        forged, trials = _nearby_collision(message, wanted, edits, self._hash_bits)
        if name == "matches":
            self._sifted = self._raw[forged == 1]
        return forged, Forgery(name, len(forged), int(np.sum(forged != wanted)), trials)

    def key(self) -> Bits:
        """She holds Alice's sifted bits, so she only has to follow the public messages."""
        return _hash(self._sifted[self._heard["sample"] == 0], self._heard["amplification"])


class _Channel:
    """The public channel. Each message has a tag under a fresh pad."""

    def __init__(
        self, rng: np.random.Generator, hash_bits: int | None, eve: _Attacker | None
    ) -> None:
        self.eve = eve
        self.forgeries: list[Forgery] = []
        self._rng, self._hash_key = rng, rng.bytes(16)
        self._prepare: Callable[[bytes], bytes] = (
            (lambda message: toy_hash(message, hash_bits)) if hash_bits else bytes
        )

    def send(self, name: str, message: Bits) -> Bits:
        """The message as the other end accepts it."""
        keys = self._hash_key, self._rng.bytes(16)
        tag = postproc.wegman_carter_tag(self._prepare(_pack(message)), *keys)
        message, forgery = self.eve.relay(name, message) if self.eve else (message, None)
        accepted = postproc.wegman_carter_verify(self._prepare(_pack(message)), tag, *keys)
        if forgery:
            self.forgeries.append(replace(forgery, accepted=accepted))
        if not accepted:
            raise _RefusedError(name)
        return message


def _sift(
    rng: np.random.Generator, channel: _Channel, signals: int, qber: float
) -> tuple[Bits, Bits]:
    sent = _random_photons(rng, signals)
    arriving = channel.eve.swap(sent) if channel.eve else sent
    bob_bases = _coins(rng, signals)
    measured = arriving.measure(rng, bob_bases) ^ (rng.random(signals) < qber)
    channel.send("received", np.ones(1, np.uint8))
    detected = rng.random(signals) < _DETECTED_SHARE
    matches = (detected & (channel.send("bases", sent.bases) == bob_bases)).view(np.uint8)
    return sent.bits[channel.send("matches", matches) == 1], measured[matches == 1]


def _distil(
    rng: np.random.Generator, channel: _Channel, alice: Bits, bob: Bits, outcome: Outcome
) -> Outcome:
    sifted_bits = len(alice)
    sample = channel.send("sample", (rng.permutation(sifted_bits) % _SAMPLE_SHARE == 0).view("u1"))
    disclosed = sample == 1
    qber = float(np.mean(channel.send("values", alice[disclosed]) != bob[disclosed]))
    outcome = replace(outcome, sifted_bits=sifted_bits, qber=qber)
    secrecy = postproc.bbm92_secrecy(sifted_bits, qber, sample_bits=int(sample.sum()), bound="lim")
    if not secrecy.key_bits(0):
        return outcome

    alice = alice[~disclosed]
    bob_corrected = postproc.reconcile(alice, bob[~disclosed], max(qber, 0.001))
    bob = bob_corrected.key
    check = channel.send("confirmation", _coins(rng, len(alice) + _CONFIRMATION_BITS - 1))
    secret_bits = secrecy.key_bits(bob_corrected.leaked_bits + _CONFIRMATION_BITS)
    if not secret_bits or not np.array_equal(_hash(alice, check), _hash(bob, check)):
        return outcome

    seed = channel.send("amplification", _coins(rng, len(alice) + secret_bits - 1))
    key = _hash(alice, seed)
    return replace(
        outcome,
        secret_bits=secret_bits,
        keys_agree=np.array_equal(key, _hash(bob, seed)),
        attacker_has_key=channel.eve is not None and np.array_equal(key, channel.eve.key()),
    )


def select_subsequence(raw: Bits, wanted: Bits) -> Bits:
    """Marks `len(wanted)` places at which `raw` spells `wanted`, as far as it lasts.

    If it runs short the last places are taken as they are, and error correction mends those bits.
    """
    marks, missing = np.zeros(len(raw), np.uint8), wanted[::-1].tolist()
    for at, bit in enumerate(raw.tolist()):
        if missing and (bit == missing[-1] or len(missing) == len(raw) - at):
            marks[at] = 1
            missing.pop()
    return marks


def _nearby_collision(
    genuine: Bits, wanted: Bits, edits: Sequence[tuple[int, ...]], hash_bits: int
) -> tuple[Bits, int]:
    """`wanted` with the fewest edits that give it the hash of `genuine`, and the trials made."""
    target, packed = toy_hash(_pack(genuine), hash_bits), _pack(wanted)
    choices = chain.from_iterable(combinations(edits, count) for count in range(_MOST_EDITS + 1))
    trials = 0
    for choice in choices:
        trials += 1
        candidate = bytearray(packed)
        for at in chain.from_iterable(choice):
            candidate[at // 8] ^= 0x80 >> at % 8
        if toy_hash(candidate, hash_bits) == target:
            return np.unpackbits(np.frombuffer(candidate, np.uint8), count=len(wanted)), trials
    return wanted, trials


def _hash(bits: Bits, seed: Bits) -> Bits:
    return postproc.toeplitz(bits, seed, len(seed) - len(bits) + 1)


def _pack(bits: Bits) -> bytes:
    return np.packbits(bits).tobytes()


def _coins(rng: np.random.Generator, count: int) -> Bits:
    return rng.integers(2, size=count, dtype=np.uint8)


def _random_photons(rng: np.random.Generator, count: int) -> _Photons:
    return _Photons(_coins(rng, count), _coins(rng, count))
