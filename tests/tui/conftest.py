import asyncio
import shutil
from contextlib import ExitStack, asynccontextmanager, chdir, closing
from functools import cache

import pytest

from explorer.config import file as config_file
from explorer.demo import kit
from explorer.demo.bugs import Bug
from explorer.demo.server import serving
from explorer.session.audit import Audit, Task
from explorer.store.store import Store
from explorer.tui.app import ExplorerApp
from tests.support.fake_messages import FakeMessages
from tests.tui.person import Person

BUGS = (Bug.MISSING_BOOK, Bug.INVALID_EMAIL)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def api_with():
    """The URL of a demo API with the given bugs. Tests share it, since every scenario makes its own data."""
    with ExitStack() as servers:
        yield cache(lambda bugs: servers.enter_context(serving(bugs)))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, token in kit.TOKENS.items():
        monkeypatch.setenv(name, token)
    return tmp_path


@pytest.fixture
def store(folder):
    with closing(Store()) as store:
        yield store


def checklist_audit(store, flags):
    task = Task(kit.CHECKLIST_FILE, probes=False, stored=kit.stored_scenarios())
    return Audit(config_file.load(kit.CONFIG_FILE, flags | {"model": "none"}), task, store)


@pytest.fixture(scope="session")
def audited_folder(api_with, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited")
    with pytest.MonkeyPatch.context() as patch, chdir(folder), closing(Store()) as store:
        for name, token in kit.TOKENS.items():
            patch.setenv(name, token)
        asyncio.run(checklist_audit(store, {"url": api_with(BUGS)}).run())
    return folder


@pytest.fixture
def finished(audited_folder, folder):
    """A finished audit with two findings, opened again."""
    shutil.copytree(audited_folder, folder, dirs_exist_ok=True)
    with closing(Store()) as store:
        yield Audit.reopen(store, None, store.session().config)


@pytest.fixture
def audit_of(store, api_with):
    """Makes an audit of the demo API: of its checklist, or by a model, `audit.fake`, that takes the given turns."""
    with ExitStack() as servers:

        def make(script=None, approve_writes=False, **flags):
            flags.setdefault("url", api_with(BUGS))
            if script is None:
                return checklist_audit(store, flags)
            fake = servers.enter_context(FakeMessages(script))
            task = Task(probes=False, approve_writes=approve_writes)
            audit = Audit(config_file.load(kit.CONFIG_FILE, flags | {"model_url": fake.url}), task, store)
            audit.fake = fake
            return audit

        yield make


@pytest.fixture
def using():
    @asynccontextmanager
    async def use(audit, size=(120, 36)):
        app = ExplorerApp(audit, start=audit.is_new)
        async with app.run_test(size=size) as pilot:
            person = Person(pilot)
            await person.settle()
            yield person
            if app.failure:
                raise app.failure
        await app.wind_down()

    return use
