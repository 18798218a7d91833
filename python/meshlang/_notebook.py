"""`%%mesh`, which runs a notebook's cell."""

import shlex
import sys
from typing import Any, NoReturn

from meshlang._errors import Error, Failed, Refused
from meshlang._programs import Source
from meshlang._result import Result
from meshlang._run import run

USAGE = "%%mesh [NAME] [-p NAME=VALUE] [-i NAME=VARIABLE] [--pattern P] [--seed S] [--max-steps N]"


def load_into_running_ipython() -> None:
    if (ipython := sys.modules.get("IPython")) and (shell := ipython.get_ipython()):
        load_ipython_extension(shell)


def load_ipython_extension(shell: Any) -> None:
    def mesh(line: str, cell: str) -> Result:
        try:
            return _run_cell(shell.user_ns, line, cell)
        except Error as error:
            if isinstance(error, Failed) and error.result:
                sys.modules["IPython.display"].display(error.result)
            # The mistake is in the cell, so Python's frames would only hide the message.
            lines = str(error).splitlines()
            vars(error)["_render_traceback_"] = lambda: lines
            raise

    mesh.__doc__ = f"Runs the cell as a Mesh program, and keeps it as the variable NAME.\n\n{USAGE}"
    shell.register_magic_function(mesh, "cell")


def _run_cell(variables: dict[str, Any], line: str, cell: str) -> Result:
    options = _parse(line)
    # The magic's own line is not in `cell`, and errors should count lines as the notebook does.
    program = Source("\n" + cell, options.name or "cell")
    if options.name:
        variables[options.name] = program
    return run(
        program,
        params=dict(options.param),
        inputs={name: variables.get(given, given) for name, given in options.input},
        pattern=options.pattern,
        seed=options.seed,
        max_steps=options.max_steps,
    )


def _parse(line: str) -> Any:
    import argparse

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise Refused(f"{message}\n  help: write {USAGE}")

    def assignment(text: str) -> tuple[str, str]:
        name, value = text.split("=", 1)
        return name, value

    parser = Parser(add_help=False)
    parser.add_argument("name", nargs="?")
    parser.add_argument("-p", "--param", type=assignment, action="append", default=[])
    parser.add_argument("-i", "--input", type=assignment, action="append", default=[])
    parser.add_argument("--pattern")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-steps", type=int)
    options = parser.parse_args(shlex.split(line))
    if options.name and not options.name.isidentifier():
        parser.error(f"`{options.name}` cannot be a variable's name")
    return options
