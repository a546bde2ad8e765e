"""Whether an outsider who got in should have been kept out."""

from __future__ import annotations

import re
from collections import defaultdict

from explorer.apimap.model import Recipe, Resource
from explorer.apimap.paths import is_item
from explorer.core.json_paths import subscripts
from explorer.probes.access.intrusions import WHO, Intrusion, Outsider, owned_by_caller
from explorer.probes.prober import Probe, Prober, expect
from explorer.scenario.model import Basis, Expectation, Scenario
from explorer.spec import prose

MAX_OPEN_SHARE = 0.25  # beyond this, reads that need no declared login are the description's fault

Grounds = tuple[Basis, str]

_SAYS_OPEN = re.compile(
    r"\b(any(one|body)|every(one|body)|any (signed-in |logged-in )?\w+ (can|may)|public|shared)\b", re.I
)


class Judge:
    def __init__(self, prober: Prober, intrusions: list[Intrusion], private: dict[Resource, str]) -> None:
        self._prober = prober
        self._api_map = prober.api_map
        self._private = private
        self._tried: dict[Recipe, dict[Outsider, Intrusion]] = defaultdict(dict)
        for intrusion in intrusions:
            self._tried[intrusion.recipe][intrusion.outsider] = intrusion
        self._anonymous = [intrusion for intrusion in intrusions if intrusion.outsider == "anonymous"]

    async def conclude(self, recipe: Recipe) -> None:
        for intrusion in self._tried[recipe].values():
            grounds = self._grounds(intrusion) if intrusion.got_in else None
            probe = self._probe(intrusion, grounds or ("assumption", ""))
            if grounds:
                await self._prober.check(probe)
            elif intrusion.outsider == "anonymous" and intrusion.got_in and recipe.operation.security == "required":
                self._prober.passed(probe, f"{recipe.operation.key} declares a login, but needs none.")
            else:
                self._prober.passed(probe)

    def _grounds(self, intrusion: Intrusion) -> Grounds | None:
        recipe = intrusion.recipe
        match intrusion.outsider:
            case "anonymous":
                return self._needs_login(recipe)
            case "invalid" if self._refuses(recipe, "anonymous"):
                return "consistency", "It refuses a request without credentials."
            case "non-admin":
                return self._needs_admin(recipe)
            case "peer":
                return self._needs_owner(intrusion)
        return None

    def _refuses(self, recipe: Recipe, outsider: Outsider) -> bool:
        return outsider in self._tried[recipe] and self._tried[recipe][outsider].was_refused

    def _needs_login(self, recipe: Recipe) -> Grounds | None:
        operation = recipe.operation
        if self._refuses(recipe, "peer") or self._refuses(recipe, "non-admin"):
            return "consistency", "It refuses other signed-in users, so it is not meant to be public."
        if operation.security in ("public", "optional") or _SAYS_OPEN.search(prose.text_of(operation)):
            return None
        if operation.security == "undeclared":
            guarded = any(i.was_refused for i in self._anonymous) and recipe.role in ("update", "delete")
            return ("assumption", "Other operations need a login.") if guarded else None
        changes_data = recipe.role in ("create", "update", "delete") or (recipe.role == "action" and recipe.touched)
        return ("spec", "It declares a login.") if changes_data or self._is_lone_open_read(recipe) else None

    def _is_lone_open_read(self, recipe: Recipe) -> bool:
        """Descriptions often declare one login for everything, and leave some reads public on purpose."""
        reads = [i for i in self._anonymous if i.recipe.is_read and i.recipe.operation.security == "required"]
        served = sum(intrusion.answer.is_success for intrusion in reads)
        marks_public = any(o.security != "required" and o.method == "GET" for o in self._api_map.operations)
        shown = [t for t in self._api_map.resources.values() if recipe is self._api_map.lister(t) or recipe.target is t]
        if any(resource in self._private for resource in shown):
            return True
        is_users_data = any(not resource.is_borrowed and resource.owner in self._prober.users for resource in shown)
        return served <= max(1, MAX_OPEN_SHARE * len(reads)) and (marks_public or (served == 1 and is_users_data))

    def _needs_admin(self, recipe: Recipe) -> Grounds | None:
        if recipe.reserved:
            is_stated = prose.admin_rule(recipe.operation, [recipe.actor])
            return "spec" if is_stated else "assumption", recipe.reserved
        resource = recipe.target
        if resource and recipe.role in ("update", "delete") and self._refuses(resource.recipe, "non-admin"):
            return "consistency", f"Only administrators may use {resource.recipe.operation.key}."
        return None

    def _needs_owner(self, intrusion: Intrusion) -> Grounds | None:
        recipe = intrusion.recipe
        owned = owned_by_caller(recipe)
        if recipe.role == "list":
            owned += [resource for resource in self._private if self._api_map.lister(resource) is recipe]
        # The body may name another's private thing for good reason, as the receiver of a gift or a payment.
        private = next(
            (resource for resource in owned if resource in self._private and self._is_used(resource, intrusion)), None
        )
        if private:
            return "consistency", self._private[private]
        if not owned or recipe.target is not owned[0] or _SAYS_OPEN.search(prose.text_of(recipe.operation)):
            return None
        return self._is_owners_to_change(recipe, owned[0])

    def _is_used(self, resource: Resource, intrusion: Intrusion) -> bool:
        recipe = intrusion.recipe
        if recipe.role == "read":
            return (
                recipe.is_direct
                or is_item(recipe.operation)
                or _keys(intrusion.answer.data) == _keys(recipe.answer.data)
            )
        is_in_path = recipe.role == "list" or any(source.resource is resource for source in recipe.address)
        return is_in_path or "403" in recipe.operation.responses or recipe.touched[0] is resource

    def _is_owners_to_change(self, recipe: Recipe, resource: Resource) -> Grounds | None:
        if recipe not in self._api_map.at(resource, "update", "delete"):
            return None
        if "403" in recipe.operation.responses and "403" not in resource.recipe.operation.responses:
            return "spec", "It documents a 403."
        guarded = next((r for r in self._api_map.at(resource, "update") if self._refuses(r, "peer")), None)
        return ("consistency", f"{guarded.operation.key} refuses other users.") if guarded else None

    def _probe(self, intrusion: Intrusion, grounds: Grounds) -> Probe:
        recipe, who = intrusion.recipe, WHO[intrusion.outsider]
        operation, witness = recipe.operation, intrusion.witness
        kept = ("attempt", "control", *(("before", "after") if witness else ()))
        steps = [step for step in intrusion.scenario.steps if step.id in kept]
        owned = owned_by_caller(recipe)
        verb = {"read": "read", "list": "read", "update": "change", "delete": "delete"}.get(recipe.role, "use")
        scenario = Scenario(
            title=f"{operation.key} must refuse {who}",
            setup=intrusion.scenario.setup,
            steps=steps,
            expect=[_expectation(intrusion, who, grounds)],
        )
        fault = f"{operation.key} {'serves' if recipe.is_read else 'obeys'} {who}"
        if intrusion.outsider == "peer":
            whose = owned[0].label if owned and recipe.role != "list" else "data"
            fault = f"{operation.key} lets a user {verb} someone else's {whose}"
        nothing_is_guarded = intrusion.outsider == "anonymous" and not any(i.was_refused for i in self._anonymous)
        return Probe(
            operation,
            "access",
            scenario,
            fault,
            who,
            cause=f"access {operation.key}",
            severity="high",
            related=["no login is enforced"] * nothing_is_guarded,
        )


def _expectation(intrusion: Intrusion, who: str, grounds: Grounds) -> Expectation:
    says = who[0].upper() + who[1:]
    if witness := intrusion.witness:
        return expect(f"{says} changes nothing", witness, *grounds)
    if intrusion.recipe.role == "list" and intrusion.outsider == "peer":
        entries = f"attempt{subscripts(intrusion.recipe.entries_path)}"
        return expect(f"{says} is shown nothing", f"not attempt.is_success or len({entries}) == 0", *grounds)
    return expect(f"{says} is refused", "not attempt.is_success", *grounds)


def _keys(body: object) -> set[str]:
    return {key for key, value in body.items() if value} if isinstance(body, dict) else set()
