"""Running scenarios against a live server, without a whole audit."""

import asyncio
import json
from contextlib import asynccontextmanager
from pathlib import Path

from explorer.client.budget import Budget
from explorer.client.client import open_client
from explorer.discover.draft import drafted_context
from explorer.records.model import Session
from explorer.runner.runner import Runner
from explorer.scenario.model import Scenario
from explorer.spec.loading import load
from explorer.spec.model import Description
from explorer.store.journal import Journal
from explorer.store.store import Store


def described(*operations):
    """A description that lists these operations and says nothing more."""
    paths = {}
    for operation in operations:
        method, path = operation.split()
        paths.setdefault(path, {})[method.lower()] = {"responses": {}}
    return description_of({"openapi": "3.1.0", "info": {"title": "Test", "version": "1"}, "paths": paths})


def description_of(document):
    return load("http://127.0.0.1/openapi.json", lambda _: json.dumps(document).encode())


@asynccontextmanager
async def open_runner(config, description=None):
    description = description or Description.empty()
    store = Store(Path(":memory:"))
    journal = Journal(store, store.add_session(Session(api="Test", config=config)))
    context = drafted_context(config, description, journal)
    context.budget = Budget(config)
    try:
        async with open_client(context) as client:
            yield Runner(client)
    finally:
        store.close()


def run_scenario(scenario, config, description=None):
    async def run():
        async with open_runner(config, description) as runner:
            return (await runner.run(Scenario.model_validate(scenario))).run

    return asyncio.run(run())
