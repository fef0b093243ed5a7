"""`archistar party`."""

import argparse
import json
import os
import socket
import ssl
from collections.abc import Callable
from pathlib import Path

from ..errors import ArchistarError
from ..files import read_small
from ..mpc._wire import PARTIES, is_loopback
from . import Commands, add_command

_TLS_FILES = {
    "certificate": "this party's certificate, which names its host in --peers",
    "key": "that certificate's key",
    "party_ca": "the authority of the parties' certificates",
    "client_ca": "the authority of the clients' certificates",
}


def register(commands: Commands) -> None:
    """Adds the command."""
    sub = add_command(commands, "party", "run one of three parties that decode on secret shares")
    sub.add_argument("index", type=int, choices=range(PARTIES), help="which of --peers this is")
    sub.add_argument("--operator", required=True, metavar="NAME", help="who runs this party")
    sub.add_argument(
        "--listen", type=_address, required=True, metavar="HOST:PORT", help="for clients"
    )
    sub.add_argument(
        "--peers",
        type=_address,
        nargs=PARTIES,
        required=True,
        metavar="HOST:PORT",
        help="where parties 0, 1 and 2 listen for each other",
    )
    sub.add_argument(
        "--physically-secure",
        action="store_true",
        help="declare that nobody can listen on this party's channels",
    )
    sub.add_argument("--randomness", type=Path, metavar="DEVICE", help="a hardware generator")
    for name, meaning in _TLS_FILES.items():
        sub.add_argument(f"--{name.replace('_', '-')}", type=Path, metavar="PEM", help=meaning)
    sub.set_defaults(run=_run)


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 1 << 16):
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT")
    return host.strip("[]"), int(port)


def _run(arguments: argparse.Namespace) -> None:
    from ..mpc._party import Settings, Tls, serve

    if not arguments.operator.strip():
        raise ArchistarError("--operator must name who runs this party")
    if len(set(arguments.peers)) < PARTIES:
        raise ArchistarError("--peers names an address twice")
    contexts = _contexts(arguments)
    random = _device(arguments.randomness) if arguments.randomness else os.urandom
    settings = Settings(
        arguments.index,
        arguments.operator,
        arguments.peers,
        arguments.physically_secure,
        Tls(*contexts),
        random,
    )
    host, port = arguments.listen
    url = f"{'https' if contexts else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
    ready = json.dumps({"url": url}) if arguments.json else f"party {settings.index} serves {url}"
    with _listen(arguments.listen) as clients, _listen(settings.peers[settings.index]) as peers:
        raise ArchistarError(serve(settings, clients, peers, lambda: print(ready, flush=True)))


def _listen(address: tuple[str, int]) -> socket.socket:
    family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    return socket.create_server(address, family=family)


def _contexts(arguments: argparse.Namespace) -> list[ssl.SSLContext]:
    """For clients, for parties that dial in, and for dialling; none without TLS."""
    files = [getattr(arguments, name) for name in _TLS_FILES]
    hosts = [host for host, _ in (arguments.listen, *arguments.peers)]
    if not any(files) and (arguments.physically_secure or all(map(is_loopback, hosts))):
        return []
    if not all(files):
        raise ArchistarError(
            "shares must not travel in the clear: give all of --certificate, --key, --party-ca "
            "and --client-ca"
        )

    def context(side: ssl._SSLMethod, authority: Path) -> ssl.SSLContext:
        made = ssl.SSLContext(side)
        made.minimum_version, made.verify_mode = ssl.TLSVersion.TLSv1_3, ssl.CERT_REQUIRED
        try:
            # OpenSSL would read them without a bound.
            for path in (arguments.certificate, arguments.key, authority):
                read_small(path)
            made.load_cert_chain(arguments.certificate, arguments.key)
            made.load_verify_locations(authority)
        except OSError as error:
            names = f"{arguments.certificate}, {arguments.key} or {authority}"
            raise ArchistarError(f"cannot load {names}: {error}") from None
        return made

    return [
        context(ssl.PROTOCOL_TLS_SERVER, arguments.client_ca),
        context(ssl.PROTOCOL_TLS_SERVER, arguments.party_ca),
        context(ssl.PROTOCOL_TLS_CLIENT, arguments.party_ca),
    ]


def _device(path: Path) -> Callable[[int], bytes]:
    if path.is_file():
        raise ArchistarError(
            f"{path}: a plain file is no source of randomness, since it gives the same bytes "
            "each time; name a generator's device"
        )
    device = path.open("rb")

    def random(count: int) -> bytes:
        if len(drawn := device.read(count)) < count:
            raise ArchistarError(f"{path} has run out of random bytes")
        return drawn

    if len(set(random(16))) == 1:
        raise ArchistarError(f"{path} gives the same byte over and over; name a working generator")
    return random
