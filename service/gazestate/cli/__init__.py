"""The command line. The command NAME is the function NAME in cli/NAME.py."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer

from gazestate.cli.options import shared_flags
from gazestate_drivers.errors import GazestateError

COMMANDS = (
    "demo", "serve", "watch", "light", "analyze", "study", "inspect",
    "convert", "train", "evaluate", "emulate",
)  # fmt: skip
NEW_OBJECTS = 50_000  # between collections; with the usual 700, they take a tenth of the start-up


def main() -> None:
    gc.set_threshold(NEW_OBJECTS)
    atexit.register(gc.freeze)  # taking the libraries apart would delay the exit by 0.25 s
    for stream in (sys.stdout, sys.stderr):  # Windows would write its code page into a pipe
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    args = sys.argv[1:] or ["--help"]
    # Plain help, because importing Rich for it would double the start-up time.
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_gazestate)
    chosen = [name for name in COMMANDS if name == args[0]]
    commands = {n: getattr(import_module(f"{__name__}.{n}"), n) for n in chosen or COMMANDS}
    for name, command in commands.items():
        app.command(name)(command)
    root: Any = typer.main.get_command(app)
    for name in chosen:
        root.commands[name].params += shared_flags(commands[name])
    try:
        sys.exit(root.main(args, prog_name="gazestate", standalone_mode=False))
    except GazestateError as error:
        _fail(str(error))
    except typer.TyperException as error:
        usage = " ".join(["gazestate", *chosen, "--help"])
        _fail(f"{error.format_message()}\nSee `{usage}`.", error.exit_code)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))


def _fail(message: str, status: int = 1) -> NoReturn:
    print(f"gazestate: {message}", file=sys.stderr)
    sys.exit(status)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("gazestate"))
        raise typer.Exit


def _gazestate(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Workload, effort and attention from an eye tracker, live. Try `gazestate demo`."""
