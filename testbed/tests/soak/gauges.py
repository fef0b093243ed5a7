"""Samples what each process and folder takes up."""

import time
from collections import Counter, defaultdict
from contextlib import suppress
from typing import ClassVar

import psutil

from archistar.testbed.liars import file_sizes

from .rig import HOSPITALS


class Gauges:
    PERIOD_S = 5
    MIX: ClassVar = {"sample": 1}

    def __init__(self, rig):
        self.series = defaultdict(list)
        """The times and values of each measure and subject."""
        self._rig = rig

    def sample(self):
        now_s = time.monotonic()
        for gauge, value in [*self.processes(), *self._folders()]:
            self.series[gauge].append((now_s, value))

    def processes(self):
        for name in self._rig.names:
            with suppress(KeyError, psutil.NoSuchProcess):  # It has been killed.
                process = psutil.Process(self._rig.processes.pid(name))
                memory = process.memory_info()
                # Without the program's own pages: the kernel drops some, which would hide a leak.
                yield ("memory", name), memory.rss - memory.shared
                yield ("descriptors", name), process.num_fds()
                yield ("threads", name), process.num_threads()

    def _folders(self):
        rig = self._rig
        for store in rig.stores:
            sizes = _sizes(rig.shares(store))
            yield ("shares", store), sum(sizes)
            yield ("files", store), len(sizes)
        for site in rig.sites:
            databases = Counter()
            for path, size in file_sizes(rig.bundles / site / "state").items():
                databases[path.stem] += size  # With its write-ahead log.
            yield ("largest key store", f"{site}.node"), max(databases.values())
        for hospital in HOSPITALS:
            yield ("gateway state", hospital), sum(_sizes(rig.bundles / hospital / "gateway-state"))
        for name in rig.names:
            yield ("log", name), rig.processes.log(name).stat().st_size


def _sizes(folder):
    return file_sizes(folder).values()
