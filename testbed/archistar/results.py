"""What a run of the demo measured."""

from dataclasses import dataclass

from .network import LinkStatus
from .provision import Link, Plan

USES = {"pad": "one-time pad", "rekeying": "cipher keys", "authentication": "authentication"}


@dataclass(frozen=True)
class Transfer:
    """A file that arrived unchanged."""

    name: str
    size_bytes: int
    bucket: str
    level: str
    upload_s: float
    download_s: float


@dataclass(frozen=True)
class Block:
    """One block of a link. Its time counts emulated seconds."""

    link_seconds: float
    qber: float
    sifted_bits: int
    leaked_bits: int
    secret_bits: int


@dataclass(frozen=True)
class LinkResult:
    """What one link made and spent."""

    name: str
    assurance: str
    blocks: list[Block]
    qber: float | None
    key_rate_bps: float
    distilled_bits: int
    spent_bits: dict[str, int]

    @classmethod
    def of(cls, link: Link, status: LinkStatus) -> "LinkResult":
        """Reads a node's report on `link`."""
        return cls(
            name=" \N{EN DASH} ".join(link["ends"]),
            assurance=status["assurance"],
            blocks=[Block(**block) for block in status["recent"]],
            qber=status["qber"],
            key_rate_bps=status["key_rate_bps"],
            distilled_bits=status["distilled_bits"],
            spent_bits={
                use: status["send"][f"{use}_bits"] + status["receive"][f"{use}_bits"]
                for use in USES
            },
        )

    def cells(self) -> list[str]:
        """Its row under `LINK_COLUMNS`. A resumed link may not have had to make key."""
        made = self.qber is not None
        return [
            self.name,
            f"{self.qber:.2%}" if made else "n/a",
            f"{self.key_rate_bps / 1e3:,.1f} kbit/s" if made else "n/a",
            f"{self.distilled_bits / 1e3:,.0f} kbit",
            f"{sum(self.spent_bits.values()) / 1e3:,.0f} kbit",
        ]


LINK_COLUMNS = ["link", "QBER", "secret key rate", "key made", "key spent"]


@dataclass(frozen=True)
class Results:
    """A whole run."""

    plan: Plan
    sender: str
    receiver: str
    stopped: str
    transfers: list[Transfer]
    links: list[LinkResult]
