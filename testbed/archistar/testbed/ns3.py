"""Builds the ns-3 model, `wires.cc`, and talks to it while it runs."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import ArchistarError
from ..files import draft
from ..programs import Processes
from .schema import Shape

PACKAGES = "g++ libns3-dev"
_FLAGS = ["-std=c++20", "-O2", "-Wall", "-Wextra", "-pthread"]
_LIBRARIES = ["-lns3-point-to-point", "-lns3-network", "-lns3-core"]
_PATIENCE_S = 120


def program() -> Path:
    """The model's program. The first call compiles it into the user's cache."""
    source = resources.files(__package__).joinpath("wires.cc").read_text("utf-8")
    advice = f"on Debian: apt-get install {PACKAGES}"
    if not shutil.which("g++"):
        raise ArchistarError(f"the ns-3 model needs a C++ compiler; {advice}")
    # The library's own name has its version, so an upgrade makes a new program.
    library = Path(_compiler("-print-file-name=libns3-core.so").stdout.strip())
    if not library.is_absolute():
        raise ArchistarError(f"ns-3 is not installed; {advice}")
    digest = hashlib.sha256(f"{source}{_FLAGS}{library.resolve()}".encode()).hexdigest()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "archistar"
    path = cache / f"wires-{digest[:16]}"
    if not path.exists():
        with draft(path, 0o755) as file:
            done = _compiler(*_FLAGS, "-x", "c++", "-", "-o", file, *_LIBRARIES, source=source)
            if done.returncode != 0:
                raise ArchistarError(f"cannot compile the ns-3 model:\n{done.stderr}")
    return path


def _compiler(*arguments: str | Path, source: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(["g++", *arguments], input=source, capture_output=True, text=True)


class Wires:
    """The running model. Each wire joins two TUN devices, and carries nothing until shaped."""

    def __init__(
        self,
        processes: Processes,
        wires: Sequence[tuple[BinaryIO, BinaryIO, Path | None]],
        seed: int,
    ) -> None:
        near, far = socket.socketpair()
        with near, far:
            command = [str(program()), str(far.fileno()), str(seed)]
            files = [far.fileno()]
            for one, other, pcap in wires:
                command += [str(one.fileno()), str(other.fileno()), str(pcap or "")]
                files += [one.fileno(), other.fileno()]
            processes.start("ns-3", command, files)
            near.settimeout(_PATIENCE_S)
            self._control = near.makefile("rw", encoding="ascii")
        self._turn = threading.Lock()

    def close(self) -> None:
        """Hangs up, which ends the model."""
        with suppress(OSError):  # It may have gone first.
            self._control.close()

    def shape(self, wire: int, shape: Shape) -> None:
        """Sets a wire's properties, the same in both directions."""
        times_ns = f"{shape.delay_ms * 1e6:.0f} {shape.jitter_ms * 1e6:.0f}"
        losses = f"{shape.loss_percent / 100} {shape.queue_packets}"
        self._ask(f"shape {wire} {shape.rate_mbps * 1e6:.0f} {times_ns} {losses}")

    def counts(self) -> list[dict[str, int]]:
        """What each wire has delivered, lost and dropped."""
        return list(self._ask("count"))

    def lag(self) -> dict[str, float]:
        """How far behind real time it delivered packets, since this was last asked."""
        return dict(self._ask("lag"))

    def _ask(self, line: str) -> Any:
        with self._turn:
            print(line, file=self._control, flush=True)
            if answer := self._control.readline():
                return json.loads(answer)
        raise ConnectionResetError("ns-3 has stopped")
