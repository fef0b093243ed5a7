"""`archistar radio blocks`, and the command that feeds the time-tag source block."""

import argparse
import math
import signal
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .. import emulator, postproc
from ..errors import ArchistarError
from ..radio._flowgraph import FLOWGRAPH
from . import Commands

_TAG_RECORD = np.dtype([("time_ps", "<i8"), ("channel", "u1")])


def register(verbs: Commands) -> None:
    """Adds the commands below `radio`."""
    blocks = verbs.add_parser("blocks", help="print the folder of the time-tag source block")
    blocks.set_defaults(run=lambda _: print(FLOWGRAPH.with_name("blocks")))

    # Internal, and so not listed: it streams time tags to that block, as packed i64 and u8.
    tags = verbs.add_parser("tags")
    tags.add_argument("recording", nargs="?", type=Path, help="without it, an emulated link")
    tags.add_argument("--format", help="of the recording")
    tags.add_argument("--end", choices=("alice", "bob"), default="bob")
    tags.add_argument("--preset", choices=emulator.PRESETS, default="metro")
    tags.add_argument("--seconds", type=float, default=math.inf)
    tags.add_argument("--seed", type=int)
    tags.set_defaults(run=_tags)


def _tags(arguments: argparse.Namespace) -> None:
    if sys.stdout.isatty():
        raise ArchistarError("the tags are binary; send them to a pipe or a file")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    chunks: Iterable[tuple[NDArray[np.int64], NDArray[np.uint8]]]
    if arguments.recording:
        chunks = postproc.Recording(arguments.recording, arguments.format)
    else:
        optics = emulator.Optics.from_table({"preset": arguments.preset})
        stretches = emulator.Emulator(optics, arguments.seed).stream(arguments.seconds)
        chunks = (bob if arguments.end == "bob" else alice for alice, bob in stretches)
    for times_ps, channels in chunks:
        records = np.empty(len(times_ps), _TAG_RECORD)
        records["time_ps"], records["channel"] = times_ps, channels
        sys.stdout.buffer.write(records.tobytes())
