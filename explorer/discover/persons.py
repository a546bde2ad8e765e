"""The inputs that name one of the actors."""

from __future__ import annotations

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Address, Source
from explorer.apimap.paths import is_item
from explorer.core.json_paths import names_in
from explorer.core.naming import PEOPLE
from explorer.core.text import words
from explorer.discover.inputs import Input
from explorer.spec.model import Operation
from explorer.spec.schemas import types_of

LOGINS = frozenset({"username", "login", "handle"})

_ROLES = PEOPLE | {"assignee", "reviewer", "recipient", "collaborator", "follower", "following"}
_OTHERS = frozenset({"to", "recipient", "reviewer", "new"})


class Persons:
    def __init__(self, api_map: ApiMap, operation: Operation, address: Address, actor: str) -> None:
        self._map = api_map
        self._operation = operation
        self._address = address
        self._actor = actor
        self._named = [source.resource for source in address if source.resource]

    def likely(self, wanted: Input) -> list[Source]:
        nouns = [each.rpartition("_")[2] for each in wanted.wanted.nouns[:2]]
        is_within = any(PEOPLE.isdisjoint(resource.kinds) for resource in self._named)
        is_login = bool(LOGINS.intersection(nouns[:1])) and (
            wanted.place == "path" or (is_within and not is_item(self._operation))
        )
        roles = _ROLES.intersection(nouns if wanted.place == "path" or wanted.wanted.is_bare else nouns[:1])
        if not (roles or is_login):
            return []
        made = [r for r in self._map.resources.values() if roles.intersection(r.kinds) and not r.is_borrowed]
        if made and "user" not in roles and wanted.place != "path":
            return []  # customers that the API lets us create are not its actors
        if not wanted.is_plainly_a_key and roles & {"author", "customer", "client", "recipient"}:
            return []  # a name in free text, such as a book's author
        others_first = self._means_another_person(wanted)
        order = sorted(self._map.people, key=lambda person: (person == self._actor) == others_first)
        return [source for person in order[:2] for source in self.sources_for(person, wanted)[:1]]

    def _means_another_person(self, wanted: Input) -> bool:
        if wanted.place != "path":
            return any(_OTHERS.intersection(words(name)) for name in names_in(wanted.path))
        is_last = wanted.name == self._operation.path_names[-1]
        return is_last and bool(self._address) and self._operation.method != "GET"

    def sources_for(self, person: str, wanted: Input) -> list[Source]:
        by_id = wanted.wanted.is_id or "integer" in types_of(wanted.schema) or wanted.schema.get("format") == "uuid"
        known = self._map.people[person]
        return [known[key] for key in (("id",) if by_id else ("name", "id")) if key in known]
