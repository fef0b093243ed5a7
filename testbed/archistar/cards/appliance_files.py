"""Adds to a site's bundle the files that its appliance's network and services read.

They are in those services' own formats, so the unit only puts them in place.
"""

import hashlib
import time
from collections.abc import Collection, Iterator, Mapping
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ..files import editing_toml, write_private
from . import bundle
from .appliances import Appliance

_ON_UNIT = "/data/site/appliance"
_MAIN_PORT, _DETECTOR_PORT = "eth0", "eth1"
_HOST_KEY = "ssh_host_key"

_Config = dict[str, Any]


def write(out: Path, appliances: Mapping[str, Appliance], replaced: Collection[str]) -> None:
    """Completes the freshly provisioned bundles in `out`, and writes `out/known_hosts`."""
    known_hosts = []
    for name, appliance in appliances.items():
        site, folder = out / name, out / name / "appliance"
        node, gateway = _adapt_node(site), _adapt_gateway(site, appliance)
        files = {
            "version": [str(bundle.VERSION)],
            "hostname": [name],
            "issued": [str(int(time.time()))],
            "authorized_keys": appliance.ssh_keys,
            "resolv.conf": [f"nameserver {server}" for server in appliance.dns] or ["# none"],
            "10-main.network": list(_main_port(name, appliance, node)),
            "20-detector.network": list(_detector_port(node)),
            "site.nft": list(_firewall(appliance, node, gateway)),
            "chrony.conf": list(_time_servers(appliance)),
            "time-ca.pem": (appliance.time_ca or "").splitlines(),
            "rsyslog.conf": list(_syslog(appliance)),
            "syslog-ca.pem": (appliance.syslog_ca or "").splitlines(),
            "ipsec": [tunnel["peer"] for tunnel in node.get("ipsec", [])],
            "health": list(_health(node, gateway)),
        }
        for file, lines in files.items():
            if lines:
                write_private(folder / file, "\n".join(lines) + "\n")
            else:
                (folder / file).unlink(missing_ok=True)
        hosts = [name] if appliance.address == "dhcp" else [name, str(appliance.address.ip)]
        known_hosts.append(f"{','.join(hosts)} {_host_key(folder / _HOST_KEY, name in replaced)}\n")
        _list_contents(site)
    write_private(out / "known_hosts", "".join(known_hosts))


def _list_contents(site: Path) -> None:
    """Names the files that the unit insists on. Seeds are not among them: they are deleted."""
    files = [*site.glob("*.toml"), *site.glob("*tls/*"), *site.glob("appliance/*")]
    names = sorted({file.relative_to(site).as_posix() for file in files if file.stat().st_size})
    write_private(site / "appliance/contents", "\n".join(names) + "\n")


def _port(address: str) -> str:
    return address.rpartition(":")[2]


def _adapt_node(site: Path) -> _Config:
    """The firewall, not the listening address, says who may connect: `host` may be a router's."""
    with editing_toml(site / "node.toml") as node:
        node["listen"] = f"[::]:{_port(node['listen'])}"
        node["storage_key"] = "state/storage.key"
        for source in _sources(node, "tags"):
            source["tags"] = f"[::]:{_port(source['tags'])}"
    return node


def _sources(node: _Config, kind: str) -> list[_Config]:
    sources = [link["source"] for link in node.get("link", [])]
    return [source for source in sources if isinstance(source, dict) and kind in source]


def _adapt_gateway(site: Path, appliance: Appliance) -> _Config | None:
    path = site / "gateway.toml"
    if not path.exists():
        return None
    with editing_toml(path) as gateway:
        if appliance.fpga:
            gateway["fpga"] = "uio"
        if appliance.s3_certificate and appliance.s3_key:
            gateway["tls"] = {"certificate": "gateway-tls/chain.pem", "key": "gateway-tls/key.pem"}
            write_private(site / gateway["tls"]["certificate"], appliance.s3_certificate)
            write_private(site / gateway["tls"]["key"], appliance.s3_key)
    return gateway


def _main_port(name: str, appliance: Appliance, node: _Config) -> Iterator[str]:
    # The board has no address of its own. One made from the name passes to a replacement.
    mac = appliance.mac or (b"\x02" + hashlib.sha256(name.encode()).digest()[:5]).hex(":")
    yield from ("[Match]", f"Name={_MAIN_PORT}", "[Link]", f"MACAddress={mac}", "[Network]")
    if appliance.address == "dhcp":
        yield from ("DHCP=ipv4", "[DHCPv4]", "ClientIdentifier=mac", "UseHostname=no")
    else:
        yield from (f"Address={appliance.address}", "IPv6AcceptRA=no")
    if appliance.router:
        yield f"Gateway={appliance.router}"
    # Without its tunnel, a far network's packets must not leave in the clear.
    for tunnel in node.get("ipsec", []):
        for network in tunnel["remote"]:
            yield from ("[Route]", f"Destination={network}", "Type=unreachable")


def _detector_port(node: _Config) -> Iterator[str]:
    # All detector units dial the site's `detector_host`.
    for source in _sources(node, "unit")[:1]:
        address = ip_address(source["unit"].rpartition(":")[0].strip("[]"))
        yield from ("[Match]", f"Name={_DETECTOR_PORT}", "[Network]", "IPv6AcceptRA=no")
        yield f"Address={address}/{24 if address.version == 4 else 64}"


def _family(network: IPv4Network | IPv6Network) -> str:
    return "ip" if network.version == 4 else "ip6"


def _firewall(appliance: Appliance, node: _Config, gateway: _Config | None) -> Iterator[str]:
    main = f'add rule inet appliance input iifname "{_MAIN_PORT}"'
    yield f"{main} tcp dport {_port(node['listen'])} accept"
    services = [config["listen"] for config in (gateway, node.get("key_delivery")) if config]
    tags = [source["tags"] for source in _sources(node, "tags")]
    for networks, addresses in [
        (appliance.administrators, [":22"]),
        (appliance.clients, services),
        (appliance.detectors, tags),
    ]:
        for network in networks:
            for port in map(_port, addresses):
                yield f"{main} {_family(network)} saddr {network} tcp dport {port} accept"
    # A datagram to such a port can destroy the site's keys, so only the private cable may send one.
    private = f'add rule inet appliance input iifname "{_DETECTOR_PORT}"'
    for source in _sources(node, "unit"):
        yield f"{private} meta l4proto {{ tcp, udp }} th dport {_port(source['unit'])} accept"
    if appliance.address == "dhcp":
        yield f"{main} udp sport 67 udp dport 68 accept"

    if node.get("ipsec"):
        yield from (f"{main} udp dport {{ 500, 4500 }} accept", f"{main} meta l4proto esp accept")
    for tunnel in node.get("ipsec", []):
        for near in map(ip_network, tunnel["local"]):
            forward, ip = "add rule inet appliance forward", _family(near)
            for far in filter(lambda far: _family(far) == ip, map(ip_network, tunnel["remote"])):
                yield f"{forward} {ip} saddr {far} {ip} daddr {near} meta ipsec exists accept"
                yield f"{forward} {ip} saddr {near} {ip} daddr {far} rt ipsec exists accept"


def _time_servers(appliance: Appliance) -> Iterator[str]:
    for host, port in appliance.time_servers:
        yield f"server {host} iburst nts ntsport {port or 4460}"
    if appliance.time_ca:
        yield from ("nosystemcert", f"ntstrustedcerts {_ON_UNIT}/time-ca.pem")


def _syslog(appliance: Appliance) -> Iterator[str]:
    if not appliance.syslog:
        return
    host, port = appliance.syslog
    action = {
        "type": "omfwd",
        "target": host,
        "port": port or (6514 if appliance.syslog_ca else 514),
        "protocol": "tcp",
        "template": "RSYSLOG_SyslogProtocol23Format",
        "action.resumeRetryCount": -1,
        "queue.type": "LinkedList",
        "queue.size": 5000,
    }
    if appliance.syslog_ca:
        yield f'global(DefaultNetstreamDriverCAFile="{_ON_UNIT}/syslog-ca.pem")'
        action |= {
            "TCP_Framing": "octet-counted",
            # The GnuTLS driver computes for a long time at each start.
            "StreamDriver": "ossl",
            "StreamDriverMode": 1,
            "StreamDriverAuthMode": "x509/name",
            "StreamDriverPermittedPeers": host,
        }
    yield "action(" + " ".join(f'{key}="{value}"' for key, value in action.items()) + ")"


def _health(node: _Config, gateway: _Config | None) -> Iterator[str]:
    """What must answer before an update is kept."""
    yield f"http://{node['admin']}/healthz"
    if gateway:
        yield f"{'https' if 'tls' in gateway else 'http'}://{gateway['listen']}/_health"
    if "store" in node:
        yield f"http://{node['store']}/_health"


def _host_key(path: Path, is_replaced: bool) -> str:
    """The unit's public SSH key. Made here, it is known before the first connection."""
    if is_replaced or not path.exists():
        private = Ed25519PrivateKey.generate().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
        write_private(path, private.decode())
    public = serialization.load_ssh_private_key(path.read_bytes(), None).public_key()
    return public.public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    ).decode()
