"""`archistar radio`."""

import argparse
import json
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields, replace
from pathlib import Path

from .. import mpc, radio
from ..errors import ArchistarError
from ..files import PUBLIC, draft, read_small, write_private
from ..radio._flowgraph import FLOWGRAPH
from ..radio._keys import CAVEAT
from ..radio._link import encrypted_syndrome_balance, maurer_capacity
from . import Commands, add_command, radio_block

_SWEEP_LOSSES_DB = (0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6)


def register(commands: Commands) -> None:
    """Adds the command."""
    summary = "a continuous-variable link in GNU Radio"
    verbs = commands.add_parser("radio", help=summary, description=summary).add_subparsers(
        required=True, metavar="COMMAND"
    )

    run = add_command(verbs, "run", "run the link and distil key", "folder for unproven-key.json")
    _add_link_options(run)
    run.add_argument("--multiparty", action="store_true", help="offload to three local parties")
    run.set_defaults(run=_run)

    sweep = add_command(verbs, "sweep", "plot errors and capacity by loss", "folder for radio.svg")
    _add_link_options(sweep, but="loss_db")
    sweep.set_defaults(run=_sweep)

    radio_block.register(verbs)


def _add_link_options(sub: argparse.ArgumentParser, but: str = "") -> None:
    sub.add_argument("--symbols", type=int, default=200_000, help="how many to send")
    sub.add_argument("--seed", type=int, help="makes the link's bits repeatable")
    sub.add_argument(
        "--flowgraph", type=Path, default=FLOWGRAPH, help="an edited copy of %(default)s"
    )
    for setting in fields(radio.Link):
        if setting.name != but:
            meaning = f"{setting.metadata['help']} (default %(default)g)"
            option = f"--{setting.name.replace('_', '-')}"
            sub.add_argument(option, type=float, default=setting.default, metavar="X", help=meaning)


def _link(arguments: argparse.Namespace) -> radio.Link:
    names = {setting.name for setting in fields(radio.Link)}
    return radio.Link(**{name: getattr(arguments, name) for name in names & vars(arguments).keys()})


def _compiled(path: Path) -> AbstractContextManager[radio.Flowgraph]:
    read_small(path)  # GNU Radio would read it without a bound.
    return radio.compiled(path)


def _figures(link: radio.Link, bits: radio.Bits) -> dict[str, float]:
    errors = bits.bob_error_rate, bits.eve_error_rate
    return {
        "loss_db": link.loss_db,
        "bob_error_rate": bits.bob_error_rate,
        "bob_error_rate_theory": link.bob_error_rate,
        "eve_error_rate": bits.eve_error_rate,
        "eve_error_rate_theory": link.eve_error_rate,
        "maurer_capacity": maurer_capacity(*errors),
        "encrypted_syndrome_balance": encrypted_syndrome_balance(*errors),
    }


def _run(arguments: argparse.Namespace) -> None:
    link = _link(arguments)
    with _compiled(arguments.flowgraph) as flowgraph:
        bits = flowgraph.run(link, arguments.symbols, arguments.seed)
    with mpc.local_parties() if arguments.multiparty else nullcontext() as parties:
        key = radio.distill(bits, link, parties)
    if not key.bob:
        raise ArchistarError(
            f"no key: at error rates of {bits.bob_error_rate:.2%} for Bob and "
            f"{link.eve_error_rate:.2%} for Eve, correction disclosed {key.leaked_bits} bits of "
            f"{arguments.symbols}; lower the loss, or send more symbols"
        )
    # Labelled text, so that nobody takes it for the raw key of `archistar-qkd distill`.
    file = arguments.out / "unproven-key.json"
    labelled = {"caveat": CAVEAT, "alice_hex": key.alice.hex(), "bob_hex": key.bob.hex()}
    write_private(file, json.dumps(labelled, indent=1))
    result = _figures(link, bits) | {
        "symbols": arguments.symbols,
        "leaked_bits": key.leaked_bits,
        "unproven_key_bits": 8 * len(key.bob),
        "file": str(file),
        "caveat": CAVEAT,
    }
    if arguments.json:
        print(json.dumps(result))
    else:
        for name, value in result.items():
            print(f"{name:27}{round(value, 4) if isinstance(value, float) else value}")


def _sweep(arguments: argparse.Namespace) -> None:
    from ..radio._plots import plot

    links = [replace(_link(arguments), loss_db=loss_db) for loss_db in _SWEEP_LOSSES_DB]
    with _compiled(arguments.flowgraph) as flowgraph:
        rows = [_figures(at, flowgraph.run(at, arguments.symbols, arguments.seed)) for at in links]
    measured = {row["loss_db"]: (row["bob_error_rate"], row["eve_error_rate"]) for row in rows}
    picture = arguments.out / "radio.svg"
    with draft(picture, PUBLIC) as file:
        plot(links[0], measured, file)
    if arguments.json:
        print(json.dumps({"points": rows, "plot": str(picture), "caveat": CAVEAT}))
    else:
        print(*rows[0], sep=",")
        for row in rows:
            print(*(f"{value:.4g}" for value in row.values()), sep=",")
