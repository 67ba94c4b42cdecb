"""The `laozhen` command."""

import signal
import sys

from laozhen._native import run_cli


def main() -> None:
    # Python's own handler would wait for the native code to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(run_cli(sys.argv))


if __name__ == "__main__":
    main()
