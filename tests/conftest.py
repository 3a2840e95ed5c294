import signal
import sys
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from regorl.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `regorl` with the given arguments, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["regorl", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return CompletedProcess(arguments, stop.value.code or 0, *capsys.readouterr())

    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def real_logs():
    folder = Path(__file__).parents[2] / "shared/data/logs"
    if not folder.is_dir():
        pytest.skip("the outside data in ../shared is absent")
    return folder
