import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import meshlang

HALF_A_SORT = """
machine mesh(4)
input var key: int = pattern("random")
output key
exchange(key, link: if id % 2 == 0 { next } else { prev }, low: id % 2 == 0)
check sorted(key, index: id), "the keys ascend"
"""


def test_a_sweep_is_that_of_the_command(mesh: str) -> None:
    Path("mine.mesh").write_text('use "route/greedy"\nfigure half = steps / 2.0')
    table = meshlang.sweep(
        ["greedy", Path("mine.mesh")], params={"n": np.array([2, 4])}, seeds=2, output="here.csv"
    )
    command = [mesh, "sweep", "greedy", "mine.mesh", "-pn=2,4", "--seeds=2"]
    assert Path("here.csv").read_bytes() == subprocess.check_output(command)
    frame, stored = pd.DataFrame(table), pd.read_csv("here.csv")
    assert list(frame.columns) == list(stored.columns)
    for column in ("program", "n", "seed", "steps", "half"):
        pd.testing.assert_series_equal(frame[column], stored[column])


def test_a_sweep_resumes_and_tells_of_failures(capsys: pytest.CaptureFixture[str]) -> None:
    meshlang.sweep("greedy", params={"n": 2}, patterns="bitrev", output="runs.csv")
    table = meshlang.sweep("greedy", params={"n": "2..=3"}, patterns="bitrev", output="runs.csv")
    assert (table["status"], table["steps"][1]) == (["ok", "failed"], None)
    assert capsys.readouterr().err.startswith("resuming: 1 of 2 runs done\n1 of 2 runs failed")


def test_a_sweep_of_text_and_arrays() -> None:
    programs: list[Any] = ["odd_even", meshlang.Source(HALF_A_SORT, "half")]
    tables = [
        meshlang.sweep(programs, inputs={"key": keys}, output="runs.csv")
        for keys in ([2, 1, 4, 3], [4, 3, 2, 1])
    ]
    assert tables[0]["program"] == ["odd_even", "half"]
    assert [table["status"] for table in tables] == [["ok", "ok"], ["ok", "failed"]]


@pytest.mark.parametrize(
    ("programs", "options", "message"),
    [
        ([], {}, "no runs"),
        ("greedy", {"seeds": 0}, "no runs"),
        ("greedy", {"seeds": -1}, "seeds=-1 is too small"),
        ("greedy", {"params": {"n": []}}, "`n`: a value is missing"),
        ([meshlang.Source("machine mesh(1)"), meshlang.Source("machine mesh(2)")], {}, "two"),
        (meshlang.Source("machine mesh(1)"), {"slurm": True}, "in no file"),
        ("odd_even", {"slurm": True, "inputs": {"key": [1]}}, "in no file"),
        ("greedy", {"slurm": True, "shards": 0}, "0 shards"),
    ],
)
def test_sweeps_that_are_refused(programs: Any, options: dict[str, Any], message: str) -> None:
    with pytest.raises(meshlang.Refused, match=message):
        meshlang.sweep(programs, **options)


@pytest.mark.slurm
def test_slurm_from_python_and_from_the_command(mesh: str) -> None:
    here = meshlang.sweep("greedy", params={"n": [2, 4]}, seeds=2, output="here.csv")
    assert meshlang.sweep("greedy", params={"n": [2, 4]}, seeds=2, slurm=True, shards=2) == here
    command = [mesh, "sweep", "greedy", "-pn=2,4", "--seeds=2", "--slurm", "--shards=2"]
    assert subprocess.check_output(command) == Path("here.csv").read_bytes()


def test_verify(mesh_json: Callable[[str], Any]) -> None:
    assert meshlang.verify("shearsort", params={"n": 4}) == mesh_json("verify shearsort -p n=4")
    refuted = meshlang.verify(source=HALF_A_SORT)
    assert refuted["verdict"] == "refuted"
    with pytest.raises(meshlang.Failed):
        meshlang.run(source=HALF_A_SORT, inputs={"key": refuted["counterexample"]})


def test_hunt(mesh_json: Callable[[str], Any]) -> None:
    found = meshlang.hunt("greedy", params={"n": 4}, maximize="max_queue", budget=100)
    assert found == mesh_json("hunt greedy -p n=4 --maximize max_queue --budget 100")
    assert meshlang.run("greedy", inputs={"q": found["input"]}).max_queue == found["value"]
    assert "ascend" in meshlang.hunt(source=HALF_A_SORT, among="permutation", all=True)["failure"]
    lucky = 'machine mesh(1)\nvar x = random(3)\ncheck x != 0, "it is lucky"'
    seed = meshlang.hunt(source=lucky)["found_seed"]
    assert meshlang.run(source=lucky, seed=seed, check=False).status == "failed"


def test_the_command_starts_itself_without_importing_from_the_folder(mesh: str) -> None:
    Path("meshlang.py").write_text("raise SystemExit(9)")
    Path("task.mesh").write_text(
        """
        machine mesh(1)
        open fn it() { 0 }
        var x = it()
        check x == 1, "it is one"
        case "only" ()
        """
    )
    Path("answer.mesh").write_text("override fn it() { 1 }")
    marks = subprocess.run([mesh, "grade", "task.mesh", "answer.mesh"], capture_output=True)
    assert marks.returncode == 0, marks
    assert subprocess.run([mesh, "run", "gredy"], capture_output=True).returncode == 2
