"""Only a broken rule is a failure, and no report shows a secret. Other tests are left alone."""

from collections.abc import Generator
from typing import Any

import pytest

from explorer.export.helpers.fixtures import RESOURCES
from explorer.export.helpers.secrets import mask
from explorer.export.helpers.state import BlockedError, current, describe
from explorer.signin.credential import SettingError


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "explorer: needs a live API")


def pytest_itemcollected(item: pytest.Item) -> None:
    if hasattr(getattr(item, "function", None), "is_api_test"):
        item.add_marker("explorer")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    try:
        return (yield)
    finally:
        if RESOURCES in item.stash and current.outage:
            raise BlockedError(f"Try later: {describe(current.outage)}.") from None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
    report = yield
    if RESOURCES not in item.stash:
        return report
    error = call.excinfo and call.excinfo.value
    if report.failed and error and not isinstance(error, AssertionError):
        # Pytest counts an error only outside the call.
        report.when = "setup" if call.when == "call" else call.when
        if isinstance(error, BlockedError | SettingError):
            report.longrepr = str(error)
    report.longrepr, report.sections = _masked((report.longrepr, report.sections))
    return report


def _masked(part: Any) -> Any:
    """A report is a tree of pytest's `Repr` objects."""
    if isinstance(part, list | tuple):
        return type(part)(map(_masked, part))
    if "Repr" in type(part).__name__:
        for name in vars(part).keys() - {"style"}:
            vars(part)[name] = _masked(vars(part)[name])
    return mask(part) if isinstance(part, str) else part
