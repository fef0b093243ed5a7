"""The network that is soaked."""

import json
import subprocess
from pathlib import Path

from archistar import programs
from archistar.files import read_toml
from archistar.testbed.networks import Loopback
from archistar.testbed.scenario import Scenario
from archistar.testbed.topology import check

from .oracle import Refused

HOSPITALS = {"hospital-a": "sae-a", "hospital-b": "sae-b"}
# The other processes live through the whole run, so that a leak can show.
KILLED = {
    "gateway": ["hospital-b.gateway"],
    "store": ["dc-2.store", "dc-3.store"],
    "node": ["hospital-b.node", "dc-2.node"],
    "emulator": ["hospital-a+dc-3.emulator"],
}
# So small that garbage is collected, and the log and the cache fill, within minutes.
GATEWAY = {
    "release_after_s": 15,
    "unsafe_collect_after_s": 60,
    "access_log_mib": 1,
    "index_cache_mib": 1,
}
_KEY_BITS = 500_000
_PATIENCE_S = 300


def is_restarted(name):
    return any(name in names for names in KILLED.values())


class Rig(Loopback):
    def __init__(self, out):
        super().__init__(Scenario(read_toml(Path(__file__).with_name("network.toml")), check), out)
        self.emulators = {f"{'+'.join(link['ends'])}.emulator": link for link in self.plan["links"]}
        machines = [*self.sites, *self.servers]
        self.names = [f"{site}.{part}" for site in machines for part in self._parts(site)]
        self.names += self.emulators

    def restart(self, name):
        if name in self.emulators:
            self.start_emulator(self.emulators[name])
        else:
            self.start_site(*name.split("."))

    def shares(self, store):
        return self.bundles / store / "shares"

    def proxy(self, *arguments):
        """The report of an `archistar-proxy` command that has succeeded."""
        command = [programs.find("archistar-proxy"), *arguments, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=_PATIENCE_S)
        if done.returncode != 0:
            raise Refused(f"{command[1:]}: {done.stdout} {done.stderr}")
        return json.loads(done.stdout)

    def custody(self, hospital, *arguments):
        return self.proxy(*arguments, "--config", self.config(hospital, "gateway"))

    def await_health(self):
        """Waits until the network has its whole redundancy again."""

        def is_healed(hospital):
            return not any(self.custody(hospital, "status")["repair_backlog"].values())

        self.wait(lambda: all(map(self.answers, self.sites)), "every program", _PATIENCE_S)
        self.wait_for_key(_KEY_BITS)
        self.wait(lambda: all(map(is_healed, HOSPITALS)), "the stores to be healed", _PATIENCE_S)

    def _configure(self):
        for hospital in HOSPITALS:
            with self._editing(hospital, "gateway") as gateway:
                gateway.update(GATEWAY)
