"""Each operation as each kind of outsider, with the owner reading back what came of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe, merge_needs
from explorer.apimap.promises import Access, of_recipe, of_resource
from explorer.apimap.steps import bound_by, step_of, variable_fields, with_inputs
from explorer.apimap.views import View
from explorer.core.json_paths import body_expression
from explorer.core.naming import PEOPLE, collection_of
from explorer.probes.experiment import ASSUMPTION, NEVER, Checks, Experiment, Grounds, Peers, Premise, Rule, Skip
from explorer.probes.state.reading import view_in, visible_change
from explorer.scenario import templates
from explorer.scenario.fixture import Use
from explorer.scenario.model import ANONYMOUS, INVALID, Step

MAX_OPTIONS = 6
MAX_FILLERS = 2
TURNED_AWAY = "attempt.is_client_error or attempt.is_redirect"
_VERBS = {"read": "read", "list": "read", "update": "change", "delete": "delete", "create": "add to"}


@dataclass(frozen=True)
class Outsider:
    actor: str
    situation: str
    subject: str  # of a finding's title
    grounds: Grounds
    peers: Peers | None = None


def outsiders_are_refused(api_map: ApiMap, recipe: Recipe) -> Checks:
    if recipe.actor == ANONYMOUS:
        return
    setup = api_map.setup(merge_needs(recipe.given, _filling(api_map, recipe)))
    promise = next((each for each in of_recipe(api_map.promises.access, recipe) if not each.input), None)
    if not recipe.is_derived:
        yield (anonymous := attempt_by(api_map, recipe, setup, _nobody(api_map, recipe, promise)))
        grounds = Grounds("consistency", "It refuses a request without credentials.")
        forger = Outsider(INVALID, "a request with invalid credentials", "Invalid credentials", grounds)
        yield attempt_by(api_map, recipe, setup, forger, after=anonymous)
    user = _user(api_map, recipe, setup, promise)
    if not isinstance(user, Outsider):
        yield from filter(None, [user])
        return
    yield (plain := attempt_by(api_map, recipe, setup, user))
    for option in list(_options(recipe))[:MAX_OPTIONS] if recipe.role == "read" and promise else ():
        yield attempt_by(api_map, recipe, setup, user, after=plain, option=option)


def _filling(api_map: ApiMap, recipe: Recipe) -> list[Use]:
    """An empty list can leak nothing. One with no creation of its own may grow with what is made under its parent."""
    if recipe.lists:
        return [Use(use=recipe.lists.name)]
    parent, known = recipe.target, bound_by(api_map.setup(recipe.given))
    writes = api_map.about(parent, "create") if parent and recipe.role == "list" and not parent.is_borrowed else []
    plain = [each for each in writes if each.actor == recipe.actor and bound_by(api_map.setup(each.given)) <= known]
    return [Use(use=each.name) for each in plain[:MAX_FILLERS]]


def _nobody(api_map: ApiMap, recipe: Recipe, promise: Access | None) -> Outsider:
    """Descriptions often declare one login for everything, and leave some reads public on purpose."""
    security = recipe.operation.security
    who = promise.who if promise else None
    changes_data = not recipe.is_read and (recipe.role != "action" or bool(recipe.touched))
    is_private = bool(of_resource(api_map.promises.private, recipe.lists))
    grounds = Grounds("spec", "It declares a login.")
    peers = Peers("logins", needed=0, most=NEVER)
    marks_public = any(o.security != "required" and o.method == "GET" for o in api_map.operations)
    if promise and who != "anyone":
        grounds = Grounds.of(promise)
    elif security in ("public", "optional") or (who == "anyone" and not (marks_public and security == "required")):
        peers = Peers("public", needed=NEVER)
    elif security == "undeclared":
        grounds = Grounds("assumption", "Other operations need a login.")
        is_owed = recipe.role in ("update", "delete")
        peers = Peers("logins", needed=1, share=0, most=NEVER) if is_owed else Peers("public", needed=NEVER)
    elif not (changes_data or is_private):
        shown = recipe.lists or recipe.target
        is_users = bool(shown and not shown.is_borrowed and shown.owner in api_map.users)
        is_users |= recipe.role == "list" and collection_of(recipe.operation.path) in PEOPLE
        note = "Operations that declare a login need none"
        peers = Peers("reads", note, 1 if marks_public or is_users else NEVER, 0.75, most=4 if marks_public else 1)
    return Outsider(ANONYMOUS, "a request without credentials", "Anyone without a login", grounds, peers)


def _user(api_map: ApiMap, recipe: Recipe, setup: list[Step], promise: Access | None) -> Outsider | Skip | None:
    if promise and promise.who == "admin":
        situation = "a user who is no administrator"
        if not api_map.users:
            return Skip(f"refuse {situation}", "no actor has the role `user`")
        user = recipe.actor if recipe.actor in api_map.users else api_map.users[0]  # it may have let its user in
        return Outsider(user, situation, "An ordinary user", Grounds.of(promise))
    if recipe.actor in api_map.admins:
        return None
    if recipe.replacement and not of_resource(api_map.promises.private, recipe.target):
        return None  # what is promised of its operation is about a record that exists
    target = recipe.own_target
    is_own_change = bool(target and target.owner == recipe.actor and recipe.role in ("update", "delete"))
    if not (is_own_change or promise) or (promise and promise.who != "owner"):
        return None
    leaving = [source.person or "" for source in recipe.address[-1:] if recipe.role == "delete"]  # anyone may leave
    if not (stranger := api_map.stranger(setup, recipe.actor, *leaving)):
        return Skip("refuse another user", "every `user` actor has a part in the record")
    name = f"changes to {target.name if target else ''}"
    if promise:
        return Outsider(
            stranger, "another user", "Another user", Grounds.of(promise), Peers(name, needed=0, most=NEVER)
        )
    return Outsider(stranger, "another user", "Another user", ASSUMPTION, Peers(name, needed=1, share=0.5))


def attempt_by(
    api_map: ApiMap,
    recipe: Recipe,
    setup: list[Step],
    outsider: Outsider,
    after: Experiment | None = None,
    option: tuple[Field, object] | None = None,
) -> Experiment:
    inputs = dict([option]) if option else visible_change(recipe)
    own = with_inputs(recipe, step_of(recipe, "attempt"), inputs)
    attempt = own.changed(actor=outsider.actor)
    control = step_of(recipe, "control", control=True)
    view = _view(recipe, setup)
    steps = [view.read("before"), attempt, view.read("after", control=False)] if view else [attempt]
    controls = [control] if outsider.actor != recipe.actor else []  # else only the set-up makes an outsider of them
    through = f" through `{option[0].label}`" if option else ""
    rules = list(_rules(recipe, outsider, view, through))
    return Experiment(
        recipe,
        f"refuse {outsider.situation}{through}",
        outsider.situation,
        setup,
        [*steps, *controls],
        rules,
        is_general=True,
        plain=own,
        quick=None if recipe.role == "list" and outsider.actor in api_map.users else len(steps),
        after=[after] if after else [],
    )


def _rules(recipe: Recipe, outsider: Outsider, view: View | None, through: str) -> Iterator[Rule]:
    """An empty list, or a 204 that changed nothing, is a refusal too."""
    about = recipe.target or recipe.lists or recipe.made
    verb = _VERBS.get(recipe.role, "act on") if recipe.target or not recipe.made else "create"
    fault = f"{outsider.subject} can {verb} a {about.label}" if about else f"{outsider.subject} can call it"
    if recipe.role == "list":
        whose = f"what belongs to a {recipe.target.label}" if recipe.target else "the entries"
        fault = f"{outsider.subject} can list {whose}"

    def rule(says: str, holds: str, *only_if: Premise) -> Rule:
        related = ["forged credentials"] if outsider.actor == INVALID and not recipe.is_read else []
        cause, grounds = f"access {recipe.operation.key}", outsider.grounds
        return Rule(says, holds, fault + through, cause, grounds, "high", related, only_if, outsider.peers)

    if view:
        unchanged = f"{view.is_there('after')} and {view.is_unchanged('after', 'before')}"
        would_show = recipe.role != "update" or recipe.move or visible_change(recipe)
        premises = [] if would_show else [Premise(f"{TURNED_AWAY} or not ({unchanged})", "no change could be seen")]
        if view.shape.match:  # an entry can move off the page that is read
            unchanged = f"{TURNED_AWAY} or ({unchanged})"
        yield rule(f"{outsider.subject} changes nothing", unchanged, *premises)
    if recipe.role == "list" and outsider.actor != INVALID:
        entries = body_expression("attempt", recipe.entries_path)
        own = body_expression("control", recipe.entries_path)
        shown = entries if outsider.actor == ANONYMOUS else f"{entries} or {own}"
        has_entries = Premise(f"{TURNED_AWAY} or bool({shown})", "the list is empty")
        yield rule(f"{outsider.subject} is shown nothing", f"{TURNED_AWAY} or not {entries}", has_entries)
    elif not view:
        yield rule(f"{outsider.subject} is refused", TURNED_AWAY)
    elif recipe.role not in ("update", "delete"):
        yield rule(f"{outsider.subject} is refused", f"{TURNED_AWAY} or attempt.status_code == 204")


def _view(recipe: Recipe, setup: list[Step]) -> View | None:
    """The read that shows what a write did."""
    resource = None if recipe.is_read or recipe.role == "create" else recipe.target
    is_a_link = recipe.role == "delete" and recipe.address and recipe.address[-1].resource not in (resource, None)
    return None if is_a_link else view_in(resource, setup)


def _options(recipe: Recipe) -> Iterator[tuple[Field, object]]:
    """Each choice of a read may take another way through the code, around the check."""
    for field in variable_fields(recipe):
        if field.place == "query" and not field.required and not field.source and len(field.path) == 1:
            single = field.schema.get("items") or field.schema
            choices = templates.escape(single.get("enum", [])) or ([True] if single.get("type") == "boolean" else [])
            yield from ((field, [choice] if "items" in field.schema else choice) for choice in choices)
