"""Data in and out. An input becomes the bytes of a file, so that it is read as any file is."""

import functools
import io
import json
import os
import sys
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any, TypeAlias
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from meshlang import _native
from meshlang._errors import Refused
from meshlang._programs import Input

Array: TypeAlias = NDArray[Any]
NUMERIC = "biufc"


def as_file(name: str, value: Any) -> Input:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray):
        return _of_array(name, value)
    # Whoever has one of these has imported its library.
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(value):
        file = io.BytesIO()
        sparse.save_npz(file, sparse.csr_array(value), compressed=False)
        return [file.getvalue()]
    if (networkx := sys.modules.get("networkx")) and isinstance(value, networkx.Graph):
        return [_graphml(name, value)]
    if pandas := sys.modules.get("pandas"):
        if isinstance(value, pandas.Series) and any(value.index.names):
            value = value.to_frame(value.name or name)
        if isinstance(value, pandas.DataFrame):
            return _of_frame(name, value)
    if isinstance(value, Mapping):
        return _of_columns(name, value)
    return _of_array(name, _as_array(name, value))


def _as_array(name: str, value: Any) -> Array:
    if hasattr(value, "__array__"):
        array: Array = np.asanyarray(value)
        return array
    if isinstance(value, str | bytes | Set | Mapping) or not isinstance(value, Iterable):
        raise TypeError(
            f"the input `{name}` has no rows in its {type(value).__name__}: give an array, a list, "
            "a data frame, a dict of columns, a sparse matrix, a graph or a path"
        )
    items = list(value)
    try:
        array = np.asarray(items)
    except ValueError:
        return np.fromiter(items, object)
    # NumPy makes floats or text of all values if one is, which would round a large int.
    is_exact = array.dtype.kind in "biu" or (array.dtype.kind == "f" and np.all(abs(array) < 2**53))
    return array if is_exact else np.fromiter(items, object)


def _of_array(name: str, array: Array) -> Input:
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        raise Refused(f"the input `{name}` has masked values: fill them in, as with .filled(0)")
    if array.dtype.names:
        return _of_columns(name, {field: array[field] for field in array.dtype.names})
    if array.dtype.kind not in NUMERIC:
        # A message names a line, so each row gets one.
        return [b"[", b",\n".join(map(_json, np.atleast_1d(array))), b"]"]
    return _npy(np.ascontiguousarray(array, _readable(array.dtype)))


def _of_frame(name: str, frame: Any) -> Input:
    if any(frame.index.names):
        frame = frame.reset_index()
    if not any(isinstance(label, str) for label in frame.columns):
        is_uniform = frame.dtypes.nunique() == 1
        return _of_array(name, frame.to_numpy(None if is_uniform else object))
    if not frame.columns.is_unique:
        raise Refused(f"the input `{name}` has two columns of one name: keep one of them")
    return _of_columns(name, dict(frame.items()))


def _of_columns(name: str, given: Mapping[Any, Any]) -> Input:
    columns = {str(label): _as_array(name, column) for label, column in given.items()}
    shapes = {column.shape for column in columns.values()}
    is_plain = all(type(it) is np.ndarray and it.dtype.kind in "biuf" for it in columns.values())
    if len(shapes) != 1 or not is_plain or not all(map(str.isidentifier, columns)):
        return [_json(columns)]
    records = np.empty(shapes.pop(), [(it, _readable(columns[it].dtype)) for it in columns])
    for label, column in columns.items():
        records[label] = column
    return _npy(records)


def _readable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(float) if dtype.kind == "f" and dtype.itemsize not in (4, 8) else dtype


def _npy(array: Array) -> Input:
    return [_npy_header(array.dtype, array.shape), array.reshape(-1).view(np.uint8).data]


@functools.lru_cache(maxsize=32)
def _npy_header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    descr = dtype.descr if dtype.names else dtype.str
    text = repr({"descr": descr, "fortran_order": False, "shape": shape}).encode()
    return np.lib.format.magic(3, 0) + len(text).to_bytes(4, "little") + text


def _json(value: object) -> bytes:
    def plain(other: object) -> object:
        return other.tolist() if isinstance(other, np.ndarray | np.generic) else str(other)

    return json.dumps(value, default=plain).encode()


def _graphml(name: str, graph: Any) -> bytes:
    """networkx's own writer refuses most attributes, and Mesh reads none."""
    if len({str(node) for node in graph}) != len(graph):
        raise Refused(f"the input `{name}` has two nodes that are written alike: rename one")
    root = ElementTree.Element("graphml")
    parent = ElementTree.SubElement(root, "graph")
    for node in graph:
        ElementTree.SubElement(parent, "node", id=str(node))
    for start, end in graph.edges():
        ElementTree.SubElement(parent, "edge", source=str(start), target=str(end))
    text: bytes = ElementTree.tostring(root)
    return text


def vertices_of(names: list[int | str], inputs: Mapping[str, Any] | None) -> list[Hashable]:
    """The nodes of a networkx graph come back as the objects that they were."""
    if not names:
        return []
    networkx = sys.modules.get("networkx")
    graphs = [it for it in (inputs or {}).values() if networkx and isinstance(it, networkx.Graph)]
    nodes = {str(node): node for graph in graphs for node in graph}
    return [nodes.get(str(name), name) for name in names]


def arrays_of(fields: list[_native.Elements], vertices: list[Hashable]) -> Any:
    """One array, or several by name. A node is called as the input graph calls it."""
    arrays = {}
    for field in fields:
        array = np.asarray(field)
        if vertices and field.are_nodes:
            are_ints = all(type(vertex) is int for vertex in vertices)
            array = np.fromiter(vertices, np.int64 if are_ints else object)[array]
        arrays[field.name] = array
    return arrays.popitem()[1] if len(arrays) == 1 else arrays
