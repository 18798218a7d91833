"""Sweeps, proofs and hunts."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from meshlang import _native
from meshlang._arguments import by_name, listed, whole
from meshlang._programs import Inputs, Param, Params, Program, encode, identify, prepare
from meshlang._watch import Watch

# Without -P, Python would import from the current folder, which may hold anyone's files.
MESH = [sys.executable, "-P", "-m", "meshlang"]


def sweep(
    programs: Program | Iterable[Program],
    *,
    params: Mapping[str, Param | Iterable[Param]] | None = None,
    inputs: Inputs | None = None,
    patterns: str | Iterable[str] = (),
    seeds: int = 1,
    seed: int = 0,
    max_steps: int | None = None,
    output: str | os.PathLike[str] | None = None,
    slurm: bool = False,
    shards: int = 8,
    throttle: int | None = None,
    sbatch: str | Iterable[str] = (),
    threads: int | None = None,
    progress: bool | None = None,
) -> dict[str, list[Any]]:
    """Runs every combination, and gives the columns of `mesh sweep`, for `pandas.DataFrame`."""
    if isinstance(programs, str) or not isinstance(programs, Iterable):
        programs = [programs]
    cluster: _native.Cluster = {
        "mesh": MESH,
        "shards": whole("shards", shards, bits=16),
        "throttle": whole("throttle", throttle, bits=32),
        "threads": whole("threads", threads, bits=16),
        "sbatch": listed(sbatch),
    }
    request: _native.Request = {
        "programs": [identify(program) for program in programs],
        "params": [(name, ",".join(listed(values))) for name, values in by_name("params", params)],
        "patterns": listed(patterns),
        "seed": whole("seed", seed),
        "seeds": whole("seeds", seeds),
        "inputs": encode(inputs),
        "max_steps": whole("max_steps", max_steps),
        "output": None if output is None else os.fspath(output),
        "slurm": cluster if slurm else None,
    }
    with Watch(threads, progress) as watch:
        return dict(json.loads(_native.sweep(watch, request)))


def verify(
    program: Program | None = None,
    *,
    source: str | None = None,
    params: Params | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> dict[str, Any]:
    """Gives what `mesh verify --json` prints. Its `verdict` is `proved` or `refuted`."""
    prepared = prepare(program, source, params)
    with Watch(threads, progress) as watch:
        return dict(json.loads(prepared.verify(watch)))


def hunt(
    program: Program | None = None,
    *,
    source: str | None = None,
    params: Params | None = None,
    inputs: Inputs | None = None,
    pattern: str | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    maximize: str | None = None,
    all: bool = False,
    budget: int | None = None,
    vary: str | None = None,
    among: Literal["permutation", "values", "links", "drawn"] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> dict[str, Any]:
    """Gives what `mesh hunt --json` prints. `among` is its `--class`."""
    prepared = prepare(program, source, params, inputs, pattern, seed, max_steps)
    budget = whole("budget", budget)
    with Watch(threads, progress) as watch:
        return dict(json.loads(prepared.hunt(watch, maximize, all, budget, vary, among)))
