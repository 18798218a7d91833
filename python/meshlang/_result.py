"""What a run gives, and how a notebook shows it."""

import html
import json
import os
from collections.abc import Hashable, Iterable
from typing import Any

from meshlang import _native
from meshlang._arguments import listed
from meshlang._errors import Refused
from meshlang._watch import Watch

# To show the player, the run is done again and recorded, which is slower than the run itself.
MOST_WORK_SHOWN = 1 << 22
PLAYER = (
    '<iframe title="The run, step by step" sandbox="allow-scripts allow-downloads" '
    'style="width: 100%; height: 640px; border: 0" srcdoc="{}"></iframe>'
)


class Figures:
    """The most used parts of a `report`."""

    @property
    def report(self) -> dict[str, Any]:
        """All that `mesh run --json` prints, but for `seconds`."""
        raise NotImplementedError

    @property
    def status(self) -> str:
        return str(self.report["status"])

    @property
    def steps(self) -> int:
        return int(self.report["steps"])

    @property
    def hops(self) -> int:
        return int(self.report["hops"])

    @property
    def max_queue(self) -> int:
        return int(self.report["max_queue"])

    @property
    def figures(self) -> dict[str, Any]:
        """The program's own figures."""
        return dict(self.report["figures"])


class Result(Figures):
    """A run that has ended."""

    outputs: dict[str, Any]
    """Each is an array, or a dict of arrays if it has several fields."""
    vertices: list[Hashable]
    """What the input graph calls each processor, unless that is always its `id`."""

    def __init__(
        self,
        summary: "_native.Summary",
        program: _native.Program,
        vertices: list[Hashable],
        outputs: dict[str, Any],
    ) -> None:
        self.outputs = outputs
        self.vertices = vertices
        self._report: dict[str, Any] = json.loads(summary["report"])
        self._text = summary["text"] + "".join(f"\nnote: {note}" for note in summary["notes"])
        self._program: _native.Program | None = program

    @property
    def report(self) -> dict[str, Any]:
        return self._report

    def view(
        self,
        path: str | os.PathLike[str],
        *,
        steps: int | str | Iterable[int | str] = (),
        colour: str | Iterable[str] = (),
    ) -> None:
        """Draws the run as `mesh view` does, in a .html, .svg, .png, .pdf, .gif or .tex file."""
        if self._program is None:
            raise Refused("a result that was pickled or copied cannot be drawn: run it again")
        with Watch(None, None) as watch:
            self._program.draw(watch, os.fspath(path), listed(steps), listed(colour))

    def __repr__(self) -> str:
        return self._text.rstrip()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_program": None}

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>{self._player()}"

    def _player(self) -> str:
        if self._program is None:
            return ""
        if self.report["processors"] * max(self.steps, 1) > MOST_WORK_SHOWN:
            return "<p>To watch a run this large, save it with <code>.view('run.html')</code>.</p>"
        try:
            with Watch(None, None) as watch:
                return PLAYER.format(html.escape(self._program.page(watch).decode()))
        except Refused as error:
            return f"<pre>{html.escape(str(error))}</pre>"
