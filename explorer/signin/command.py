"""Running a program that prints a token."""

import re
import shutil
import subprocess

from explorer.signin.credential import Credential, Hide, Table
from explorer.signin.tokens import Send, SignInError, carrying


def obtain(auth: Table, send: Send, hide: Hide) -> Credential:
    program, seconds = f"`{auth['command'][0]}`", auth["timeout"]
    first, *arguments = auth["command"]
    command = [shutil.which(first) or first, *arguments]  # on Windows, this finds gcloud.cmd for gcloud
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        cause = f"{program} did not end within {seconds:g} s"
        raise SignInError(cause, "`command` and `timeout`", may_pass=True) from None
    except (OSError, ValueError) as error:
        raise SignInError(f"{program} cannot be run ({getattr(error, 'strerror', error)})", "`command`") from None
    token = done.stdout.decode("utf-8-sig", errors="replace").strip()
    if done.returncode:
        hide(token)
        said = done.stderr.decode(errors="replace")
        raise SignInError(f"{program} exited with {done.returncode}", "`command`", said)
    if not re.fullmatch(r"\S+", token.removeprefix(auth["prefix"])):
        raise SignInError(f"{program} printed {'more than a token' if token else 'nothing'}", "`command`")
    return carrying(Credential(), auth, token, hide)
