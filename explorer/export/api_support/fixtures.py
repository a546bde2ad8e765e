"""The actors as pytest fixtures, and the decorators that say how a test runs."""

import runpy
import sqlite3
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any

import pytest

from . import reports
from .client import Client
from .signing_in import RENEWABLE, sign_in, sign_in_wrongly
from .state import BlockedError, current, refresh_clients
from .steps import clean_up

LOCK_SECONDS = 3600

Test = Callable[..., None]


def client_fixture(actor: str) -> object:
    """A fixture that gives a client signed in as `actor`: one from api_settings.py, `anonymous` or `invalid`."""

    @pytest.fixture
    def client(request: pytest.FixtureRequest) -> Client:
        if reports.RESOURCES not in request.node.stash:
            request.node.stash[reports.RESOURCES] = ExitStack()
            request.node.addfinalizer(partial(_finish, request.node.stash[reports.RESOURCES]))
            _start(request)
        settings = _settings(request.path.with_name("api_settings.py"))
        actors = settings["actors"]
        signed_in: Client = request.node.stash[reports.RESOURCES].enter_context(Client(settings))
        if actor == "invalid":
            signed_in.credential = sign_in_wrongly(settings, actors.get(settings["default_actor"], {"type": "bearer"}))
        elif actor in actors:
            signed_in.credential = sign_in(settings, actors[actor])
            if actors[actor]["type"] in RENEWABLE:
                signed_in.renew = partial(sign_in, settings, actors[actor])
                current.refreshes.append(signed_in.refresh)
        elif actor != "anonymous":
            raise BlockedError(f"api_settings.py has no actor `{actor}`. Add it, or delete the file and export again.")
        return signed_in

    return client


def repeated(rounds: int) -> Callable[[Test], Test]:
    """Runs a test so many times on fresh data, for a fault that does not show every time."""

    def decorate(test: Test) -> Test:
        @wraps(test)
        def run(**clients: Client) -> None:
            is_fresh = True
            for _ in range(rounds):
                try:
                    test(**clients)
                except (AssertionError, BlockedError, LookupError):
                    if is_fresh or not refresh_clients():
                        raise
                    clean_up()  # the 401 may have come from a token that died, so the round is run anew
                    test(**clients)
                if current.unavailable:
                    return
                is_fresh = refresh_clients()
                clean_up()

        return run

    return decorate


def exclusive(test: Test) -> Test:
    """Under pytest-xdist, no other API test runs beside this one."""
    vars(test)["is_exclusive"] = True
    return test


def xfail(reason: str) -> pytest.MarkDecorator:
    """Marks a bug that is still open. The test fails once the bug is fixed, until this mark is removed."""
    return pytest.mark.xfail(reason=reason, strict=True, raises=AssertionError)


@cache
def _settings(path: Path) -> dict[str, Any]:
    if not path.exists() or "SETTINGS" not in (names := runpy.run_path(str(path))):
        raise BlockedError(f"{path} is missing or has no SETTINGS. Move it aside if it is yours, and export again.")
    return dict(names["SETTINGS"])


def _start(request: pytest.FixtureRequest) -> None:
    # Registered here, not in conftest.py, which may be the user's own.
    if not request.config.pluginmanager.is_registered(reports):
        request.config.pluginmanager.register(reports)
    if hasattr(request.config, "workerinput"):
        shared = request.getfixturevalue("tmp_path_factory").getbasetemp().parent
        lock = _locked(shared / "api-tests.lock", alone=hasattr(request.function, "is_exclusive"))
        request.node.stash[reports.RESOURCES].enter_context(lock)


def _finish(resources: ExitStack) -> None:
    with resources:  # an undo needs its client, and the lock
        resources.callback(current.refreshes.clear)
        resources.callback(setattr, current, "succeeds", None)
        resources.callback(setattr, current, "judges", ())
        clean_up()


def _locked(path: Path, alone: bool) -> AbstractContextManager[object]:
    """SQLite's file lock: many readers or one writer, on any platform, and freed if the process dies."""
    database = sqlite3.connect(path, timeout=LOCK_SECONDS, isolation_level=None)
    database.execute("BEGIN EXCLUSIVE" if alone else "BEGIN")
    database.execute("SELECT count(*) FROM sqlite_master").fetchall()
    return closing(database)
