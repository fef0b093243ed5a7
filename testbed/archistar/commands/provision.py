"""`archistar provision`."""

import argparse
import json
from pathlib import Path
from typing import Any

from ..files import read_toml
from ..provision import Plan, Site, offload_config, provision
from . import Commands, add_command


def register(commands: Commands) -> None:
    """Adds the command."""
    sub = add_command(
        commands, "provision", "make each site's bundle", "folder of the bundles; keep and reuse it"
    )
    sub.add_argument("topology", type=Path, metavar="TOPOLOGY", help="the topology file")
    sub.add_argument(
        "--replace", action="append", default=[], metavar="SITE", help="fence off a site's old unit"
    )
    sub.add_argument(
        "--reseed",
        action="append",
        default=[],
        nargs=2,
        metavar=("SITE", "PEER"),
        help="give one link a new seed",
    )
    for option, summary in [
        ("--renew", "give a site or an application a new certificate"),
        ("--revoke", "the same, and revoke its old ones"),
    ]:
        sub.add_argument(option, action="append", default=[], metavar="NAME", help=summary)
    sub.add_argument("--randomness", type=Path, metavar="DEVICE", help="hardware source for seeds")
    sub.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    from ..cards import appliance_files, appliances

    settings = arguments.topology.with_name(appliances.FILE_NAME)
    units = appliances.read(settings, arguments.topology) if settings.exists() else {}
    plan = provision(
        arguments.topology,
        arguments.out,
        replace=arguments.replace,
        reseed=arguments.reseed,
        renew=arguments.renew,
        revoke=arguments.revoke,
        randomness=arguments.randomness,
    )
    if units:
        appliance_files.write(arguments.out, units, [*arguments.replace, *arguments.revoke])
    sites = [_summary(site, plan, arguments.out) for site in plan["sites"]]
    topology = read_toml(arguments.topology)
    for site in sites:
        if unit := units.get(site["name"]):
            site["warnings"] += appliances.warnings(site["name"], unit, topology)
    if arguments.json:
        print(json.dumps({"sites": sites, "new_certificates": plan["certified"]}))
        return
    for site in sites:
        print(f"{site['folder']}: {site['role']}, {site['new_seeds']} new seeds")
        if site["console"]:
            print(f"  console: {site['console']} at the site; the login is in gateway.toml")
        for warning in site["warnings"]:
            print(f"  warning: {warning}")
    for server in topology.get("offload", []):
        # One with `tls` is somebody else's, and gets no folder.
        if "tls" not in server:
            print(f"{offload_config(arguments.out, server['name']).parent}: offload service")
    if plan["certified"]:
        print(f"new certificates: {', '.join(plan['certified'])}")


def _summary(site: Site, plan: Plan, out: Path) -> dict[str, Any]:
    """What the administrator needs to know of a site. The rest of the plan is internal."""
    idle = "it has no decoding to offload; name it second in a link's ends"
    return {
        "name": site["name"],
        "role": site["role"],
        "folder": str(out / site["name"]),
        "new_seeds": sum(site["name"] in ends for ends in plan["seeded"]),
        "console": site["console"] and f"http://{site['console']}",
        "warnings": [idle] if site["offloaded_links"] == [] else [],
    }
