"""Starting or reopening an audit in the right front end. Imported only by the commands that do."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from explorer import console
from explorer.cli.options import load_config
from explorer.cli.output import tell
from explorer.config.addresses import origin_of
from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.records.model import Session
from explorer.session.audit import Audit, Task
from explorer.store.store import DEFAULT_PATH, Store


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def task_from(settings: dict[str, Any], headless: bool) -> Task:
    """Take the options that are not config out of `settings`."""
    checklist = settings.pop("checklist")
    if settings["approve_writes"] and not sys.stdin.isatty():
        raise InputError("--approve-writes needs a terminal to ask at.")
    if settings["review_plan"] and (headless or not has_terminal()):
        raise InputError("--review-plan needs the UI. Without it, use `explorer plan -o plan.md` and --checklist.")
    return Task(
        review_plan=settings.pop("review_plan"),
        checklist=checklist,
        explores=checklist is None,
        probes=not settings.pop("no_probes"),
        approve_writes=settings.pop("approve_writes"),
    )


def start(config: Config, task: Task, headless: bool) -> int:
    with closing(Store()) as store:
        return _run(Audit(with_consent(config, store), task, store), headless)


def start_demo(task: Task, settings: dict[str, Any], headless: bool, bugs: str = "all", port: int = 0) -> int:
    from explorer.demo import kit
    from explorer.demo.bugs import parse_bugs
    from explorer.demo.server import serving

    with serving(parse_bugs(bugs), port) as url:
        os.environ.update(kit.variables(url))
        own = settings.pop("config_file")
        config = load_config(kit.CONFIG_FILE, **settings | {"url": url})
        if own:  # for its models and limits; the actors are always the library's
            config = load_config(own, **settings | {"url": url}).model_copy(update={"actors": config.actors})
        if task.checklist is None:
            task = replace(task, checklist=kit.CHECKLIST_FILE, intro=kit.intro(config.model_name))
        task = replace(task, stored=kit.stored_scenarios(), causes=kit.causes(), before_tests="explorer demo --serve")
        task = replace(task, keeps_the_map=False, demo_bugs=bugs)
        return start(config, task, headless)


def start_from_form(task: Task, settings: dict[str, Any]) -> int:
    """Ask until an audit starts or the person leaves."""
    from explorer.tui.start import NewAudit, OpenSession, TryDemo, ask_how_to_start

    problem, earlier = "", None
    while True:
        sessions = []
        if DEFAULT_PATH.exists():
            with closing(Store()) as store:
                sessions = store.sessions()
        try:
            match choice := ask_how_to_start(sessions, problem, earlier):
                case NewAudit():
                    earlier = choice
                    chosen = replace(task, checklist=choice.checklist, explores=choice.checklist is None)
                    return start(load_config(**settings | choice.flags), chosen, headless=False)
                case OpenSession():
                    return reopen(
                        choice.id, settings["config_file"], resume=choice.resume, headless=False, of_all=choice.of_all
                    )
                case TryDemo():
                    return start_demo(task, dict(settings), headless=False)
            return 0
        except InputError as error:
            problem = str(error)


def reopen(
    name: str | None,
    config_file: Path | None,
    *,
    resume: bool,
    headless: bool,
    of_all: bool = False,
    turns: int | None = None,
    model: str | None = None,
    model_url: str | None = None,
) -> int:
    with closing(Store.existing()) as store, _demo_for(store, store.session(name)):
        current = load_config(config_file, url=store.session(name).config.url, model_url=model_url)
        audit = Audit.reopen(store, name, current)
        if model or model_url:
            audit.switch_model(model, current.model_url if model_url else None, current.model_key)
        if turns:
            audit.add_turns(turns)
        if resume and not audit.can_continue:
            session = audit.review.session
            why = f"ended because {session.reason}" if session.reason else "is complete"
            raise InputError(f"{session.id} {why}, so nothing is left to do. `--turns N` gives its model more.")
        return _run(audit, headless, start=resume, of_all=of_all)


@contextmanager
def _demo_for(store: Store, session: Session) -> Iterator[None]:
    """The bundled API ends with its audit, so it is started again for a replay."""
    if session.demo_bugs is None:
        yield
        return
    from explorer.demo import kit
    from explorer.demo.bugs import parse_bugs
    from explorer.demo.server import serving

    with serving(parse_bugs(session.demo_bugs)) as url:
        os.environ.update(kit.variables(url))
        session.config.url = url
        store.save_session(session)
        yield


def _run(audit: Audit, headless: bool, *, start: bool = True, of_all: bool = False) -> int:
    if has_terminal() and not headless:
        from explorer.tui.app import run_tui

        run_tui(audit, start, of_all=of_all)
    elif start:
        console.run_headless(audit)
    console.print_summary(audit.review, audit.task.before_tests)
    return audit.exit_code


def with_consent(config: Config, store: Store) -> Config:
    """Ask once for each host that is not loopback. Unasked, the audit only reads."""
    if not config.url or config.writes or config.write_mode == "own":
        return config
    origin = origin_of(config.url)
    if store.consent(origin) is None and sys.stdin.isatty():
        question = (
            f"{origin} is not on this machine.\n"
            "To test writes, explorer creates, changes and deletes records of its own there, and may leave some.\n"
            "Never allow that on production. Your answer is remembered; --writes overrides it."
        )
        tell(question)
        store.give_consent(origin, "own" if click.confirm("Allow writes to this host?", err=True) else "none")
    return config.model_copy(update={"writes": store.consent(origin)})
