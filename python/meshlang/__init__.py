"""Mesh: a small language for synchronous parallel algorithms.

>>> import meshlang
>>> meshlang.run("odd_even", inputs={"key": [9, 4, 7, 1]}).outputs["key"]
array([1, 4, 7, 9])
"""

from meshlang._errors import Error, Failed, Refused
from meshlang._native import __version__
from meshlang._notebook import load_into_running_ipython, load_ipython_extension
from meshlang._programs import Source, programs, source
from meshlang._result import Result
from meshlang._run import Run, run, start
from meshlang._tools import hunt, sweep, verify

__all__ = [
    "Error",
    "Failed",
    "Refused",
    "Result",
    "Run",
    "Source",
    "__version__",
    "hunt",
    "load_ipython_extension",
    "programs",
    "run",
    "source",
    "start",
    "sweep",
    "verify",
]

load_into_running_ipython()
