"""Start the `retrodict` program. It stands outside the package so as not to wait for NumPy."""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "retrodict", "bin", "retrodict")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on
    os.execv(program, ["retrodict", *sys.argv[1:]])
