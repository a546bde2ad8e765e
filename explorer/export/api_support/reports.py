"""Pytest hooks: only a broken rule is a failure, and no report shows a secret. Other tests are left alone."""

from collections.abc import Generator
from contextlib import ExitStack
from typing import Any

import pytest

from .secrets import mask
from .state import BlockedError, current, describe

# What an API test holds open. Only API tests have this in their stash.
RESOURCES = pytest.StashKey[ExitStack]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    try:
        return (yield)
    finally:
        if RESOURCES in item.stash and current.unavailable:
            raise BlockedError(
                f"The API is down or limits the rate: {describe(current.unavailable)}. Try later."
            ) from None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if RESOURCES not in item.stash:
        return report
    if report.failed and call.excinfo and not call.excinfo.errisinstance(AssertionError):
        if call.when == "call":
            report.when = "setup"  # pytest counts an error only outside the call
        if call.excinfo.errisinstance(BlockedError):
            report.longrepr = str(call.excinfo.value)
    report.longrepr = _masked(report.longrepr)
    report.sections = _masked(report.sections)
    return report


def _masked(part: Any) -> Any:
    """A failure report, which is a tree of pytest's `Repr` objects, with every text in it masked."""
    if isinstance(part, str):
        return mask(part)
    if isinstance(part, list | tuple):
        return type(part)(_masked(inner) for inner in part)
    if "Repr" in type(part).__name__:
        vars(part).update({name: _masked(inner) for name, inner in vars(part).items() if name != "style"})
    return part
