import multiprocessing
import pickle
import re
import subprocess
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import meshlang

UNSORTED = """
machine mesh(4)
input var key: int = pattern("reverse")
output key
print "about to check"
check sorted(key, index: id), "the keys ascend"
"""


def test_the_manual() -> None:
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


def test_the_version_is_that_of_the_command(mesh: str) -> None:
    printed = subprocess.check_output([mesh, "--version"], text=True)
    assert printed.split() == ["mesh", meshlang.__version__] == ["mesh", version("meshlang")]


@pytest.mark.parametrize("program", ["greedy", "list_rank", "bfs", "life"])
def test_the_report_is_that_of_the_command(program: str, mesh_json: Callable[[str], Any]) -> None:
    result = meshlang.run(program, params={"n": np.int32(8)}, seed=3)
    assert result.report == mesh_json(f"run {program} -p n=8 --seed 3")
    assert (result.status, result.steps) == ("ok", result.report["steps"])


def test_parameters_of_every_type() -> None:
    source = """
        param on = false
        param rate = 0.5
        param way in [up, down]
        machine mesh(2)
    """
    params: dict[str, Any] = {"on": np.True_, "rate": 1e-7, "way": "down"}
    given = meshlang.run(source=source, params=params).report["params"]
    assert given == {"on": True, "rate": 1e-7, "way": "down"}


def test_a_file_and_its_imports_are_read_again_when_they_change() -> None:
    Path("mine.mesh").write_text('use "./part"\nmachine mesh(2)\nfigure it = K')
    for value in (1, 2):
        Path("part.mesh").write_text(f"const K = {value}")
        assert meshlang.run("mine.mesh").figures == {"it": value}
    Path("mine.mesh").write_text("machine mesh(2)\nfigure it = 3")
    assert meshlang.run("mine.mesh").figures == {"it": 3}
    Path("mine.mesh").unlink()
    with pytest.raises(meshlang.Refused, match="there is no file"):
        meshlang.run("mine.mesh")


def test_a_path_is_never_a_bundled_program() -> None:
    Path("greedy.mesh").write_text("machine mesh(3)")
    assert meshlang.run(Path("./greedy")).report["processors"] == 3


def test_one_run_leaves_nothing_to_the_next() -> None:
    for keys in ([3, 1, 2], [9, 8, 7], [5, 4], [3, 1, 2]):
        assert list(meshlang.run("odd_even", inputs={"key": keys}).outputs["key"]) == sorted(keys)
        assert meshlang.run("odd_even").steps == 16
        assert meshlang.run("odd_even", params={"n": 6}).steps == 6


def test_a_refusal_has_the_whole_message() -> None:
    with pytest.raises(meshlang.Refused) as refused:
        meshlang.run(meshlang.Source("machine mesh(2)\nvar x = idd", "typo"))
    assert all(part in str(refused.value) for part in ("typo.mesh:2", "var x = idd", "help:"))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, TypeError, "either"),
        ({"program": "greedy", "source": "x"}, TypeError, "either"),
        ({"program": UNSORTED}, TypeError, "source="),
        ({"program": "gredy"}, meshlang.Refused, "did you mean `greedy`"),
        ({"program": "std/line"}, meshlang.Refused, "nothing to run"),
        ({"program": "greedy", "params": {"m": 2}}, meshlang.Refused, "`m`"),
        ({"program": "greedy", "threads": 0}, meshlang.Refused, "threads="),
        ({"program": "greedy", "threads": -1}, meshlang.Refused, "threads=-1 is too small"),
        ({"program": "greedy", "seed": 2**64}, meshlang.Refused, "seed=.* is too large"),
        ({"program": "greedy", "max_steps": 1e6}, TypeError, "max_steps= must be one int"),
        ({"program": "odd_even", "inputs": np.arange(4)}, TypeError, "inputs= must be a dict"),
        ({"program": "greedy", "max_steps": 2}, meshlang.Failed, "2 steps"),
    ],
)
def test_mistakes(arguments: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        meshlang.run(**arguments)


def test_a_failed_run_comes_with_its_exception(capsys: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(meshlang.Failed, match="the keys ascend") as failed:
        meshlang.run(source=UNSORTED)
    assert capsys.readouterr().out == "about to check\n"
    for result in (failed.value.result, meshlang.run(source=UNSORTED, check=False)):
        assert result and result.status == "failed"
        assert list(result.outputs["key"]) == [3, 2, 1, 0]
    assert pickle.loads(pickle.dumps(failed.value)).result.status == "failed"


def test_stepping_reads_queues_records_arrays_and_memories() -> None:
    run = meshlang.start("greedy", params={"n": 2}, pattern="reverse")
    assert list(run.state("q")["dest"]) == [3, 2, 1, 0]
    checkpoint = run.copy()
    assert not run.step()
    assert list(run.state("q")["dest"]) == list(run.output("q")["dest"]) == [2, 3, 0, 1]
    assert run.step(10)
    assert (run.steps, run.status, checkpoint.steps, checkpoint.status) == (2, "ok", 0, "paused")
    assert checkpoint.finish().report == run.report

    run = meshlang.start(
        source="""
        machine pram(2)
        record Pair { a: int, b: float }
        var pair = Pair(id, 0.5)
        var row = [id, 7, 8]
        shared cell[3]: int
        step { cell[id] = id + 1 }
        step { }
        """
    )
    run.step()
    assert {name: list(it) for name, it in run.state("pair").items()} == {
        "a": [0, 1],
        "b": [0.5, 0.5],
    }
    assert run.state("row").tolist() == [[0, 7, 8], [1, 7, 8]]
    assert list(run.state("cell")) == [1, 2, 0]
    with pytest.raises(meshlang.Refused, match="`row`"):
        run.state("rows")


def test_pictures() -> None:
    result = meshlang.run("greedy", params={"n": 4})
    result.view("run.svg", steps=[0, "last"], colour="queue")
    assert "<svg" in Path("run.svg").read_text()
    with pytest.raises(meshlang.Refused, match="no step 99"):
        result.view("run.svg", steps=99)
    assert "<svg" in Path("run.svg").read_text()


def test_bundled_programs_can_be_listed_and_copied() -> None:
    assert "route/greedy" in [program["name"] for program in meshlang.programs()]
    assert meshlang.run(source=meshlang.source("greedy")).steps == meshlang.run("greedy").steps


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_runs_too_and_sends_its_result_back() -> None:
    here = meshlang.run("greedy")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        there = pool.apply_async(meshlang.run, ["greedy"]).get(timeout=60)
    assert there.report == here.report
    assert np.array_equal(there.outputs["q"]["id"], here.outputs["q"]["id"])
