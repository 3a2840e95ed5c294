"""The command line. Each command is the function of its own name in its own file."""

import signal
import sys
from io import TextIOWrapper
from typing import Annotated, NoReturn

import typer

from regorl.cli import bound, demo, evaluate, inspect, learn, report, simulate, transform
from regorl.errors import RegorlError
from regorl.explain.text import printable

# Plain help, because importing Rich would double the time that it takes.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in (demo, inspect, learn, evaluate, report, transform, simulate, bound):
    command = getattr(module, module.__name__.rpartition(".")[2])
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("regorl", version("regorl"))
        raise typer.Exit


@app.callback()
def regorl(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Learn a policy from logs in which history matters, and find out how good it is."""


def main() -> None:
    """Run a command. Whatever a user can cause ends in a message and a non-zero exit, not a traceback."""
    # Stopping by either signal unwinds the stack, which removes half-written files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may be in any script
    try:
        app(prog_name="regorl")
    except RegorlError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        _fail("there is not enough memory")
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:  # how Typer reports Ctrl-C
            print("Interrupted.", file=sys.stderr)
        raise


def _fail(message: str) -> NoReturn:
    print(*map(printable, f"Error: {message}".split("\n")), sep="\n", file=sys.stderr)
    sys.exit(1)
