"""A recheck from start to end, and what has drifted since the last audit."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from explorer.client.budget import Budget
from explorer.client.client import open_client
from explorer.client.connecting import check_access, keeping_api_up
from explorer.client.fetching import read_description, require_api
from explorer.config.addresses import origin_of
from explorer.config.server import ServerSettings
from explorer.config.settings import CERTIFICATE_KEYS, Config
from explorer.core.errors import InputError
from explorer.core.text import counted
from explorer.discover.draft import drafted_context
from explorer.export.scenario_files import read_snapshot
from explorer.export.suite import TESTS_FOLDER, Saved, Suite
from explorer.llm.calls import Consultant
from explorer.llm.opening import open_model
from explorer.recheck.cases import Case, gather, of_this_api
from explorer.recheck.judging import run_trial
from explorer.recheck.repair import Repair, Repairer
from explorer.recheck.states import Rechecked, touching, was_flaky
from explorer.records.model import Ending, Session
from explorer.runner.runner import Runner
from explorer.runner.workers import side_by_side
from explorer.scenario.model import ANONYMOUS, INVALID
from explorer.spec.drift import Change, Snapshot, compare, snapshot
from explorer.spec.model import Description
from explorer.store.journal import Journal
from explorer.store.lease import lease
from explorer.store.store import Store
from explorer.verify.examiner import Examiner

_INHERITED = {
    "url", "spec", "headers", "actors", "exclude", "writes", "rate", "timeout", "workers", "proxy", "insecure",
    "environment", *CERTIFICATE_KEYS,
}  # fmt: skip


class Recheck:
    """Made by `rechecking`. `changes` is the drift since the tests were exported, or else since the last audit."""

    def __init__(self, examiner: Examiner, cases: list[Case], folder: Path, resources: AsyncExitStack) -> None:
        self.cases = cases
        self._examiner = examiner
        self._context = context = examiner.context
        self._store = examiner.journal.store
        self._resources = resources
        api = cases[0].file.api
        self._suite = Suite(folder, context.config, context.description, api)
        earlier = _exported(folder, api) or _audited(self._store, api)
        self.changes = (
            compare(earlier, snapshot(context.description)) if earlier and context.description.operations else []
        )

    async def run(self) -> list[Rechecked]:
        results: dict[Case, Rechecked] = {}

        async def check(case: Case) -> None:
            trial = await run_trial(self._examiner, case.file, was_flaky=was_flaky(case))
            results[case] = Rechecked(case, trial, touching(case, self.changes, self._context.description))

        await side_by_side(check, self.cases, self._context.config.workers)
        await require_api(self._examiner.runner.client)  # the last answers of a dying server are no verdicts
        return [results[case] for case in self.cases]

    def repairer(self) -> Repairer:
        if model := open_model(self._context.config, "execution"):
            self._resources.push_async_callback(model.aclose)
        return Repairer(self._examiner, Consultant(model, self._context) if model else None)

    def apply(self, repair: Repair) -> Saved | None:
        """Put a repair in every place where its scenario is kept. Returns the test, if there is one."""
        case, scenario = repair.proof.case, repair.file.scenario
        saved = self._suite.rewrite(case.path, repair.file) if case.path else None
        if case.finding:
            self._store.save_finding(case.finding.model_copy(update={"scenario": scenario}))
        if case.claim and (item := case.claim.item):
            mended, kept = case.claim.model_copy(update={"scenario": scenario}), self._store.kept(case.file.api, item)
            self._store.keep(case.file.api, item, [mended if claim == case.claim else claim for claim in kept])
        return saved


@asynccontextmanager
async def rechecking(
    config: Config, store: Store, folder: Path, warn: Callable[[str], None]
) -> AsyncIterator[Recheck | None]:
    """None if there is nothing to recheck. Its session is stored, so that `cleanup` can finish after a crash."""
    if not (found := gather(store, folder)):
        yield None
        return
    async with keeping_api_up(config), _rechecking(found, config, store, folder, warn) as recheck:
        yield recheck


@asynccontextmanager
async def _rechecking(
    found: list[Case], config: Config, store: Store, folder: Path, warn: Callable[[str], None]
) -> AsyncIterator[Recheck]:
    description = await read_description(config)
    cases = _runnable(found, description, config, warn)
    journal = Journal(store, store.add_session(Session(api=cases[0].file.api, config=config, kind="recheck")))
    store.save_description(journal.session, description.dump())
    budget = Budget(Config(turns=config.turns, max_cost=config.max_cost))
    try:
        async with AsyncExitStack() as resources:
            resources.enter_context(lease(store, journal.session))
            context = drafted_context(config, description, journal)
            context.budget = budget
            client = await resources.enter_async_context(open_client(context))
            await check_access(client)
            runner = Runner(client)
            yield Recheck(Examiner(runner), cases, folder, resources)
            await runner.cleanup.sweep()
    finally:
        if left := [leftover for leftover in journal.leftovers() if leftover.undo]:
            warn(f"{counted(len(left), 'thing')} could not be removed. `explorer cleanup` tries again.")
        if not journal.leftovers() and not budget.spent.turns:
            store.discard_session(journal.session)


def config_for(today: Config, url: str | None, sessions: Sequence[Session]) -> Config:
    """Today's settings. An audit at the same URL supplies those left out, or the latest if they name no API."""
    target = url or today.url
    same = next((session for session in sessions if session.config.url == target), None)
    latest = next(iter(sessions), None) if not (today.url or (target and today.actors)) else None
    config = today
    if session := same or latest:
        inherited = _INHERITED - today.model_fields_set
        config = today.model_copy(update={name: getattr(session.config, name) for name in inherited})
    if not (target := target or config.url):
        raise InputError("Which API? Put its `url` in explorer.toml, set EXPLORER_BASE_URL, or give --url.")
    moved: dict[str, object] = {"url": target}
    if config.url and origin_of(config.url) != origin_of(target):
        if config.server.start:  # another URL names an API that is up already
            moved["server"] = ServerSettings()
        moved["writes"] = today.writes  # leave to write on one host is no leave for another
        if config.spec and config.spec.startswith(f"{origin_of(config.url)}/"):
            moved["spec"] = origin_of(target) + config.spec.removeprefix(origin_of(config.url))
    return config.model_copy(update=moved)


async def changes_since_audit(config: Config, store: Store) -> list[Change]:
    """Since the last complete audit of this API, or else since its tests were exported."""
    description = await read_description(config)
    if not description.operations:
        raise InputError("--changed needs the API's description, and none was found. Give one with --spec.")
    api = description.title or config.url
    if not (earlier := _audited(store, api) or _exported(TESTS_FOLDER, api)):
        raise InputError(f"--changed has no earlier audit of {api} to compare with. Run one without it first.")
    changes = compare(earlier, snapshot(description))
    description.lend_tags_to(config)
    return [change for change in changes if config.covers(*change.operation.split(" ", 1))]


def _runnable(found: list[Case], description: Description, config: Config, warn: Callable[[str], None]) -> list[Case]:
    """Settings that would block a scenario must not pass it off as stale."""
    cases = of_this_api(found, description)
    if others := [case for case in found if case not in cases]:
        apis = ", ".join(sorted({case.file.api for case in others}))
        if not cases:
            raise InputError(
                f"The saved scenarios are for {apis}, which is not the API at {config.url}. Check the URL."
            )
        warn(f"Left out {counted(len(others), 'scenario')} for another API: {apis}.")
    for case in cases:
        steps = case.file.scenario.all_steps
        actors = {actor for step in steps for actor in step.actors}
        actors |= {step.undo.actor for step in steps if step.undo and step.undo.actor}
        if unknown := actors - {*config.actors, ANONYMOUS, INVALID}:
            raise InputError(f"{case.file.id} acts as {min(unknown)}. Add [actors.{min(unknown)}] to explorer.toml.")
        if config.write_mode == "none" and not all(step.is_read for step in steps):
            raise InputError(f"{case.file.id} writes, and writes to {config.url} are off. --writes own allows them.")
    return cases


def _audited(store: Store, api: str) -> Snapshot | None:
    audits = [session for session in store.sessions() if session.api == api and not session.files]
    complete = (session for session in audits if session.ending is Ending.COMPLETE)
    return next(filter(None, (snapshot(Description.restore(store.description(session))) for session in complete)), None)


def _exported(folder: Path, api: str) -> Snapshot | None:
    """An API without a title goes by its URL, whose port may have changed."""
    file = read_snapshot(folder)
    return file.operations if file and (file.api == api or ("://" in file.api and "://" in api)) else None
