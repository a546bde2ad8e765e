"""Having ruff lay out exported files, under the settings of the project that they are written into."""

from __future__ import annotations

import json
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from ruff import find_ruff_bin

from explorer.core.files import write_text

BATCH = 200  # files on one command line
SETTINGS_FAULT = 2  # ruff's exit code


def tidy(paths: Sequence[Path]) -> None:
    """Sort imports, format, and waive the rules that would reword an approved expectation."""
    for start in range(0, len(paths), BATCH):
        names = [str(path.resolve()) for path in paths[start : start + BATCH]]
        _ruff("check", "--select=I001", "--fixable=I001", "--fix-only", *names)
        _ruff("format", *names)
        _waive(_ruff("check", "--no-fix", "--no-fix-only", "--output-format=json", *names))


@lru_cache(maxsize=256)
def formatted(source: str, path: Path) -> str:
    """For showing, as it would be laid out in that file."""
    return _ruff("format", f"--stdin-filename={path}", stdin=source) or source


def _waive(report: str) -> None:
    rules = defaultdict(set)
    for complaint in json.loads(report or "[]"):
        if re.fullmatch(r"[A-Z]+\d+", complaint["code"] or ""):
            rules[Path(complaint["filename"])].add(complaint["code"])
    for path, codes in rules.items():
        first, _, rest = path.read_text("utf-8").partition("\n")
        write_text(path, f"{first}\n# ruff: noqa: {', '.join(sorted(codes))}\n{rest}", "test file")


def _ruff(*arguments: str, stdin: str = "") -> str:
    """Settings that are meant for another version of ruff must not cost a test, so its defaults stand in."""
    command = [find_ruff_bin(), *arguments, "--no-cache", "--no-force-exclude"]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=False)
    if done.returncode == SETTINGS_FAULT and "--isolated" not in arguments:
        return _ruff(*arguments, "--isolated", stdin=stdin)
    return done.stdout
