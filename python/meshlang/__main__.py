"""The `mesh` command."""

import signal
import sys

from meshlang import _native
from meshlang._tools import MESH


def main() -> int:
    # Python's own handler would wait until the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(MESH, sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
