from typing import Any, Self, TypeAlias, TypedDict, final, type_check_only

from meshlang._errors import Failed
from meshlang._programs import Input, Source
from meshlang._watch import Watch

__all__ = ["Elements", "Program", "Run", "__version__", "bundled", "main", "sweep"]
__version__: str

_Inputs: TypeAlias = list[tuple[str, Input]]

@final
class Elements:
    @property
    def name(self) -> str: ...
    @property
    def are_nodes(self) -> bool: ...
    @property
    def __array_interface__(self) -> dict[str, Any]: ...

@type_check_only
class Summary(TypedDict):
    report: str
    text: str
    printed: str
    notes: list[str]
    outputs: list[tuple[str, list[Elements]]]
    vertices: list[int | str]
    failure: Failed | None

@final
class Program:
    @staticmethod
    def load(program: str) -> Program: ...
    @staticmethod
    def from_text(name: str, text: str) -> Program: ...
    def is_current(self) -> bool: ...
    def text(self) -> str: ...
    def given(
        self,
        params: list[tuple[str, str]],
        inputs: _Inputs,
        pattern: str | None,
        seed: int,
        max_steps: int | None,
    ) -> Self: ...
    def run(self, watch: Watch) -> Summary: ...
    def start(self, watch: Watch) -> Run: ...
    def page(self, watch: Watch) -> bytes: ...
    def draw(self, watch: Watch, path: str, steps: list[str], colours: list[str]) -> None: ...
    def verify(self, watch: Watch) -> str: ...
    def hunt(
        self,
        watch: Watch,
        maximize: str | None,
        all: bool,
        budget: int | None,
        vary: str | None,
        among: str | None,
    ) -> str: ...

@final
class Run:
    def step(self, watch: Watch, steps: int) -> bool: ...
    def finish(self, watch: Watch) -> Summary: ...
    def output(self, watch: Watch, name: str) -> list[Elements]: ...
    def state(self, name: str) -> list[Elements]: ...
    def report(self) -> str: ...
    def text(self) -> str: ...
    def vertices(self) -> list[int | str]: ...
    def copy(self) -> Self: ...

@type_check_only
class Cluster(TypedDict):
    mesh: list[str]
    shards: int
    throttle: int | None
    threads: int | None
    sbatch: list[str]

@type_check_only
class Request(TypedDict):
    programs: list[str | Source]
    params: list[tuple[str, str]]
    patterns: list[str]
    seed: int
    seeds: int
    inputs: _Inputs
    max_steps: int | None
    output: str | None
    slurm: Cluster | None

def sweep(watch: Watch, request: Request) -> str: ...
def bundled() -> str: ...
def main(mesh: list[str], arguments: list[str]) -> int: ...
