"""The commands that pip puts on PATH. This is outside the package so that starting one does not import NumPy."""

import os
import signal
import sys


def _start(tool: str) -> None:
    # Python ignores these, and a program that replaces it would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "hybrid", "bin", tool), [tool, *sys.argv[1:]])


def hybrid() -> None:
    _start("hybrid")


def opt() -> None:
    _start("hybrid-opt")


def translate() -> None:
    _start("hybrid-translate")
