"""The gputap command of a wheel."""

import os
import signal
import sys

from ._tree import TREE


def main() -> None:
    # Python ignores these two, and the traced program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(TREE / "bin/gputap", ["gputap", *sys.argv[1:]])


if __name__ == "__main__":
    main()
