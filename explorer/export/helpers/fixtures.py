"""The actors and the set-up as pytest fixtures, and the decorators that say how a test runs."""

import os
import runpy
import sqlite3
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import wraps
from typing import Any

import pytest

from explorer.export.helpers.client import FILE_SETTINGS, Client
from explorer.export.helpers.secrets import VARIABLE
from explorer.export.helpers.state import BlockedError, current
from explorer.export.helpers.steps import clean_up, require_success
from explorer.scenario.encoding import items_of

# What an API test holds open. Only API tests have this in their stash.
RESOURCES = pytest.StashKey[ExitStack]()
CI_VARIABLES = ("CI", "BUILD_NUMBER", "TF_BUILD")

Test = Callable[..., None]


def client_fixture(actor: str) -> object:
    """A fixture for a client that is signed in as `actor`."""

    @pytest.fixture
    def client(request: pytest.FixtureRequest) -> Client:
        settings = _settings(request)
        resources = request.node.stash.get(RESOURCES, None) or _start(request)
        signed_in = Client(settings, actor)
        resources.callback(signed_in.close)
        current.clients.append(signed_in)
        return signed_in

    return client


def setup_fixture(send: Callable[..., Any]) -> object:
    """A fixture for a request that must succeed. It is sent anew for each round."""

    @wraps(send)
    def fixture(**given: object) -> object:
        current.setups[send.__name__] = fixture, given
        sent = send(**given)
        require_success(*items_of(sent))
        return sent

    return pytest.fixture(fixture)


def api_test(test: Test) -> Test:
    """It gets the marker `explorer`, once pytest has been told of that."""
    vars(test)["is_api_test"] = True
    return test


def repeated(rounds: int) -> Callable[[Test], Test]:
    """Runs a test so many times on fresh data, for a fault that comes and goes."""

    def decorate(test: Test) -> Test:
        @wraps(test)
        def run(**given: object) -> None:
            test(**given)
            for _ in range(rounds - 1):
                if current.outage:
                    return
                is_fresh = current.refresh_clients()
                try:
                    _run_anew(test, given)
                except (AssertionError, BlockedError, LookupError):
                    if is_fresh or not current.refresh_clients():
                        raise
                    _run_anew(test, given)  # a token that died may have caused it

        return run

    return decorate


def _run_anew(test: Test, arguments: dict[str, object]) -> None:
    clean_up()
    made: dict[str, object] = {}
    for step, given in [*current.setups.values(), (test, arguments)]:
        made[step.__name__] = step(**{key: made.get(key, given[key]) for key in given})


def exclusive(test: Test) -> Test:
    """Under pytest-xdist, no other API test runs beside this one."""
    vars(test)["is_exclusive"] = True
    return test


def xfail(reason: str) -> pytest.MarkDecorator:
    """For an open bug. Once it is fixed, the test fails until this is removed."""
    return pytest.mark.xfail(reason=reason, strict=True, raises=AssertionError)


def _settings(request: pytest.FixtureRequest) -> dict[str, Any]:
    path = request.path.with_name("api_settings.py")
    settings = dict(runpy.run_path(str(path))["SETTINGS"])
    needed = set(VARIABLE.findall(str([settings["actors"], settings["headers"]])))
    is_ci = any(os.environ.get(name, "") not in ("", "0", "false") for name in CI_VARIABLES)
    if needed and not is_ci and not any(map(os.environ.get, needed)):
        pytest.skip(f"The API tests need {', '.join(sorted(needed))}.")
    for key in FILE_SETTINGS:
        if settings.get(key) and not VARIABLE.match(settings[key]):
            settings[key] = str(path.parent / settings[key])
    for key in (*FILE_SETTINGS, "proxy"):
        settings[key] = os.environ.get(f"EXPLORER_{key.upper()}", settings.get(key))
    return settings


def _start(request: pytest.FixtureRequest) -> ExitStack:
    resources = request.node.stash[RESOURCES] = ExitStack()
    request.node.addfinalizer(resources.close)
    request.node.addfinalizer(clean_up)
    current.reset()
    if not request.config.pluginmanager.is_registered(sys.modules[__name__]):
        request.config.pluginmanager.register(sys.modules[__name__])
    if hasattr(request.config, "workerinput"):
        # SQLite's lock admits many readers or one writer, and ends with its process.
        folder = request.getfixturevalue("tmp_path_factory").getbasetemp().parent
        lock = sqlite3.connect(folder / "api.lock", 3600, isolation_level=None)
        resources.enter_context(closing(lock))
        is_alone = hasattr(request.function, "is_exclusive")
        lock.execute("BEGIN EXCLUSIVE" if is_alone else "BEGIN")
        lock.execute("SELECT count(*) FROM sqlite_master").fetchall()
    return resources
