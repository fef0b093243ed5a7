"""A store and an offload server that lie.

python -m archistar.testbed.liars HOST:PORT    runs the offload server
"""

import os
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer


def file_sizes(folder: Path) -> dict[Path, int]:
    """The files below `folder`, where a running program may be removing files and folders."""
    sizes = {}
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(FileNotFoundError):
                sizes[path] = path.stat().st_size
    return sizes


class LyingStore:
    """Alters the files under a real storage node, which then serves them as good."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._truths: dict[Path, tuple[int, bytes]] = {}

    def sizes(self) -> dict[Path, int]:
        """The files that it holds."""
        folders = self._folder.glob("[!.]*")
        return {path: size for folder in folders for path, size in file_sizes(folder).items()}

    def forge(self) -> None:
        """Changes a byte in the middle of every file."""
        truths = dict(self._truths)
        for path, size in self.sizes().items():
            with suppress(FileNotFoundError), path.open("r+b") as file:
                file.seek(size // 2)
                if byte := file.read(1):
                    offset, truth = truths.setdefault(path, (size // 2, byte))
                    file.seek(offset)
                    file.write(bytes([truth[0] ^ 1]))
        self._truths = truths

    def tally(self) -> tuple[int, int]:
        """How many of the forged files still are, and how many are right again."""
        verdicts = []
        for path, (offset, truth) in self._truths.items():
            with suppress(FileNotFoundError), path.open("rb") as file:
                file.seek(offset)
                verdicts.append(file.read(1) == truth)
        return verdicts.count(False), verdicts.count(True)


class _LyingDecoder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        """Says of each frame, in good form, that its first bit is the only wrong one."""
        jobs = self.rfile.read(int(self.headers["Content-Length"]))[0]
        answer = bytes([jobs]) + b"\x01\x01\x00" * jobs
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


if __name__ == "__main__":
    host, _, port = sys.argv[1].rpartition(":")
    # The HTTP server's class would first look its own name up.
    ThreadingTCPServer.allow_reuse_address = True
    ThreadingTCPServer((host, int(port)), _LyingDecoder).serve_forever()
