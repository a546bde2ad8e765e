"""Drafting a plan apart from any audit. The only requests are those that fetch the description."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AsyncExitStack

from explorer.client.budget import Budget
from explorer.client.context import Context
from explorer.client.fetching import read_description
from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.core.text import counted
from explorer.llm.calls import Consultant
from explorer.llm.opening import open_model
from explorer.planning.checklists.markdown import parse_markdown
from explorer.planning.plan import Plan
from explorer.planning.planner import draft_plan
from explorer.records.events import Event, Phase
from explorer.records.model import Ending, Session, Spent
from explorer.spec.model import Description, Operation
from explorer.store.docs import Docs
from explorer.store.journal import Journal
from explorer.store.store import Store
from explorer.verify.remembering import recall


async def make_plan(
    config: Config, store: Store, file_name: str, listener: Callable[[Event], None]
) -> tuple[Plan, Spent]:
    """The plan is remembered under `file_name`, so that edits to it show when it is run."""
    if not config.url and not config.spec:
        raise InputError("Which API? Give its URL, or its description with --spec.")
    description = await read_description(config)
    operations = _covered(description, config)
    async with AsyncExitStack() as resources:
        if model := open_model(config, "judgment"):
            resources.push_async_callback(model.aclose)
        name = model.name if model else None
        session = Session(api=description.title or config.url, config=config, model=name, kind="plan")
        journal = Journal(store, store.add_session(session))
        journal.listeners.append(listener)
        context = Context(config, description, journal, Budget(config))
        docs = Docs.read(config.docs, context.secrets.mask)
        for warning in (*description.warnings, *docs.skipped):
            journal.notice("warning", warning)
        journal.announce(Phase(f"Planning {counted(len(operations), 'operation')} with {name or 'rules alone'}"))
        consultant, examples = Consultant(model, context) if model else None, recall(journal).for_planner()
        plan = await draft_plan(description, operations, config, consultant, docs, examples)
    session.ending = Ending.COMPLETE
    journal.record_spent(context.budget.spent)
    store.remember_plan(session.api, file_name, parse_markdown(plan.markdown()).items)
    return plan, session.spent


def _covered(description: Description, config: Config) -> list[Operation]:
    if not description.operations:
        raise InputError("No description of the API was found, so there is nothing to plan from. Give one with --spec.")
    if not (operations := description.covered_by(config)):
        raise InputError("--include and --exclude leave no operation to plan for. `explorer operations` lists them.")
    return operations
