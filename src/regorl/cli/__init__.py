"""The command line. Each command is the function of its own name in its own file."""

import atexit
import gc
import signal
import sys
from io import TextIOWrapper
from typing import Annotated, NoReturn

import typer

from regorl.cli import bound, demo, evaluate, inspect, learn, report, simulate, transform
from regorl.errors import RegorlError
from regorl.support.text import printable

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
    signals = []

    def interrupt(number: int, _: object) -> None:
        signals.append(number)
        raise KeyboardInterrupt  # unwinding the stack removes half-written files

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may be in any script
    # Importing Numba and Polars makes many objects and no garbage, and the process is about to end anyway.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.setswitchinterval(5e-4)  # or each call to Polars waits 5 ms for a thread that is importing
    try:
        app(prog_name="regorl", windows_expand_args=False)  # a glob is one argument, which regorl expands
    except BaseException as error:
        if signals:  # Numba and Polars pass an interrupt on as errors of their own
            _fail("Interrupted.", 128 + signals[0])
        if isinstance(error, OSError) and error.filename:
            _fail(f"Error: {error.filename}: {error.strerror}")
        if isinstance(error, RegorlError | OSError):
            _fail(f"Error: {error}")
        if isinstance(error, MemoryError):
            _fail("Error: there is not enough memory")
        raise


def _fail(message: str, status: int = 1) -> NoReturn:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)
    sys.exit(status)
