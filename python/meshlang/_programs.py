"""Finding a program, and setting it up for a run."""

import functools
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, SupportsFloat, TypeAlias

from meshlang import _native
from meshlang._arguments import by_name, spell, whole


@dataclass(frozen=True)
class Source:
    """A program that is in no file. Reports, errors and tables call it `name`."""

    text: str = field(repr=False)
    name: str = "source"


Program: TypeAlias = str | os.PathLike[str] | Source
Param: TypeAlias = SupportsFloat | str
Params: TypeAlias = Mapping[str, Param]
Inputs: TypeAlias = Mapping[str, object]
# A path, or the parts of a file.
Input: TypeAlias = str | list[bytes | memoryview]


def programs() -> list[dict[str, Any]]:
    """The bundled programs and their parameters, as `mesh list --json` gives them."""
    entries: list[dict[str, Any]] = json.loads(_native.bundled())
    return entries


def source(program: str | os.PathLike[str]) -> str:
    """The text of a bundled program or a file, to start a variant from."""
    return load(os.fspath(program)).text()


def prepare(
    program: Program | None,
    source: str | None,
    params: Params | None,
    inputs: Inputs | None = None,
    pattern: str | None = None,
    seed: int = 0,
    max_steps: int | None = None,
) -> _native.Program:
    if source is not None and program is None:
        program = Source(source)
    elif source is not None or program is None:
        raise TypeError("give either a program's name or path, or its text as source=")
    spelt = [(name, spell(value)) for name, value in by_name("params", params)]
    seed, max_steps = whole("seed", seed), whole("max_steps", max_steps)
    return load(identify(program)).given(spelt, encode(inputs), pattern, seed, max_steps)


def identify(program: Program) -> str | Source:
    if isinstance(program, Source):
        return program
    if isinstance(program, str) and "\n" in program:
        raise TypeError("this looks like a program's text: give it as source=, or as a Source")
    name = os.fspath(program)
    # A Path has dropped the `./` that tells a file from the bundled program of its name.
    is_bare = not isinstance(program, str) and os.path.basename(name) == name
    return os.path.join(os.curdir, name) if is_bare and not name.endswith(".mesh") else name


def load(program: str | Source) -> _native.Program:
    """Parsing and compiling take longer than a small run, so recent programs are kept."""
    if not _load(program).is_current():
        _load.cache_clear()
    return _load(program)


@functools.lru_cache(maxsize=32)
def _load(program: str | Source) -> _native.Program:
    if isinstance(program, Source):
        return _native.Program.from_text(program.name, program.text)
    return _native.Program.load(program)


def encode(inputs: Inputs | None) -> list[tuple[str, Input]]:
    if not (given := by_name("inputs", inputs)):
        return []
    # NumPy is slow to import, and the `mesh` command has no use for it.
    from meshlang._arrays import as_file

    return [(name, as_file(name, value)) for name, value in given]
