"""Runs the soak."""

import argparse
import json
import logging
import shutil
import sys
import time
from pathlib import Path
from random import Random

from . import ending, report
from .custody import Audits, Renewals
from .faults import Faults
from .gauges import Gauges
from .judge import Judge
from .keys import Keys
from .objects import Images, Records
from .oracle import Oracle
from .rest import Rest
from .rig import HOSPITALS, Rig
from .workers import Worker


def soak(rig, seconds, seed, out):
    """Returns what was wrong. A broken promise raises `Violation` at once."""
    oracle, gauges, rest = Oracle(), Gauges(rig), Rest(rig)
    load = [
        Worker(name, client, Random(f"{seed} order {name}"))
        for name, client in _clients(rig, oracle, seed)
    ]
    workers = [*load, Worker("gauges", gauges, Random(seed))]

    def raise_errors():
        for worker in workers:
            if worker.error:
                raise worker.error

    def sleep(span_s):
        until_s = time.monotonic() + span_s
        rig.wait(lambda: raise_errors() or time.monotonic() > until_s, "a pause")

    faults, start_s = Faults(rig, Random(f"{seed} faults"), sleep), time.monotonic()
    logging.info("soaking for %d s with the seed %d, from %.3f", seconds, seed, start_s)
    for worker in workers:
        worker.start()
    try:
        faults.inflict_until(start_s + seconds)
    finally:
        for worker in workers:
            worker.stopping.set()
    for worker in workers:
        worker.join()
    raise_errors()

    series = sorted(gauges.series.items())
    (out / "samples.json").write_text(json.dumps(series))
    judge = Judge(start_s, seconds)
    levels = [judge.level(*gauge, values) for gauge, values in series]
    report.show([one for worker in load for one in worker.outcomes], faults.done, levels)
    problems = list(judge.problems(load, faults, levels))
    for problem in problems:
        logging.error(problem)
    logging.info("waiting for the garbage to be collected")
    count = ending.check(rig, oracle, rest)
    logging.info("all %d objects were read, audited and recovered", count)
    return problems


def _clients(rig, oracle, seed):
    yield "audits", Audits(rig, Random(f"{seed} audits"))
    yield "renewals", Renewals(rig, Random(f"{seed} renewals"))
    seen_keys = {}
    for hospital, other in zip(HOSPITALS, reversed(HOSPITALS), strict=True):
        yield f"{hospital} keys", Keys(rig, HOSPITALS[hospital], HOSPITALS[other], seen_keys)
        for kind in (Records, Images):
            name = f"{hospital} {kind.BUCKET}"
            yield name, kind(rig, hospital, oracle, Random(f"{seed} {name}"))


def _start_log(path):
    screen = logging.StreamHandler()
    screen.setLevel(logging.INFO)
    handlers = [screen, logging.FileHandler(path)]
    logging.basicConfig(level=logging.DEBUG, format="%(asctime)s %(message)s", handlers=handlers)
    for library in ("boto3", "botocore", "urllib3"):
        logging.getLogger(library).setLevel(logging.WARNING)


def main():
    parser = argparse.ArgumentParser("python -m soak")
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--seed", type=int, required=True, help="of the load and the faults")
    parser.add_argument("--out", type=Path, required=True, help="a new folder for the logs")
    arguments = parser.parse_args()
    out = arguments.out
    out.mkdir(parents=True)
    _start_log(out / "soak.log")
    with Rig(out) as rig:
        has_passed = False
        try:
            rig.launch()
            rig.await_health()
            has_passed = not soak(rig, 60 * arguments.minutes, arguments.seed, out)
        finally:
            if not has_passed:
                rig.processes.stop_all()
                shutil.move(rig.bundles, out)
    logging.info("passed" if has_passed else f"failed; {out} has the logs and the sites")
    sys.exit(not has_passed)


if __name__ == "__main__":
    main()
