import gc
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import meshlang


def echo(ty: str, value: object, length: str = "") -> Any:
    source = f"""
        record Pair {{ key: int, weight: float }}
        machine mesh(input_rows ?? 1)
        input var it{length}: {ty}
        output it
    """
    return meshlang.run(source=source, inputs={"it": value}).outputs["it"]


@pytest.mark.parametrize("dtype", [*"bBhHiIlLefdg", ">i8", ">f4", object])
def test_every_numeric_type(dtype: Any) -> None:
    given = np.array([3, 0, 127, 1], dtype)
    for ty, out in (("int", np.int64), ("float", np.float64)):
        array = echo(ty, given)
        assert (array.tolist(), array.dtype) == ([3, 0, 127, 1], out)


@pytest.mark.parametrize(
    "value",
    [
        [0, 2, 4],
        (0, 2.0, np.int8(4)),
        range(0, 6, 2),
        np.arange(6)[::2],
        np.ma.array([0, 2, 4]),
        pd.Series([0, 2, 4], index=[7, 8, 9]),
        pd.Series([0, 2, 4], dtype="Int32"),
        pd.Series([4, 0, 2], index=pd.Index([2, 0, 1], name="id")),
        pd.DataFrame([0, 2, 4]),
        {"it": [0, 2, 4]},
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_kind_of_sequence(value: object) -> None:
    assert echo("int", value).tolist() == [0, 2, 4]


KEYS, WEIGHTS = [2**60 + 1, -5], [1.125, 0.1]
FRAME = pd.DataFrame({"weight": WEIGHTS, "key": KEYS})


@pytest.mark.parametrize(
    "value",
    [
        FRAME,
        FRAME.assign(remark=["one", "two"]),
        FRAME.rename(columns={"key": " Key "}),
        FRAME.to_records(index=False),
        FRAME.to_dict("records"),
        FRAME.to_dict("list"),
        list(zip(KEYS, WEIGHTS, strict=True)),
        pd.DataFrame({0: KEYS, 1: WEIGHTS}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_records_keep_every_digit(value: object) -> None:
    pairs = echo("Pair", value)
    assert (pairs["key"].tolist(), pairs["weight"].tolist()) == (KEYS, WEIGHTS)


def test_bools_and_arrays() -> None:
    assert echo("bool", [True, False]).tolist() == [True, False]
    assert echo("bool", np.array([True])).dtype == bool
    assert echo("int", np.arange(8).reshape(2, 4), "[4]").tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_a_grid_comes_back_as_a_grid_of_its_own() -> None:
    given = np.arange(16).reshape(4, 4).T
    keys = meshlang.run("shearsort", inputs={"key": given}).outputs["key"]
    gc.collect()
    assert keys.tolist() == [[0, 1, 2, 3], [7, 6, 5, 4], [8, 9, 10, 11], [15, 14, 13, 12]]
    keys += 1
    assert given[0].tolist() == [0, 4, 8, 12]


def test_a_path_is_a_file() -> None:
    Path("keys.txt").write_text("5 6")
    assert echo("int", "keys.txt").tolist() == echo("int", Path("keys.txt")).tolist() == [5, 6]


def test_a_queue_can_be_given_back() -> None:
    delivered = meshlang.run("greedy", params={"n": 4}).outputs["q"]
    assert list(pd.DataFrame(delivered).columns) == ["node", "id", "dest"]
    assert meshlang.run("greedy", inputs={"q": delivered}).hops == 0


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1, 2.5], r"element \[1\]"),
        (np.array([1.0, np.nan]), r"element \[1\]"),
        (np.array([2**63], np.uint64), r"element \[0\]"),
        ([1, 2**70], "line 2: .* too large"),
        ([1, None], "input `it`"),
        ([[1, 2], [3]], "input `it`"),
        (["a", "b"], "input `it`"),
        ([], "no values"),
        (np.array([1j]), "two parts"),
        (np.ma.array([1, 2], mask=[False, True]), "masked"),
        (pd.Series([1, None], dtype="Int64"), "input `it`"),
        (pd.DataFrame({"other": [1, 2], "it": [1, 2]}), "`other`"),
        ({"it": [1, 2], "id": [0]}, "input `it`"),
        ("missing.txt", "cannot read missing.txt"),
    ],
)
def test_bad_values_are_refused(value: object, message: str) -> None:
    with pytest.raises(meshlang.Refused, match=message):
        echo("int", value)


@pytest.mark.parametrize("value", [5, None, b"12", {1, 2}])
def test_what_has_no_rows_in_order_is_refused(value: object) -> None:
    with pytest.raises(TypeError, match="give an array"):
        echo("int", value)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia"])
def test_sparse_matrices(form: str) -> None:
    matrix = scipy.sparse.random_array((6, 5), density=0.4, rng=1).asformat(form)
    x = np.arange(5.0)
    y = meshlang.run("spmv", inputs={"matrix": matrix, "x": x}).outputs["y"]
    assert np.allclose(y, matrix @ x)


def test_an_input_that_breaks_an_assumption_is_refused_at_its_place() -> None:
    for row in (1, 0):
        entries = [[0, 0, 1.0], [1, 1, 1.0]]
        entries[row][1] = 9
        with pytest.raises(meshlang.Refused, match=rf"`matrix`, element \[{row}"):
            meshlang.start("spmv", params={"m": 2, "n": 2}, inputs={"matrix": entries})


@pytest.mark.parametrize(
    "graph",
    [
        nx.karate_club_graph(),
        nx.florentine_families_graph(),
        nx.grid_2d_graph(3, 4),
        nx.Graph([(10, 30), (30, 20)]),
        nx.Graph({"<a>": ['b "&"'], "lonely": []}),
    ],
    ids=str,
)
def test_graphs_keep_their_nodes(graph: Any) -> None:
    result = meshlang.run("bfs", inputs={"edges": graph})
    nodes = result.vertices or list(graph)
    found = result.outputs["found"]
    assert set(nodes) == set(graph)
    expected = nx.shortest_path_length(graph, nodes[0])
    assert found["distance"].tolist() == [expected.get(node, -1) for node in nodes]
    for node, parent in zip(nodes, found["parent"], strict=True):
        assert node == parent or graph.has_edge(node, parent)


def test_edges_as_a_frame_or_a_matrix() -> None:
    frame = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
    assert meshlang.run("bfs", inputs={"edges": frame}).vertices == ["a", "b", "c"]
    matrix = nx.to_scipy_sparse_array(nx.path_graph(5))
    assert meshlang.run("bfs", inputs={"edges": matrix}).figures["eccentricity"] == 4
