"""explorer with no model beside Schemathesis's default run, on the demo API and on Kinto.

python -m benchmarks.side_by_side [--schemathesis COMMAND] [--only demo|kinto]
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

import httpx

from benchmarks.measuring import EXPLORER, Measured, demo, measure, report, scratch
from explorer.demo.bugs import Bug
from explorer.spec.loading import load
from tests.support import kinto

# The operation on which each planted bug shows.
WHERE = {
    Bug.MISSING_BOOK: "GET /books/{book_id}",
    Bug.OPEN_DELETE: "DELETE /books/{book_id}",
    Bug.INVALID_EMAIL: "POST /members",
    Bug.ZERO_COPIES: "POST /loans",
    Bug.COPIES_LIMIT: "POST /books",
    Bug.TITLE_LIMIT: "PATCH /books/{book_id}",
    Bug.LAST_COPY_RACE: "POST /loans",
    Bug.DUPLICATE_ISBN: "POST /books",
    Bug.FOREIGN_RETURN: "POST /loans/{loan_id}/return",
    Bug.ORPHANED_LOANS: "DELETE /books/{book_id}",
    Bug.DUE_BEFORE_START: "POST /loans",
    Bug.LATE_FEE: "POST /loans/{loan_id}/return",
}


@dataclass(frozen=True)
class Target:
    url: str
    spec: str
    variables: dict[str, str]  # with which explorer finds its config
    peer_options: list[str]


@dataclass(frozen=True)
class Result:
    measured: Measured
    requests: int
    reached: int
    reports: list[tuple[str, str]]  # an operation, and what was said of it

    @property
    def milliseconds_a_request(self) -> float:
        return 1000 * self.measured.cpu_seconds / self.requests


Serve = Callable[[], AbstractContextManager[Target]]


@contextmanager
def demo_target(bugs: str) -> Iterator[Target]:
    with demo(bugs) as variables:
        url, token = variables["EXPLORER_BASE_URL"], variables["DEMO_LIBRARIAN_TOKEN"]
        yield Target(url, f"{url}/openapi.json", variables, ["-H", f"Authorization: Bearer {token}"])


@contextmanager
def kinto_target() -> Iterator[Target]:
    with scratch() as folder, kinto.serving_kinto(folder) as url:
        (config := folder / "explorer.toml").write_text(kinto.config_text(url))
        excluded = "|".join(pattern.replace("*", ".*") for pattern in kinto.EXCLUDED)
        options = ["--auth", ":".join(next(iter(kinto.PASSWORDS.items()))), "--exclude-name-regex", excluded]
        yield Target(url, f"{url}/__api__", {"EXPLORER_CONFIG": str(config)}, options)


def run_explorer(serve: Serve, folder: Path) -> Result:
    with serve() as target:
        audit = measure([*EXPLORER, "--model", "none"], folder, target.variables)
    findings, coverage, [session] = (
        json.loads(measure([*EXPLORER, command, "--json"], folder).output)
        for command in ("findings", "coverage", "sessions")
    )
    return Result(audit, session["requests"], coverage["reached"], [(f["operation"], f["title"]) for f in findings])


def run_peer(serve: Serve, command: Path, *, with_traffic: bool) -> Result:
    """Recording its traffic costs Schemathesis time and memory, so the run that is timed does without."""
    with serve() as target, scratch() as folder:
        reports = ["--report", "junit,har" if with_traffic else "junit", "--report-dir", "."]
        run = measure([str(command), "run", target.spec, "--url", target.url, *target.peer_options, *reports], folder)
        cases = ElementTree.parse(next(folder.glob("junit*.xml"))).iter("testcase")
        texts = [
            (case.get("name", ""), "".join(f.get("message", "") + (f.text or "") for f in case.iter("failure")))
            for case in cases
        ]
        failures = sorted(
            {(name, title) for name, text in texts for title in re.findall(r"^- ([A-Z].+)$", text, re.MULTILINE)}
        )
        generated = re.search(r"(\d+) generated", run.output)
        assert generated, run.output
        return Result(run, int(generated[1]), _reached(target, folder) if with_traffic else 0, failures)


def _reached(target: Target, folder: Path) -> int:
    description = load(target.spec, lambda url: httpx.get(url, trust_env=False).content)
    entries = json.loads(next(folder.glob("*har*.json")).read_text())["log"]["entries"]
    base = urlsplit(target.url).path
    succeeded = (entry["request"] for entry in entries if 200 <= entry["response"]["status"] < 300)
    matches = (description.match(r["method"], urlsplit(r["url"]).path.removeprefix(base)) for r in succeeded)
    return len({match[0].key for match in matches if match})


def caught_by_explorer(folder: Path) -> int:
    """A bug is caught when an exported test that passes on the clean API fails with that bug alone."""
    measure([*EXPLORER, "confirm", "--all"], folder)

    def failing(bugs: str) -> set[str]:
        with demo(bugs) as variables:
            pytest = [sys.executable, "-m", "pytest", "-q", "--tb=no", "-rf", "tests/regression"]
            return set(re.findall(r"^FAILED (\S+)", measure(pytest, folder, variables).output, re.MULTILINE))

    unsound = failing("none")
    return sum(bool(failing(bug) - unsound) for bug in Bug)


def caught_by_peer(buggy: Result, clean: Result) -> int:
    """Generously: each kind of failure that only the buggy API shows is credited with a bug of that operation."""
    new = [operation for operation, _ in set(buggy.reports) - set(clean.reports)]
    return sum(min(new.count(operation), [*WHERE.values()].count(operation)) for operation in set(new))


def compare(name: str, ours: Result, theirs: Result, rows: dict[str, tuple[int, int]]) -> list[bool]:
    print(f"\n{name:44}{'explorer':>9}{'peer':>9}")
    for what, (mine, other) in (rows | {"requests": (ours.requests, theirs.requests)}).items():
        print(f"{what:44}{mine:9}{other:9}")
    return [
        report("time", ours.measured.seconds, theirs.measured.seconds, "s", 1 / 4),
        report("CPU a request", ours.milliseconds_a_request, theirs.milliseconds_a_request, "ms", 1 / 3),
        report("peak memory", ours.measured.megabytes, theirs.measured.megabytes, "MB", 1 / 2),
    ]


def on_demo(peer: Path) -> list[bool]:
    with scratch() as folder, scratch() as other:
        ours, ours_clean = (
            run_explorer(lambda: demo_target("all"), folder),
            run_explorer(lambda: demo_target("none"), other),
        )
        theirs = run_peer(lambda: demo_target("all"), peer, with_traffic=False)
        theirs_clean = run_peer(lambda: demo_target("none"), peer, with_traffic=True)
        rows = {
            f"bugs caught, of {len(Bug)}": (caught_by_explorer(folder), caught_by_peer(theirs, theirs_clean)),
            "false alarms": (len(ours_clean.reports), len(theirs_clean.reports)),
            "operations reached": (ours_clean.reached, theirs_clean.reached),
        }
    return compare("The demo API", ours, theirs, rows)


def on_kinto(peer: Path) -> None:
    """A real server has no list of its bugs, so the reports are printed, to be read. No limit applies."""
    with scratch() as folder:
        ours = run_explorer(kinto_target, folder)
    theirs = run_peer(kinto_target, peer, with_traffic=True)
    rows = {"reports": (len(ours.reports), len(theirs.reports)), "operations reached": (ours.reached, theirs.reached)}
    compare("Kinto", ours, theirs, rows)
    for tool, result in (("explorer", ours), ("peer", theirs)):
        print(*(f"{tool}: {operation}: {title}" for operation, title in result.reports), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schemathesis", type=Path, default=Path(sys.executable).with_name("schemathesis"))
    parser.add_argument("--only", choices=["demo", "kinto"])
    args = parser.parse_args()
    results = on_demo(args.schemathesis) if args.only != "kinto" else []
    if args.only != "demo":
        on_kinto(args.schemathesis)
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
