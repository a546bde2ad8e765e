"""Running some passes of the probes against a live API."""

import asyncio
import tempfile
from pathlib import Path

from explorer.client.fetching import read_description
from explorer.config.file import load
from explorer.discover.learner import Learner
from explorer.discover.study import TOPICS, Study
from explorer.probes.prober import Prober
from explorer.records.events import Notice
from explorer.verify.examiner import Examiner
from tests.support.live import open_runner


def config_for(url, text=""):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "explorer.toml")).write_text(text)
        return load(path, {"url": url})


def probe(config, *passes):
    """Learn the API, run the passes, and return the findings and the map."""

    async def run():
        description = await read_description(config)
        async with open_runner(config, description) as runner:
            api_map, learner = runner.context.api_map, Learner(runner)
            await learner.learn()
            await learner.refine(list(api_map.recipes.values()), config.workers)
            await Study(runner).cover(TOPICS)
            prober = Prober(Examiner(runner))
            for each in passes:
                await prober.run(each, api_map.all_recipes)
                await prober.settle(each)
            await runner.cleanup.sweep()
            journal = runner.context.journal
            assert [note.text for note in journal.entries(Notice) if "fault in explorer" in note.text] == []
            return journal.findings(), api_map

    return asyncio.run(run())


def findings_on(api, config_text, *passes):
    with api:
        return probe(config_for(api.url, config_text), *passes)[0]


def verdict_on(api, finding, config_text=""):
    """Of the finding's scenario, on another API."""

    async def run(config):
        async with open_runner(config, await read_description(config)) as runner:
            return (await runner.run(finding.scenario)).run.verdict

    with api:
        return asyncio.run(run(config_for(api.url, config_text)))
