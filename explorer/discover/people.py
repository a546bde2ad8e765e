"""How the API knows each actor: by which id, and by which name. A profile is a read that differs between them."""

from __future__ import annotations

from typing import Any

from explorer.apimap.answers import entries_path, record_path
from explorer.apimap.handles import handles_in, may_be_a_key
from explorer.apimap.model import Mention, Source
from explorer.config.auth import LoginAuth
from explorer.config.settings import Config
from explorer.core.errors import BlockedError, ScenarioError
from explorer.core.json_paths import JsonPath, body_expression, last_name, leaves, value_at
from explorer.core.naming import SELF, is_id_name, key_rank
from explorer.core.text import words
from explorer.discover.attempts import Attempt, Plan
from explorer.discover.knowledge import Knowledge
from explorer.discover.persons import LOGINS
from explorer.runner.runner import Runner
from explorer.scenario.fixture import Fixture, Use
from explorer.scenario.model import ANONYMOUS, Step
from explorer.spec.shapes import documented_entries

MAX_PROFILES = 5  # reads that are tried for being one


def login_step(config: Config, actor: str, step_id: str) -> Step | None:
    """The actor's login as a step, with references in place of the credentials."""
    login = config.actors[actor].auth
    if not isinstance(login, LoginAuth) or not all(name.isidentifier() for name in config.actors[actor].fields):
        return None

    def referring(table: dict[str, object]) -> dict[str, object]:
        return {k: referring(v) if isinstance(v, dict) else f"${{actor.{actor}.{k}}}" for k, v in table.items()}

    payload = {"form": referring(login.form)} if login.form else {"body": referring(login.json_body or {})}
    return Step.model_validate({"id": step_id, "as": ANONYMOUS, "request": f"POST {login.path}", **payload})


async def meet_actors(known: Knowledge, runner: Runner) -> None:
    config, api_map = known.config, known.api_map
    actors = config.actors_in("user") or list(config.actors)
    names = {actor: api_map.new_name(f"{actor}_profile") for actor in actors}
    for actor in actors:
        login = next((key for key in ("username", "login", "user") if key in config.actors[actor].fields), "name")
        api_map.people[actor] = {"name": Source(f"${{actor.{actor}.{login}}}", person=actor)}
    other = next((actor for actor in config.actors if actor not in actors[:1]), None)
    for read, is_named_so in _possible_profiles(known) if actors else ():
        if not (is_named_so or other):
            continue
        steps = {actor: read.changed(id=names[actor], actor=actor) for actor in actors}
        bodies = {actor: await _read(runner, step) for actor, step in steps.items()}
        mine = bodies[actors[0]]
        theirs = (bodies.get(other) or await _read(runner, read.changed(actor=other))) if other else None
        again = mine if is_named_so else await _read(runner, steps[actors[0]])
        paths = [path for path in _own_values(mine, theirs) if value_at(again, path) == value_at(mine, path)]
        if (is_named_so or theirs is not None) and _note(known, steps, bodies, paths, is_named_so=is_named_so):
            return
    logins = {actor: step for actor in actors if (step := login_step(config, actor, names[actor]))}
    for actor, step in logins.items():
        body = await _read(runner, step)
        _note(known, {actor: step}, {actor: body}, _own_values(body, None), is_named_so=True)


def _possible_profiles(known: Knowledge) -> list[tuple[Step, bool]]:
    """The reads of one record that take nothing, and whether each is named as a profile."""
    found = []
    for operation in known.api_map.operations:
        is_read = known.api_map.outline.effect(operation) == "read" and not operation.path_names
        if not is_read or documented_entries(operation.success_schema) is not None or known.layout.below(operation):
            continue
        attempt = Attempt.of(known, operation, Plan((), known.config.default_actor))
        last = set(words(operation.path.rstrip("/").rpartition("/")[2]))
        spoken = words(operation.summary)[-2:]
        is_named_so = (bool(last) and last <= SELF) or (spoken[:1] == ["current"] and spoken[-1] in SELF)
        if not attempt.draft.sent and not {"logout", "signout"} & last:
            found.append((attempt.step, is_named_so))
    return sorted(found, key=lambda pair: not pair[1])[:MAX_PROFILES]


def _own_values(mine: Any, theirs: Any) -> list[JsonPath]:
    if not isinstance(mine, dict) or (entries_path(mine, None) is not None and len(mine) <= 2):
        return []
    return [path for path, value in leaves(mine, per_list=0) if may_be_a_key(value) and value_at(theirs, path) != value]


def _note(
    known: Knowledge, steps: dict[str, Step], bodies: dict[str, Any], paths: list[JsonPath], *, is_named_so: bool
) -> bool:
    """Whether the paths hold an actor's id or name."""
    actor, body = next(iter(bodies.items()))
    around = record_path(body, ())
    handles = [h for h in handles_in("", body, paths, around, "user") if not known.is_secret(h.sample)]
    ids = [h for h in handles if key_rank(h.name, "user") == 0]
    names = [h for h in handles if h.name in LOGINS or h.sample == actor]
    if not is_named_so and not (ids and names):
        ids = [h for h in handles if names and h not in names][:1]
    found = {"id": ids[:1], "name": [h for h in names if h.name in LOGINS][:1]}
    if not (ids or found["name"]):
        return False
    for actor, step in steps.items():
        if bodies[actor] is None:
            continue
        known.actor_keys += [value_at(bodies[actor], handle.path or ()) for handle in ids[:1]]
        known.api_map.fixtures[step.id] = Fixture(name=step.id, steps=[step])
        has_login = not known.api_map.people[actor]["name"].template.endswith(".name}")
        for key, chosen in found.items():
            if chosen and not (key == "name" and has_login):
                template = f"${{{body_expression(step.id, chosen[0].path or ())}}}"
                known.api_map.people[actor][key] = Source(template, (Use(use=step.id),), person=actor)
    _note_containers(known, next(iter(steps.values())), body, [handle.path for handle in ids])
    return True


def _note_containers(known: Knowledge, step: Step, body: Any, own: list[JsonPath | None]) -> None:
    """A profile may name the actor's tenant or default project."""
    for path, value in leaves(body):
        if is_id_name(last_name(path)) and may_be_a_key(value) and path not in own[:1]:
            source = Source(f"${{{body_expression(step.id, path)}}}", (Use(use=step.id),), is_borrowed=True)
            known.api_map.mentions.append(Mention(step.request, path, source, value))


async def _read(runner: Runner, step: Step) -> Any:
    try:
        async with runner.setups.borrow() as shared, shared.ready([step], []) as execution:
            return execution.answers[step.id][0].data
    except (BlockedError, ScenarioError):
        return None
