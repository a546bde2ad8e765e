import asyncio
from contextlib import ExitStack, asynccontextmanager, closing

import pytest

from explorer.core import config
from explorer.demo import kit
from explorer.demo.server import serving
from explorer.session.audit import Audit, Task
from explorer.store.store import Store
from explorer.tui.app import ExplorerApp
from tests.support.fake_messages import FakeMessages

DEADLINE_SECONDS = 60


class Person:
    """Uses the app by its keys, and knows only what is on screen."""

    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.pilot.pause()

    async def until(self, condition):
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                while not (condition() or self.app.failure):
                    await asyncio.sleep(0.02)
        except TimeoutError:
            pytest.fail(f"Gave up waiting, with this on screen:\n{self.screen}")

    async def sees(self, text):
        await self.until(lambda: text in self.screen)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(Store()) as store:
        yield store


@pytest.fixture
def audit_of(store, monkeypatch):
    """Makes an audit of the demo API: of its checklist, or by a model that takes the given turns."""
    for name, token in kit.TOKENS.items():
        monkeypatch.setenv(name, token)
    with ExitStack() as servers:

        def make(bugs=(), script=None, **flags):
            flags |= {"url": flags.get("url") or servers.enter_context(serving(bugs))}
            if script is None:
                flags["model"] = "none"
                task = Task(kit.CHECKLIST_FILE, probes=False, stored=kit.stored_scenarios())
            else:
                flags["model_url"] = servers.enter_context(FakeMessages(script)).url
                task = Task(probes=False)
            return Audit(config.load(kit.CONFIG_FILE, flags), task, store)

        yield make


@pytest.fixture
def using():
    @asynccontextmanager
    async def use(audit, size=(120, 36)):
        app = ExplorerApp(audit)
        async with app.run_test(size=size) as pilot:
            yield Person(pilot)
            if app.failure:
                raise app.failure

    return use
