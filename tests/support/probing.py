"""Running one family of probes against a live API."""

import asyncio
import tempfile
from pathlib import Path

from explorer.core.config_file import load
from explorer.fixtures.catalog import Catalog
from explorer.fixtures.learner import Learner
from explorer.probes.prober import Prober
from explorer.session.discovery import read_description
from explorer.verify.examiner import Examiner
from tests.support.live import open_runner


def config_for(url, text=""):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "explorer.toml")).write_text(text)
        return load(path, {"url": url})


def probe(config, *families):
    """Learn the API, run the families, and return the findings and the catalog."""

    async def run():
        description = await read_description(config)
        async with open_runner(config, description) as runner:
            catalog = Catalog([o for o in description.operations if config.covers(o.method, o.path)], {})
            await Learner(catalog, runner).learn()
            prober = Prober(catalog, Examiner(runner), list(catalog.recipes.values()))
            for family in families:
                await family(prober)
            await runner.janitor.sweep()
            return runner.client.journal.findings(), catalog

    return asyncio.run(run())
