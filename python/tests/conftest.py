import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mesh() -> str:
    """The command that the wheel installed."""
    return str(Path(sys.executable).with_name("mesh"))


@pytest.fixture
def mesh_json(mesh: str) -> Callable[[str], Any]:
    def printed(arguments: str) -> Any:
        ended = subprocess.run([mesh, *arguments.split(), "--json"], capture_output=True)
        answer = json.loads(ended.stdout)
        return {key: answer[key] for key in answer if key != "seconds"}

    return printed
