"""How the API knows each actor: by which id, and by which name."""

from __future__ import annotations

from explorer.config.auth import LoginAuth
from explorer.config.settings import Config
from explorer.core.errors import BlockedError, ScenarioError
from explorer.core.naming import SELF, identifier_paths, is_id_name, subscripts
from explorer.discover.catalog import Catalog, Source
from explorer.runner.runner import Runner
from explorer.runner.shared_setup import SharedSetup
from explorer.scenario.fixture import Fixture, Use
from explorer.scenario.model import ANONYMOUS, Step


def login_step(config: Config, actor: str, step_id: str) -> Step | None:
    """The actor's login as a step, with references in place of the credentials."""
    login = config.actors[actor].auth
    if not isinstance(login, LoginAuth) or not all(name.isidentifier() for name in config.actors[actor].fields):
        return None

    def referring(table: dict[str, object]) -> dict[str, object]:
        return {k: referring(v) if isinstance(v, dict) else f"${{actor.{actor}.{k}}}" for k, v in table.items()}

    payload = {"form": referring(login.form)} if login.form else {"body": referring(login.json_body or {})}
    return Step.model_validate({"id": step_id, "as": ANONYMOUS, "request": f"POST {login.path}", **payload})


async def meet_actors(catalog: Catalog, runner: Runner) -> None:
    config = runner.context.config
    profiles = [
        o for o in catalog.operations if o.method == "GET" and not o.path_names and o.path.split("/")[-1] in SELF
    ]
    for actor in config.actors_in("user") or config.actors:
        known, name = catalog.people[actor], catalog.new_name(f"{actor}_profile")
        login = next((key for key in ("username", "login", "user") if key in config.actors[actor].fields), "name")
        known["name"] = Source(f"${{actor.{actor}.{login}}}", person=actor)
        reads = [Step(id=name, actor=actor, request=operation.key) for operation in profiles[:2]]
        for step in filter(None, [*reads, login_step(config, actor, name)]):
            if found := await _identify(runner, step, actor):
                catalog.fixtures[name] = Fixture(name=name, steps=[step])
                known |= found if login == "name" else {key: found[key] for key in found.keys() - {"name"}}
                break


async def _identify(runner: Runner, step: Step, actor: str) -> dict[str, Source]:
    try:
        async with SharedSetup(runner, [step]) as stage:
            body = (await stage.ready()).answers[step.id][0].data
    except (BlockedError, ScenarioError):
        return {}
    found: dict[str, Source] = {}
    for path in identifier_paths(body, "user"):
        key = str(path[-1])
        if is_id_name(key) or key in ("username", "login", "handle"):
            source = Source(f"${{{step.id}{subscripts(path)}}}", (Use(use=step.id),), person=actor)
            found.setdefault("id" if is_id_name(key) else "name", source)
    return found
