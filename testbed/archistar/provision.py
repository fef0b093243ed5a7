"""Turns a topology file into a bundle for each site.

The key network's part comes from `archistar-qkd provision`; this adds gateways and stores.
"""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from . import programs, versions
from .files import read_toml, write_toml

_MODES = {"its": "pss", "computational": "css"}
_OPERATOR = "admin"


class Tunnel(TypedDict):
    """The local ports at which a gateway or a storage node reaches one store."""

    store: str
    its: str
    computational: str


class Site(TypedDict):
    """A provisioned site."""

    name: str
    number: int
    role: str
    randomness: object
    admin: str
    s3: str
    console: str | None
    tunnels: list[Tunnel]
    kme: str | None
    applications: list[str]
    offloaded_links: list[str] | None


class Link(TypedDict):
    """A provisioned link."""

    ends: list[str]
    fibre: bool
    tags: list[str]
    emulation: dict[str, object]


class Route(TypedDict):
    """A path that shares or keys may take."""

    cargo: str
    path: list[str]


class Plan(TypedDict):
    """A provisioned network."""

    generation: int
    threshold: int
    buckets: dict[str, str]
    sites: list[Site]
    links: list[Link]
    routes: list[Route]
    seeded: list[list[str]]
    certified: list[str]


class Credential(TypedDict):
    """An S3 user's keys."""

    access_key: str
    secret_key: str


def provision(
    topology: Path,
    out: Path,
    *,
    users: Sequence[str] = ("admin",),
    replace: Sequence[str] = (),
    reseed: Sequence[Sequence[str]] = (),
    renew: Sequence[str] = (),
    revoke: Sequence[str] = (),
    randomness: Path | None = None,
) -> Plan:
    """Writes `out/SITE` for each site. The first of `users` may write every declared bucket."""
    options = [f"--out={out}", *(f"--replace={site}" for site in replace)]
    options += [word for ends in reseed for word in ("--reseed", *ends)]
    options += [f"--renew={name}" for name in renew] + [f"--revoke={name}" for name in revoke]
    options += [f"--randomness={randomness}"] if randomness else []
    arguments = ["provision", "--json", *options, "--", str(topology)]
    kept = _read_secrets(out)
    plan: Plan = json.loads(programs.run("archistar-qkd", *arguments))
    kept.setdefault("namespace_key", secrets.token_hex(32))
    for user in users:
        access_key = f"AK{secrets.token_hex(9).upper()}"
        credential = Credential(access_key=access_key, secret_key=secrets.token_hex(20))
        kept.setdefault("users", {}).setdefault(user, credential)

    gateways, stores = sites_with(plan, "hospital"), sites_with(plan, "data-centre")
    for gateway in gateways:
        passwords = kept.setdefault("consoles", {})
        if gateway["name"] not in passwords or gateway["name"] in replace:
            passwords[gateway["name"]] = secrets.token_hex(12)
        own = kept.setdefault("stores", {}).setdefault(gateway["name"], {})
        for store in stores:
            # A replaced unit may have been stolen, so its logins go with its seeds.
            if store["name"] not in own or gateway["name"] in replace:
                own[store["name"]] = secrets.token_hex(20)
    for store in stores:
        for tunnel in store["tunnels"]:
            pair, logins = _pair(store["name"], tunnel["store"]), kept.setdefault("peers", {})
            if pair not in logins or store["name"] in replace:
                logins[pair] = secrets.token_hex(20)
    _write_config(out / "secrets.toml", kept)

    for gateway in gateways:
        _write_config(out / gateway["name"] / "gateway.toml", _gateway_config(plan, gateway, kept))
    for store in stores:
        _write_config(out / store["name"] / "store.toml", _store_config(plan, store, kept))
    return plan


def sites_with(plan: Plan, role: str) -> list[Site]:
    """The sites that have `role`, in the topology's order."""
    return [site for site in plan["sites"] if site["role"] == role]


def application_folder(out: Path, sae_id: str) -> Path:
    """The folder of an application's `certificate.pem`, `key.pem` and `ca.pem`."""
    return out / "_applications" / sae_id


def offload_config(out: Path, server: str) -> Path:
    """The configuration of an offload service, for `archistar-offload serve --config`."""
    return out / "_offload" / server / "offload.toml"


def credentials(out: Path) -> list[Credential]:
    """The provisioned users' keys."""
    return list(_read_secrets(out)["users"].values())


def console_login(out: Path, hospital: Site) -> dict[str, str]:
    """Where a hospital's console is, and how to log in."""
    password = _read_secrets(out)["consoles"][hospital["name"]]
    return {"url": f"http://{hospital['console']}", "name": _OPERATOR, "password": password}


def _read_secrets(out: Path) -> dict[str, Any]:
    path = out / "secrets.toml"
    kept = read_toml(path) if path.exists() else {}
    versions.check(path, kept.pop("version", 1))
    return kept


def _write_config(path: Path, config: dict[str, Any]) -> None:
    write_toml(path, {"version": versions.CONFIGURATION} | config)


def _store_login(gateway: Site, store: str, kept: dict[str, Any]) -> Credential:
    # The access key travels with every request, so on an its link each letter costs pad.
    secret_key = kept["stores"][gateway["name"]][store]
    return Credential(access_key=f"gw{gateway['number']}", secret_key=secret_key)


def _gateway_config(plan: Plan, gateway: Site, kept: dict[str, Any]) -> dict[str, object]:
    numbers = {site["name"]: site["number"] for site in plan["sites"]}
    sharing = {"k": plan["threshold"], "n": len(gateway["tunnels"])}
    users = [{"name": name, **credential} for name, credential in kept["users"].items()]
    users[0]["rights"] = dict.fromkeys(plan["buckets"], "write")
    return {
        "listen": gateway["s3"],
        "state": "gateway-state",
        "namespace_key": kept["namespace_key"],
        "randomness": gateway["randomness"],
        "default_policy": {"mode": _MODES["computational"], **sharing},
        "buckets": {
            name: {"mode": _MODES[level], **sharing} for name, level in plan["buckets"].items()
        },
        "console": {
            "listen": gateway["console"],
            "node": gateway["admin"],
            "operators": {_OPERATOR: kept["consoles"][gateway["name"]]},
        },
        "users": users,
        "stores": [
            {
                "id": numbers[tunnel["store"]],
                "name": tunnel["store"],
                **_store_login(gateway, tunnel["store"], kept),
                **_endpoints(gateway, tunnel),
            }
            for tunnel in gateway["tunnels"]
        ],
    }


def _store_config(plan: Plan, store: Site, kept: dict[str, Any]) -> dict[str, object]:
    logins = [_store_login(site, store["name"], kept) for site in sites_with(plan, "hospital")]
    gateways = [{**login, "write": [""]} for login in logins]
    numbers = {site["name"]: site["number"] for site in plan["sites"]}
    peers = [
        {
            "id": numbers[tunnel["store"]],
            "access_key": _pair(str(store["number"]), str(numbers[tunnel["store"]])),
            "secret_key": kept["peers"][_pair(store["name"], tunnel["store"])],
            **_endpoints(store, tunnel),
        }
        for tunnel in store["tunnels"]
    ]
    return {
        "listen": store["s3"],
        "dir": "shares",
        "randomness": store["randomness"],
        "gateways": gateways,
        "peers": peers,
    }


def _pair(one: str, other: str) -> str:
    return ".".join(sorted([one, other]))


def _endpoints(site: Site, tunnel: Tunnel) -> dict[str, str]:
    return {
        "computational": f"http://{tunnel['computational']}",
        "its": f"http://{tunnel['its']}",
        "admission": f"http://{site['admin']}/admission/{tunnel['store']}",
    }
