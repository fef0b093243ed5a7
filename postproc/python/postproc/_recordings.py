"""Time taggers' files."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Clicks, clicks

Format = Literal["csv", "a1", "a1-legacy", "a2", "ptu", "qutag"]


class Recording:
    """A file of time tags. Iterating over it gives `(times, channels)` in chunks.

    CSV and PTU files need no `format`. `channels` lists the tagger's channels for H, V, D and A,
    which come out as 1 to 4; other channels are then left out. Times are in picoseconds, and a
    double click is two events with the same time.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        format: Format | None = None,
        channels: Sequence[int] | None = None,
    ) -> None:
        if channels is not None and (
            len(channels) != 4 or not all(0 <= channel < 2**16 for channel in channels)
        ):
            raise ValueError(f"channels is {channels}; list H, V, D and A, as in [1, 2, 3, 4]")
        if Path(path).is_fifo():
            raise ValueError(f"{path} is a pipe, but a recording is read again; save it to a file")
        self._file = _native.File(Path(path), format, channels)

    def __iter__(self) -> Iterator[Clicks]:
        for times, channels in iter(self._file.open().read, None):
            yield np.frombuffer(times, np.int64).copy(), np.frombuffer(channels, np.uint8).copy()

    def read(self) -> Clicks:
        """All times and all channels."""
        times, channels = zip(clicks([], []), *self, strict=True)
        return np.concatenate(times), np.concatenate(channels)


Source = Recording | str | PathLike[str] | tuple[ArrayLike, ArrayLike]
"""One end's events: a recording, the path of one, or `(times, channels)`."""


def native_source(source: Source) -> _native.File | Clicks:
    match source:
        case Recording():
            return source._file
        case str() | PathLike():
            return Recording(source)._file
        case (times, channels):
            return clicks(times, channels)
    raise TypeError(f"got a {type(source).__name__}; pass a Recording, a path or (times, channels)")
