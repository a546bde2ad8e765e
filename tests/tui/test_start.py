from pathlib import Path

import pytest

from explorer.config import file as config_file
from explorer.config.settings import Config
from explorer.records.model import Ending, Session
from explorer.tui.start import NewAudit, OpenSession, StartApp, TryDemo
from tests.tui.person import Person

pytestmark = pytest.mark.anyio

URL = "http://127.0.0.1:8000"
SESSIONS = [
    Session(number=2, api="[red]Shop\x1b[2J", config=Config(url=URL), ending=Ending.COMPLETE),
    Session(number=1, api="Library", config=Config(url=URL), ending=Ending.STOPPED),
]


async def use(app, *keys, **typed):
    """Fills in the fields and presses the keys. Returns what was on screen last."""
    async with app.run_test(size=(80, 24)) as pilot:
        person = Person(pilot)
        for name, text in typed.items():
            app.query_one(f"#{name}").value = text
        await person.settle()
        await person.press(*keys)
        screen = person.screen
    assert app.failure is None
    return screen


async def test_all_bugs_are_offered_once_there_is_a_session():
    app = StartApp(SESSIONS)
    assert "all bugs" in await use(app, "ctrl+l")
    assert app.return_value == OpenSession("S-2", resume=False, of_all=True)


async def test_a_url_alone_starts_an_exploration():
    app = StartApp([])
    await use(app, *"[::1]:80", "enter")
    assert app.return_value == NewAudit({"url": "http://[::1]:80"}, None)


async def test_the_model_and_budget_reach_the_config(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "never-sent")
    app = StartApp([])
    screen = await use(app, "enter", url=URL, model="other", turns="0", max_cost="1.5", max_time="90")
    loaded = config_file.load(None, app.return_value.flags)
    assert (loaded.url, loaded.model, loaded.turns, loaded.max_cost, loaded.max_time) == (URL, "other", 0, 1.5, 90)
    assert "No model key" not in screen


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("url", "", "Give the API's URL"),
        ("url", "ftp://[b]x", "✗"),
        ("url", "http://me:pw@127.0.0.1", "no credentials"),
        ("model", "other", "A model needs a key"),
        ("turns", "-1", "whole number"),
        ("max_cost", "0", "above 0"),
        ("max_time", "nan", "above 0"),
    ],
)
async def test_a_bad_value_is_explained_and_starts_nothing(name, text, complaint):
    app = StartApp([])
    assert complaint in await use(app, "enter", **{"url": URL, name: text})
    assert app.return_value is None


async def test_a_checklist_must_be_readable():
    keys = ("tab", "enter", "down", "enter", "tab", "enter")
    assert "Cannot read the checklist" in await use(StartApp([]), *keys, url=URL, checklist="plan.md")
    Path("plan.md").write_text("- Names are unique\n")
    app = StartApp([])
    await use(app, *keys, url=URL, checklist="plan.md")
    assert app.return_value == NewAudit({"url": URL}, Path("plan.md"))


async def test_a_failed_start_is_explained_and_its_values_are_kept():
    Path("plan.md").write_text("- Names are unique\n")
    earlier = NewAudit({"url": URL, "turns": 3, "max_time": 90.0}, Path("plan.md"))
    app = StartApp(SESSIONS, "No API answers [b]here[/b]", earlier)
    assert "could not start. No API answers [b]here[/b]" in await use(app, "enter")
    assert app.return_value == earlier


async def test_it_says_that_probes_run_without_a_key_and_shows_names_as_text():
    screen = await use(StartApp(SESSIONS))
    assert "No model key" in screen
    assert "The probes still run" in screen
    assert r"S-2 [red]Shop\x1b[2J" in screen


@pytest.mark.parametrize(
    ("keys", "answer"),
    [
        (["shift+tab", "enter"], OpenSession("S-2", resume=False)),
        (["shift+tab", "j", "r"], OpenSession("S-1", resume=True)),
        (["shift+tab", "r"], None),  # a finished audit has nothing to resume
        (["shift+tab", "shift+tab", "enter"], TryDemo()),
        (["ctrl+t"], TryDemo()),
        (["escape"], None),
    ],
)
async def test_the_other_ways_to_start(keys, answer):
    app = StartApp(SESSIONS)
    await use(app, *keys)
    assert app.return_value == answer


async def test_a_crash_prints_no_locals(capsys):
    def crash():
        password = "hunter" + "2"
        raise RuntimeError(len(password))

    app = StartApp([])
    app.call_later(crash)
    await app.run_async(headless=True)
    assert isinstance(app.failure, RuntimeError)
    assert "hunter2" not in "".join(capsys.readouterr())
