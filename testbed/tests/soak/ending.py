"""What must hold once the load and the faults have stopped."""

import logging
import time
from itertools import chain, combinations

from .objects import Images, Records
from .oracle import FRESHNESS_S, Violation
from .rig import GATEWAY, HOSPITALS


def check(rig, oracle, rest):
    """Stops the network. Returns the number of objects that it held."""
    clients = {
        kind: [kind(rig, hospital, oracle, random=None) for hospital in HOSPITALS]
        for kind in (Records, Images)
    }
    for client in clients[Images]:
        client.abort_uploads()
    _await_collection(rig)
    objects = _read_all(clients)
    for client in chain(*clients.values()):
        client.close()
    for hospital in HOSPITALS:
        for command in (["audit"], ["audit", "--scrub"], ["log", "verify"]):
            rig.custody(hospital, *command)
    for site in rig.sites:
        for link in rig.status(site)["links"]:
            if link["alarm"]:
                raise Violation(f"{site}'s link to {link['peer']} is in alarm: {link['alarm']}")
    rest.await_return()
    rig.processes.stop_all()
    for log in map(rig.processes.log, rig.names):
        if "panicked" in log.read_text():
            raise Violation(f"{log} shows a panic")
    for stores in combinations(rig.stores, rig.plan["threshold"]):
        _recover(rig, stores, objects)
    return len(objects)


def _await_collection(rig):
    """Waits until the stores hold just the files that the indexes refer to."""
    patience_s = 5 * GATEWAY["unsafe_collect_after_s"]
    deadline_s = time.monotonic() + patience_s
    while True:
        # An audit holds up the surveys, so this asks rarely.
        time.sleep(FRESHNESS_S + 15)
        rig.processes.check()
        jobs = [job for hospital in HOSPITALS for job in rig.custody(hospital, "status")["jobs"]]
        needed = rig.custody("hospital-a", "audit")["files"]
        # Marks are empty, and an audit does not count them.
        held = [sum(map(bool, store.sizes().values())) for store in rig.stores.values()]
        state = f"the stores hold {held} files and need {needed}; the jobs are {jobs}"
        logging.debug(state)
        if not jobs and set(held) == {needed}:
            return
        if time.monotonic() > deadline_s:
            raise Violation(f"{patience_s} s after the load, {state}")


def _read_all(clients):
    objects = {}
    for kind, (one, other) in clients.items():
        one.list()
        other.list()
        for key in kind.keys():  # noqa: SIM118
            if (data := one.read(key)) != other.read(key):
                raise Violation(f"the gateways disagree on {kind.BUCKET}/{key}")
            if data is not None:
                objects[f"{kind.BUCKET}/{key}"] = data
    return objects


def _recover(rig, stores, objects):
    out = rig.folder / "+".join(stores)
    rig.proxy("recover", *map(rig.shares, stores), "--out", out)
    files = {str(path.relative_to(out)): path.read_bytes() for path in out.glob("*/*/*")}
    wrong = [name for name in files | objects if files.get(name) != objects.get(name)]
    if wrong:
        raise Violation(f"recovery from {stores} differs in {wrong}")
