"""One run, to its end or step by step."""

import copy
import json
from collections.abc import Hashable
from typing import Any, Self

from meshlang import _native
from meshlang._arguments import whole
from meshlang._programs import Inputs, Params, Program, prepare
from meshlang._result import Figures, Result
from meshlang._watch import Watch


def run(
    program: Program | None = None,
    *,
    source: str | None = None,
    params: Params | None = None,
    inputs: Inputs | None = None,
    pattern: str | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    check: bool = True,
    threads: int | None = None,
    progress: bool | None = None,
) -> Result:
    """Runs a bundled program, a file or `source`. If it fails and `check` is on, raises Failed."""
    prepared = prepare(program, source, params, inputs, pattern, seed, max_steps)
    with Watch(threads, progress) as watch:
        summary = prepared.run(watch)
    return _result(summary, prepared, inputs, check)


def start(
    program: Program | None = None,
    *,
    source: str | None = None,
    params: Params | None = None,
    inputs: Inputs | None = None,
    pattern: str | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> "Run":
    """As `run`, but it pauses before the first step."""
    prepared = prepare(program, source, params, inputs, pattern, seed, max_steps)
    return Run(prepared, inputs, Watch(threads, progress))


class Run(Figures):
    """A program on its machine, between two steps."""

    vertices: list[Hashable]
    """What the input graph calls each processor, unless that is always its `id`."""

    def __init__(self, program: _native.Program, inputs: Inputs | None, watch: Watch) -> None:
        from meshlang._arrays import vertices_of

        self._program, self._inputs, self._watch = program, inputs, watch
        with watch:
            self._run = program.start(watch)
        self.vertices = vertices_of(self._run.vertices(), inputs)

    def step(self, steps: int = 1) -> bool:
        """Takes up to so many steps, and tells whether the program has ended."""
        with self._watch:
            return self._run.step(self._watch, whole("steps", steps))

    def finish(self, *, check: bool = True) -> Result:
        with self._watch:
            summary = self._run.finish(self._watch)
        return _result(summary, self._program, self._inputs, check)

    def state(self, name: str) -> Any:
        """A variable, queue or memory as it is now: an array, or a dict with one for each field."""
        from meshlang._arrays import arrays_of

        return arrays_of(self._run.state(name), self.vertices)

    def output(self, name: str) -> Any:
        """An output, evaluated on the state as it is now."""
        from meshlang._arrays import arrays_of

        with self._watch:
            return arrays_of(self._run.output(self._watch, name), self.vertices)

    @property
    def report(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self._run.report())
        return report

    def copy(self) -> Self:
        """A checkpoint, which goes on by itself."""
        return copy.copy(self)

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__ | {"_run": self._run.copy()}
        return other

    def __repr__(self) -> str:
        return self._run.text().rstrip()


def _result(
    summary: "_native.Summary", program: _native.Program, inputs: Inputs | None, check: bool
) -> Result:
    from meshlang._arrays import arrays_of, vertices_of

    if summary["printed"]:
        print(summary["printed"], end="")
    vertices = vertices_of(summary["vertices"], inputs)
    outputs = {name: arrays_of(fields, vertices) for name, fields in summary["outputs"]}
    result = Result(summary, program, vertices, outputs)
    if check and (failure := summary["failure"]):
        failure.result = result
        raise failure
    return result
