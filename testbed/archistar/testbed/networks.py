"""The demo's launcher, extended by what a scenario needs: on loopback, or across ns-3."""

import os
import shutil
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

from .. import programs
from ..emulator import steer
from ..errors import ArchistarError
from ..files import editing_toml, write_toml
from ..network import Network
from ..provision import Link, offload_config
from . import charon, ns3, topology
from .liars import LyingStore
from .namespaces import Namespace
from .scenario import Scenario, joined
from .schema import Shape

_OFFER = "or add `--network loopback`, which has no delay, loss or IPsec"


class Loopback(Network):
    """A scenario's machines, all on 127.0.0.1. Their state lasts as long as its `with` block."""

    name = "loopback"

    def __init__(self, scenario: Scenario, out: Path) -> None:
        self.scenario, self.folder = scenario, out.resolve() / ".network"
        self.topology = self._place()
        self.servers = {server["name"]: server for server in self.topology.get("offload", [])}
        self.keyless: list[str] = []
        shutil.rmtree(self.folder, ignore_errors=True)  # What a killed run left.
        with ExitStack() as self._held:
            self._held.callback(shutil.rmtree, self.folder, ignore_errors=True)
            write_toml(self.folder / "topology.toml", self.topology)
            super().__init__(self.folder / "topology.toml", self.folder, logs=out / "logs")
            self._configure()
            self._held = self._held.pop_all()
        stores = scenario.subjects["store"]
        self.stores = {name: LyingStore(self.bundles / name / "shares") for name in stores}

    def __exit__(self, *_: object) -> None:
        with self._held:
            super().__exit__()

    def connect(self) -> None:
        """Starts what lies between the machines."""

    def launch(self) -> None:
        """Starts the machines, and waits until each link has made key or the warm-up is over."""
        for server in self.servers:
            self.start_site(server)
        self.wait(lambda: all(map(self.answers, self.servers)), "the offload servers to start")
        self.start()

    def start_emulator(self, link: Link, *options: str) -> None:
        control = f"--control={self._control(joined(link['ends']))}"
        super().start_emulator(link, control, *["--paced"] * self.scenario.file.paced, *options)

    def steer(self, link: str, changes: dict[str, Any]) -> None:
        """Changes a link's photons."""
        steer(self._control(link), changes)

    def lie(self, machine: str) -> None:
        """A store alters every file that it holds; an offload server makes up its answers."""
        if machine in self.stores:
            self.stores[machine].forge()
            return
        self.stop_site(machine, signal.SIGKILL)
        address = self.servers[machine]["url"].removeprefix("http://")
        with self.at(machine):
            command = [sys.executable, "-P", "-m", f"{__package__}.liars", address]
            self.processes.start(f"{machine}.offload", command)

    def answers(self, site: str) -> bool:
        if site not in self.servers:
            return super().answers(site)
        url = urlsplit(self.servers[site]["url"])
        with self.at(site), socket.create_connection((url.hostname, url.port or 0)):
            return True

    def _place(self) -> topology.Topology:
        return topology.on_loopback(self.scenario)

    def _configure(self) -> None:
        for site in self.scenario.file.site:
            if site.read_only:
                with self._editing(site.name, "gateway") as gateway:
                    gateway["users"][0]["rights"] |= dict.fromkeys(site.read_only, "read")

    def _editing(self, site: str, part: str) -> AbstractContextManager[dict[str, Any]]:
        return editing_toml(self.config(site, part))

    def _warm_up(self, key_bits: int, on_progress: Callable[[float], None]) -> None:
        deadline = time.monotonic() + self.scenario.file.warm_up_s

        def is_warm() -> bool:
            self.keyless = list(self._without_key())
            return not self.keyless or time.monotonic() > deadline

        self.wait(is_warm, "the nodes to start", self.scenario.file.warm_up_s + 60)

    def _without_key(self) -> Iterator[str]:
        for link in self.plan["links"]:
            ends = [self.link_status(*ends) for ends in (link["ends"], link["ends"][::-1])]
            if not all(end["up"] and (end["blocks"] or not link["fibre"]) for end in ends):
                yield f"the link {joined(link['ends'])}"

    def _control(self, link: str) -> Path:
        return self.folder / f"{link}.json"

    def _command(self, site: str, part: str) -> list[str | Path]:
        if part == "offload":
            config = offload_config(self.bundles, site)
            return [programs.find("archistar-offload"), "serve", "--config", config]
        return super()._command(site, part)

    def _parts(self, site: str) -> list[str]:
        return ["offload"] if site in self.servers else super()._parts(site)


class Emulated(Loopback):
    """Each machine is a network namespace, and the only way between two leads through ns-3.

    The emulators live in one more, the bench, which has a private cable to each site.
    """

    name = "ns-3"

    def __init__(self, scenario: Scenario, out: Path, pcap: bool) -> None:
        self._pcaps = out.resolve() / "pcap" if pcap else None
        self.shapes, self._cut = dict(scenario.wires), set[str]()
        super().__init__(scenario, out)

    @staticmethod
    def prepare(scenario: Scenario) -> None:
        """Fails, with the way out, unless this machine can run the scenario."""
        if os.geteuid() != 0:
            raise ArchistarError(f"ns-3 needs root, for network namespaces. Use sudo, {_OFFER}")
        if not shutil.which("ip"):
            raise ArchistarError(f"the ip command is missing. Install iproute2, {_OFFER}")
        if scenario.file.ipsec and not charon.CHARON.exists():
            raise ArchistarError(f"IPsec needs strongSwan. Install {charon.PACKAGES}, {_OFFER}")
        try:
            with closing(Namespace()) as namespace:
                namespace.add_tun("trial").close()
        except OSError as error:
            reason = f"cannot make a network namespace with a TUN device: {error}"
            raise ArchistarError(f"{reason}. Give a container --privileged, {_OFFER}") from None
        ns3.program()

    def at(self, site: str) -> AbstractContextManager[None]:
        return self._namespaces[site].entered()

    def start_emulator(self, link: Link, *options: str) -> None:
        with self._bench.entered():
            super().start_emulator(link, *options)

    def connect(self) -> None:
        pcaps = self._pcaps
        wires = [(*ends, pcaps and pcaps / f"{name}.pcap") for name, ends in self._tuns.items()]
        if pcaps:
            pcaps.mkdir(exist_ok=True)
        model = ns3.Wires(self.processes, wires, self.scenario.file.seed)
        self.wires = self._held.enter_context(closing(model))
        for wire in self.shapes:
            self.shape(wire, Shape())

    def shape(self, wire: str, changes: Shape) -> None:
        """Changes some of a wire's properties."""
        shape = self.shapes[wire] = self.shapes[wire].changed(changes)
        shape = shape.changed(Shape(loss_percent=100)) if wire in self._cut else shape
        self.wires.shape([*self.shapes].index(wire), shape)

    def cut(self, link: str, is_cut: bool) -> None:
        """Cuts or mends a link's cable."""
        self._cut = self._cut | {link} if is_cut else self._cut - {link}
        self.shape(link, Shape())
        self.steer(link, {"cut": is_cut})

    def tunnel_status(self, site: str, peer: str) -> dict[str, Any]:
        """What a site's node reports of one IPsec tunnel."""
        tunnels: list[dict[str, Any]] = self.status(site)["ipsec"]
        return next(tunnel for tunnel in tunnels if tunnel["peer"] == peer)

    def _place(self) -> topology.Topology:
        return topology.on_wires(self.scenario)

    def _configure(self) -> None:
        super()._configure()
        machines = [*self.sites, *self.servers]
        self.hosts = {name: topology.host(number) for number, name in enumerate(machines)}
        self._bench = self._held.enter_context(closing(Namespace()))
        self._namespaces = {
            name: self._held.enter_context(closing(Namespace())) for name in machines
        }
        for number, site in enumerate(self.sites):
            self._bench.add_cable(f"site{number}", self._namespaces[site], "inside")
            _bring_up(self._bench, f"site{number}", f"{topology.inside(number, 2)}/24")
            _bring_up(self._namespaces[site], "inside", f"{topology.inside(number)}/24")
        self._lay_wires()
        self._route_tunnels()

    def _lay_wires(self) -> None:
        self._tuns: dict[str, tuple[BinaryIO, BinaryIO]] = {}
        self._devices: dict[str, dict[str, str]] = {name: {} for name in self.hosts}
        for number, wire in enumerate(self.shapes):
            one, other = wire.split("+")
            device = f"wire{number}"
            self._tuns[wire] = self._plug(one, device, other), self._plug(other, device, one)

    def _plug(self, machine: str, device: str, peer: str) -> BinaryIO:
        namespace = self._namespaces[machine]
        tun = self._held.enter_context(namespace.add_tun(device))
        # The queue that counts is ns-3's. This one only rides out a busy processor.
        namespace.ip(f"link set {device} txqueuelen 10000")
        _bring_up(namespace, device, f"{self.hosts[machine]} peer {self.hosts[peer]}")
        self._devices[machine][peer] = device
        return tun

    def _route_tunnels(self) -> None:
        """Gives each IPsec tunnel a way, and sends the bulk shares of its ends through it."""
        # A socket's path must be short, and the folder's may be long.
        folder = os.open(self.folder, os.O_DIRECTORY)
        self._held.callback(os.close, folder)
        self._sockets = Path(f"/proc/{os.getpid()}/fd/{folder}")
        for tunnel in self.scenario.file.ipsec:
            path = self._shortest_path(*tunnel.ends)
            for machine in path[1:-1]:
                self._namespaces[machine].forward()
            for way in path, path[::-1]:
                for here, there in pairwise(way[:-1]):
                    route = f"{self.hosts[way[-1]]} dev {self._devices[here][there]}"
                    self._namespaces[here].ip(f"route replace {route}")
                self._attach_tunnel(way[0], way[-1])

    def _attach_tunnel(self, site: str, peer: str) -> None:
        with self._editing(site, "node") as node:
            for tunnel in node["ipsec"]:
                tunnel["settings"]["vici"] = str(self._sockets / f"{site}.vici")
        if (self.sites[site]["role"], self.sites[peer]["role"]) != ("hospital", "data-centre"):
            return
        port = self.sites[peer]["s3"].rpartition(":")[2]
        address = self.sites[peer]["s3"] = f"{topology.inside([*self.sites].index(peer))}:{port}"
        with self._editing(peer, "store") as store, self._editing(peer, "node") as node:
            store["listen"] = node["store"] = address
        with self._editing(site, "gateway") as gateway:
            entry = next(entry for entry in gateway["stores"] if entry["name"] == peer)
            entry["computational"] = f"http://{address}"

    def _shortest_path(self, start: str, end: str) -> list[str]:
        paths = {start: [start]}
        for here in (queue := [start]):
            for there in self._devices[here]:
                if there not in paths and there in self.sites:
                    paths[there] = [*paths[here], there]
                    queue.append(there)
        return paths[end]

    def _without_key(self) -> Iterator[str]:
        yield from super()._without_key()
        for tunnel in self.scenario.file.ipsec:
            ends = [self.tunnel_status(*ends) for ends in (tunnel.ends, tunnel.ends[::-1])]
            if not all(end["rotations"] for end in ends):
                yield f"the tunnel {joined(tunnel.ends)}"

    def _command(self, site: str, part: str) -> list[str | Path]:
        if part == "charon":
            return charon.command(self._sockets / f"{site}.vici")
        return super()._command(site, part)

    def _parts(self, site: str) -> list[str]:
        has_tunnel = any(site in tunnel.ends for tunnel in self.scenario.file.ipsec)
        return ["charon"] * has_tunnel + super()._parts(site)


def _bring_up(namespace: Namespace, device: str, address: str) -> None:
    namespace.ip(f"address add {address} dev {device}", f"link set {device} up")
