"""Mesh's errors. The native module raises them by name."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from meshlang._result import Result


class Error(Exception):
    """Its text is all that `mesh` would print. Only a fault in Mesh itself is of no subclass."""

    __module__ = "meshlang"


class Refused(Error):
    """The program, a parameter or an input was not accepted, or a limit was passed."""

    __module__ = "meshlang"


class Failed(Error):
    """A check failed, or the run broke the model or hit an error."""

    __module__ = "meshlang"
    result: "Result | None" = None
    """The run as far as it came, if this is from `run` or `Run.finish`."""
