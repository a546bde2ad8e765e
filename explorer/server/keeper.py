"""Runs a command, and ends it with all its children once standard input closes.

That happens however explorer ends, so not even a SIGKILL leaves a server behind. It is run as a script.
"""

import os
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress

GRACE_SECONDS = 5


def main(command: str) -> int:
    all_gone, held = os.pipe()  # it closes when the last of the children has ended
    child = subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, process_group=0, pass_fds=[held])
    os.close(held)

    def end_group() -> None:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGTERM)
            select.select([all_gone], [], [], GRACE_SECONDS)
            os.killpg(child.pid, signal.SIGKILL)

    def await_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        end_group()

    threading.Thread(target=await_parent, daemon=True).start()
    code = child.wait()
    end_group()
    return code if code >= 0 else 128 - code  # as a shell reports a signal


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
