"""Doing independent work side by side."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from explorer.client.context import Context
from explorer.core.errors import ExplorerError, ScenarioError
from explorer.core.text import one_line

Job = TypeVar("Job")


@contextmanager
def defects_contained(context: Context, job: str) -> Iterator[None]:
    """A fault of our own in one job costs that job, not the audit."""
    try:
        yield
    except Exception as fault:
        if isinstance(fault, ExplorerError) and not isinstance(fault, ScenarioError):
            raise
        cause = one_line(context.secrets.mask(f"{type(fault).__name__}: {fault}"))
        context.journal.notice("warning", f"{job} was skipped after a fault in explorer itself ({cause}).")


async def side_by_side(work: Callable[[Job], Awaitable[object]], jobs: Iterable[Job], workers: int) -> None:
    """After a fault no new job starts, but none is cancelled: a write cut off midway could not be undone."""
    waiting = iter(jobs)
    faults: list[Exception] = []

    async def worker() -> None:
        try:
            for job in waiting:
                await work(job)
                if faults:
                    return
        except Exception as fault:
            faults.append(fault)

    await asyncio.gather(*(worker() for _ in range(workers)))
    if faults:
        raise faults[0]
