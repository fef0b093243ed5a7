"""`archistar emulate`."""

import argparse
import json
import math
import shlex
from pathlib import Path

from .. import emulator
from ..emulator._recording import write_csv, write_decoy
from ..errors import ArchistarError
from ..nesting import parse_toml
from . import Commands, add_command


def register(commands: Commands) -> None:
    """Adds the command."""
    sub = add_command(
        commands, "emulate", "record an emulated link", "folder for alice.csv and bob.csv"
    )
    sub.add_argument("--seconds", type=float, required=True, help="length of the recording")
    sub.add_argument("--loss-db", type=float, help="of the whole channel, in place of the preset's")
    sub.add_argument("--seed", type=int, help="makes the recording repeatable")
    sub.add_argument("--preset", choices=emulator.PRESETS, default="metro", help="the kind of link")
    sub.add_argument(
        "--protocol",
        choices=("bbm92", "decoy"),
        default="bbm92",
        help="decoy-state BB84 writes pulses.bin in place of alice.csv",
    )
    sub.add_argument(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="changes a setting, as in fibre_km=40, intercepted=0.2 or blinded=true",
    )
    sub.set_defaults(run=_run)


def _setting(text: str) -> tuple[str, object]:
    try:
        (setting,) = parse_toml(text, "--set").items()
    except (ValueError, ArchistarError):
        raise argparse.ArgumentTypeError(
            f"{text!r:.60} is no setting; write one like fibre_km=40, blinded=true or "
            "bob_delays_ps=[0,0,0,0]"
        ) from None
    return setting


def _run(arguments: argparse.Namespace) -> None:
    if not 0 < arguments.seconds < math.inf:
        raise ArchistarError("--seconds must be a positive number")
    if arguments.seed is not None and arguments.seed < 0:
        raise ArchistarError("--seed must not be negative")
    table = {"preset": arguments.preset}
    if arguments.loss_db is not None:
        table |= {"loss_db": arguments.loss_db, "fibre_km": 0, "free_space_km": 0}
    optics = emulator.Optics.from_table(table | dict(arguments.set))

    out: Path = arguments.out
    if arguments.protocol == "decoy":
        pulses = emulator.DecoyEmulator(optics, arguments.seed).stream(arguments.seconds)
        write_decoy(pulses, out)
        alice, options = out / "pulses.bin", _decoy_options(optics)
    else:
        write_csv(emulator.Emulator(optics, arguments.seed).stream(arguments.seconds), out)
        alice, options = out / "alice.csv", []
    files = {"alice": str(alice), "bob": str(out / "bob.csv")}
    distill = ["archistar-qkd", "distill", *files.values(), "--out", str(out), *options]
    if arguments.json:
        print(json.dumps(files | {"distill": distill}))
    else:
        print(*files.values(), f"to make key: {shlex.join(distill)}", sep="\n")


def _decoy_options(optics: emulator.Optics) -> list[str]:
    return [
        f"--decoy={','.join(map(str, optics.mean_photons))}",
        f"--probabilities={','.join(map(str, optics.probabilities))}",
        f"--period-ps={optics.period_ps}",
        f"--first-pulse-ps={emulator.DecoyEmulator.first_pulse_ps}",
    ]
