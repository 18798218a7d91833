"""The progress and the news of long work, on standard error."""

import sys
from typing import Self

from meshlang._arguments import whole


class Watch:
    """The native module calls `show` while it works, and `say` with each note."""

    def __init__(self, threads: int | None, progress: bool | None) -> None:
        self.threads = whole("threads", threads)
        self._progress = progress
        self._width = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()

    def show(self, progress: str) -> None:
        if self._progress is None:
            self._progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        if self._progress:
            self._width = max(self._width, len(progress))
            print(f"\r{progress:{self._width}}", end="", file=sys.stderr, flush=True)

    def say(self, note: str) -> None:
        self._clear()
        print(note, file=sys.stderr)

    def _clear(self) -> None:
        if self._width:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)
            self._width = 0
