"""Start-up, loading, workers and growth, each as a ratio within this run. Exits 1 if one is over its limit.

python -m benchmarks.speed [--schemathesis COMMAND] [--only start-up|workers|growth] [DESCRIPTION ...]
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.measuring import EXPLORER, Measured, delayed, demo, measure, report, scratch
from benchmarks.wide_api import wide_api
from explorer.config.settings import Config
from explorer.records.model import Exchange, Session
from explorer.store.journal import Journal
from explorer.store.store import DEFAULT_PATH, Store

LATENCY = 0.05
WORKERS = 16
GROWTH = 10
GROWTH_LIMIT = 12  # "about ten times"

# What Schemathesis does with a description before it can send anything.
_LOAD = "import sys, schemathesis; list(schemathesis.openapi.from_path(sys.argv[1]).get_all_operations())"
# What `explorer open` reads.
_REOPEN = """
from explorer.session.review import Review
from explorer.store.store import Store
review = Review.open(Store())
print(review.reach().total, sum(1 for _ in review.history()))
"""


def best(command: Sequence[str], folder: Path, runs: int = 3) -> Measured:
    return min((measure(command, folder) for _ in range(runs)), key=lambda run: run.seconds)


def start_up(schemathesis: Path, descriptions: list[Path]) -> list[bool]:
    with scratch() as folder:
        ours, theirs = best([*EXPLORER, "--help"], folder), best([str(schemathesis), "--help"], folder)
        results = [report("--help, against Schemathesis", ours.seconds, theirs.seconds, "s", 0.5)]
        for path in (str(description.resolve()) for description in descriptions):
            ours = best([*EXPLORER, "operations", "--spec", path], folder)
            theirs = best([str(schemathesis.with_name("python")), "-c", _LOAD, path], folder)
            assert ours.output, f"explorer could not load {path}"
            results.append(report(f"loading {Path(path).name}", ours.seconds, theirs.seconds, "s", 1))
    return results


def workers() -> list[bool]:
    runs = {}
    for count in (WORKERS, 1):
        with demo("all") as variables, delayed(variables["EXPLORER_BASE_URL"], LATENCY) as url, scratch() as folder:
            audit = measure([*EXPLORER, url, "--model", "none", "--workers", str(count)], folder, variables)
            findings = json.loads(measure([*EXPLORER, "findings", "--json"], folder).output)
            runs[count] = audit.seconds, sorted(finding["title"] for finding in findings)
    (together, found), (in_turn, expected) = runs.values()
    print(
        f"findings with {WORKERS} workers and with 1: {len(found)} and {len(expected)}, the same: {found == expected}"
    )
    return [report(f"{WORKERS} workers against 1, at 50 ms", together, in_turn, "s", 0.25), found == expected]


def growth() -> list[bool]:
    results = []
    for what, size, run in (("operations", 100, _audit_operations), ("stored requests", 10_000, _read_requests)):
        small, large = run(size), run(size * GROWTH)
        name = f"{size * GROWTH:,} {what} against {size:,}"
        results.append(report(f"{name}: time", large.seconds, small.seconds, "s", GROWTH_LIMIT))
        results.append(report(f"{name}: memory", large.megabytes, small.megabytes, "MB", GROWTH_LIMIT))
    return results


def _audit_operations(count: int) -> Measured:
    """A whole audit of an API with so many operations: five for each kind of thing."""
    with wide_api(count // 5) as api, scratch() as folder:
        audit = measure([*EXPLORER, api.url, "--model", "none"], folder)
    assert f"{count:,} operations reached" in audit.output, audit.output
    return audit


def _read_requests(count: int) -> Measured:
    with scratch() as folder:
        store = Store(folder / DEFAULT_PATH)
        journal = Journal(store, store.add_session(Session(api="Stored", config=Config(url="http://127.0.0.1"))))
        for number in range(count):
            exchange = Exchange(actor="alice", method="GET", target=f"/notes/{number}", response_body="x" * 500)
            journal.record_exchange(exchange.model_copy(update={"operation": "GET /notes/{id}", "status": 200}))
        store.close()
        return measure([sys.executable, "-c", _REOPEN], folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("descriptions", nargs="*", type=Path, help="large descriptions to load")
    parser.add_argument("--schemathesis", type=Path, default=Path(sys.executable).with_name("schemathesis"))
    parser.add_argument("--only", choices=["start-up", "workers", "growth"])
    args = parser.parse_args()
    parts = {"start-up": lambda: start_up(args.schemathesis, args.descriptions), "workers": workers, "growth": growth}
    results = [ok for name, part in parts.items() if args.only in (None, name) for ok in part()]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
