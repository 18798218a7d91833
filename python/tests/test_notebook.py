import html
import re
from pathlib import Path
from typing import Any

import nbclient
import nbformat

import meshlang


def outputs_of(*cells: str) -> list[list[Any]]:
    make: Any = nbformat.v4
    notebook = make.new_notebook(cells=[make.new_code_cell(cell) for cell in cells])
    nbclient.NotebookClient(notebook, timeout=120, allow_errors=True).execute()
    return [cell.outputs for cell in notebook.cells]


def test_a_notebook() -> None:
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    [from_the_manual] = re.findall(r"```text\n(%%mesh.*?)```", page, re.DOTALL)
    _, [result], [magic], [swept], [typo], [failed, error], [usage] = outputs_of(
        "import meshlang\nkeys = range(64)",
        "meshlang.run('greedy', params={'n': 4})",
        from_the_manual,
        "meshlang.sweep(['shearsort', mine], params={'n': 2})['largest']",
        "%%mesh\nmachine mesh(2)\nvar x = idd",
        '%%mesh\nmachine mesh(2)\nvar x = id\ncheck x == 0, "<b>all</b> are zero"',
        "%%mesh -p n\nmachine mesh(2)",
    )
    assert "every packet is delivered" in result.data["text/plain"]
    [player] = re.findall('srcdoc="(.*?)"', result.data["text/html"], re.DOTALL)
    assert "<script" in html.unescape(player)
    assert re.search(r"largest +63", magic.data["text/plain"])
    assert swept.data["text/plain"] == "[None, 3]"
    assert typo.ename == "Refused"
    assert "cell.mesh:3" in "\n".join(typo.traceback)
    assert "&lt;b&gt;all" in failed.data["text/html"] and "<b>" not in failed.data["text/html"]
    assert error.ename == "Failed"
    assert "write %%mesh [NAME]" in usage.evalue


def test_a_large_run_is_not_recorded_unasked() -> None:
    shown = meshlang.run("odd_even", params={"n": 2100})._repr_html_()
    assert "<iframe" not in shown and ".view(" in shown
