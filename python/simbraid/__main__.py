"""The `simbraid` program, which here also knows the component type `python`."""

import signal
import sys

from . import _native


def main() -> int:
    # The program handles Ctrl-C itself, and would pass it on to Python's handler.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["simbraid", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
