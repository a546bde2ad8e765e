"""Requests that might do better than a refused one, likeliest first. Each changes one thing."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from http import HTTPStatus
from typing import TypeVar

from explorer.apimap.model import Field, InputKey, Source
from explorer.discover import dates, formats, standards
from explorer.discover.attempts import Attempt, Plan
from explorer.discover.instances import another
from explorer.discover.knowledge import Knowledge
from explorer.discover.preparations import generous, preparations, with_a_flag_turned
from explorer.discover.request_draft import SHARED_TEXT, Choices
from explorer.discover.uploads import uploads
from explorer.spec import prose, values

MAX_BLAMED = 4
MAX_BLIND = 6
MAX_UNDECLARED = 3

_INVALID = (HTTPStatus.OK, HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)

Item = TypeVar("Item")


class Revisions:
    def __init__(self, known: Knowledge, attempt: Attempt, actors: list[str]) -> None:
        self._known = known
        self._attempt = attempt
        self._actors = actors
        self._plan = attempt.plan
        self._choices = attempt.plan.choices
        self._draft = attempt.draft
        self._blamed = attempt.blamed[:MAX_BLAMED]

    def __iter__(self) -> Iterator[Plan]:
        status = self._attempt.status
        targeted = self._plans(self._targeted())
        if not self._attempt.response:  # the set-up failed, perhaps as two of a kind cannot share a parent
            yield from self._plans(self._other_records())
            return
        if any(map(self._lacks_its_record, self._blamed[:1])):
            return
        if status in (HTTPStatus.PRECONDITION_REQUIRED, HTTPStatus.PRECONDITION_FAILED):
            groups = [self._plans(standards.conditions(self._known, self._attempt)), self._prepared(), targeted]
        elif status == HTTPStatus.FORBIDDEN or (status == HTTPStatus.NOT_FOUND and not self._blamed):
            others = itertools.chain(self._scoped(), self._by_full_names(), itertools.islice(self._other_records(), 4))
            described = self._plans(self._as_described())
            groups = [self._waiting(), described, self._prepared(), itertools.islice(targeted, 3), self._plans(others)]
        elif status == HTTPStatus.CONFLICT:
            groups = [self._waiting(), self._prepared(), self._recast(), targeted, self._plans(self._other_records())]
        elif not self._blamed:
            spelt = self._plans(itertools.chain(self._scoped(), self._by_full_names()))
            groups = [spelt, targeted, self._recast(), self._waiting(), self._prepared()]
        else:
            groups = [itertools.islice(targeted, MAX_BLIND), self._recast(), self._prepared(), targeted]
        yield from itertools.chain(*groups)
        yield from self._plans(self._guessed())
        if status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            yield from self._plans(self._blind())

    def _lacks_its_record(self, field: Field) -> bool:
        """Nothing else will help until what it refers to can be created."""
        wanted = self._draft.inputs.get(field.key)
        is_unmet = field.key in self._draft.sent and not field.source and self._optional_holder(field) is None
        return is_unmet and wanted is not None and self._draft.references.awaits_its_creation(wanted)

    def _plans(self, choices: Iterable[Choices]) -> Iterator[Plan]:
        return (replace(self._plan, choices=each) for each in choices)

    def _targeted(self) -> Iterator[Choices]:
        """Changes to the inputs that the refusal names."""
        yield from itertools.islice(standards.patch_documents(self._attempt), 3)
        unsent = [field.key for field in self._blamed if field.key not in self._draft.sent]
        if len(unsent) > 1:
            yield self._choices.sending(unsent)
        yield from _in_turns([self._for_blamed(field) for field in self._blamed] + [self._undeclared()])
        yield from self._shares()
        if not self._blamed and self._attempt.refusal:
            yield from self._in_named_formats(self._attempt.refusal.text)

    def _shares(self) -> Iterator[Choices]:
        """The numbers in a list may have to add up to a total that the refusal or the description gives."""
        refusal = self._attempt.refusal
        said = f"{refusal.text if refusal else ''} {prose.text_of(self._attempt.operation)}"
        for field in self._draft.sent.values():
            holder = self._draft.sent.get((field.place, field.path[:-2])) if field.path[-2:-1] == (0,) else None
            if holder and isinstance(holder.value, list) and type(field.value) is int and not field.source:
                text = f"{said} {holder.schema.get('description', '')} {field.schema.get('description', '')}"
                shares = (int(total) // len(holder.value) for total in dict.fromkeys(re.findall(r"\b10{2,6}\b", text)))
                yield from (self._with(field, Source(share)) for share in shares)

    def _in_named_formats(self, refusal: str) -> Iterator[Choices]:
        texts = [field for field in self._draft.sent.values() if values.is_fresh(field.value)]
        for value in values.in_formats_named(refusal):
            yield from (self._with(field, Source(value)) for field in texts[:MAX_BLAMED])

    def _for_blamed(self, field: Field) -> Iterator[Choices]:
        if field.key not in self._draft.sent:
            yield self._choices.sending([field.key])
            yield from itertools.islice(self._other_values(field), 0 if field.place == "body" else 3)
            return
        if field.key in self._draft.dates:
            yield from itertools.islice(self._other_timings(), 2)
        hints = self._hints(field)
        yield from hints[:2]
        if holder := self._optional_holder(field):
            yield self._choices.without([holder])
        yield from _in_turns([iter(hints[2:]), self._other_values(field), self._copies(field), self._entries(field)])
        if field.key in self._draft.dates:
            yield from self._other_timings()

    def _hints(self, field: Field) -> list[Choices]:
        wanted, refusal = self._draft.inputs.get(field.key), self._attempt.refusal
        if not wanted or not refusal or field.source:
            return []
        if field.key in self._draft.files:
            return [self._with(field, Source(upload)) for upload in uploads(refusal.text)[:1]]
        names = {other.name for other in self._draft.fields}
        hinted = formats.hinted_values(wanted, refusal, self._attempt.sent.get(field), names)
        return [self._with(field, Source(value)) for value in hinted]

    def _other_values(self, field: Field) -> Iterator[Choices]:
        wanted = self._draft.inputs.get(field.key)
        if isinstance(field.value, list) and field.value:
            yield self._with(field, Source([]))
        if not wanted or field.key in self._draft.dates or (field.source and field.source.is_fixed):
            return
        references = self._draft.references
        sources = [*references.likely(wanted), *references.others(wanted)]
        if not (field.source and wanted.is_plainly_a_key):
            sources += map(Source, self._draft.plain_options(wanted))
        if wanted.place != "body" and wanted.can_refer:  # such as a mask of the fields to change
            changed = [f for f in self._draft.sent.values() if f.place == "body" and values.is_fresh(f.value)]
            sources += [Source(each.name) for each in changed[-1:]]
        yield from (self._with(field, source) for source in sources)

    def _entries(self, field: Field) -> Iterator[Choices]:
        """An input may name an entry of a list that is sent with it, as a default names one of the options."""
        if field.place != "body" or field.source or not isinstance(field.value, str) or 0 in field.path:
            return
        for entry in self._draft.sent.values():
            if 0 in entry.path and values.is_fresh(entry.value):
                yield self._with(field, Source(SHARED_TEXT)).with_value(entry.key, Source(SHARED_TEXT))

    def _by_full_names(self) -> Iterator[Choices]:
        """An API that wants one reference as `shelves/7` wants them all so."""
        choices = self._choices
        for field in self._draft.sent.values():
            resource = field.source.resource if field.source else None
            full = [handle for handle in resource.handles if "/" in str(handle.sample)] if resource else []
            if resource and full and field.place != "header":
                choices = choices.with_value(field.key, resource.source_of(full[0].expression))
        yield choices

    def _copies(self, field: Field) -> Iterator[Choices]:
        if wanted := self._draft.inputs.get(field.key):
            for value in formats.copied_values(wanted, self._known.samples.get(field.name, [])):
                yield self._with(field, Source(value))

    def _undeclared(self) -> Iterator[Choices]:
        """A word of the refusal may be a field that the description forgot. A trial shows whether it is."""
        refusal, operation = self._attempt.refusal, self._attempt.operation
        is_about_the_body = refusal is not None and refusal.status in _INVALID and not self._blamed
        if not (refusal and is_about_the_body) or operation.method not in ("POST", "PUT", "PATCH"):
            return
        keys = [key for key in refusal.keys if self._known.error_keys[key] <= {operation.key}]
        quoted = re.findall(r"""[`'"](\w+)[`'"]""", refusal.text)
        spoken = re.findall(r"\w+", refusal.text)[:30]
        described = [word for word in [*keys, *spoken] if word in self._known.layout.field_names]
        ends = [*spoken[:1], *spoken[-1:]] if len(spoken) <= 6 else []
        taken = {field.name for field in self._draft.fields}
        names = [name for name in dict.fromkeys([*quoted, *described, *keys[-1:], *ends]) if name not in taken]
        for name in names[:MAX_UNDECLARED]:
            yield replace(self._choices, undeclared=(*self._choices.undeclared, name))

    def _recast(self) -> Iterator[Plan]:
        """Another sender, or someone else where an input names an actor, who may be a member already or not yet."""
        for field in self._draft.sent.values():
            if field.source and field.source.person and field.key not in self._choices.values:
                yield from self._plans(itertools.islice(self._other_values(field), 2))
        is_disguised = self._attempt.status < 300  # a refusal with 200 does not say that it is about the sender
        users = self._known.config.actors_in("user")
        for actor in self._actors:
            if actor != self._plan.actor and (is_disguised or (actor in users and self._attempt.given)):
                yield replace(self._plan, actor=actor)

    def _waiting(self) -> Iterator[Plan]:
        is_pending = any(r.recipe.answer.status_code == HTTPStatus.ACCEPTED for r in self._attempt.resources[:1])
        if is_pending and self._attempt.step.is_read and not self._plan.waits:
            yield replace(self._plan, waits=True)

    def _prepared(self) -> Iterator[Plan]:
        plan = self._plan
        # A complaint about plain values is seldom about the state of anything.
        is_about_values = bool(self._blamed) and not any(field.source for field in self._blamed)
        recipes = preparations(self._known.api_map, self._attempt, only_hinted=is_about_values)
        later = []
        for recipe in recipes:
            if plan.preparations:  # alone first: a needless step before it may work only thanks to a bug
                yield replace(plan, preparations=(recipe,))
            prepared = replace(plan, preparations=(*plan.preparations, recipe))
            yield prepared
            yield from (replace(prepared, choices=choices) for choices in self._swapped())
            if plenty := generous(recipe):
                later.append(replace(prepared, customised=(*plan.customised, plenty)))
        made = [resource.recipe for resource in self._attempt.resources if resource.recipe.made is resource]
        for recipe in [*plan.preparations, *made[:2]]:
            if (plenty := generous(recipe)) and plenty not in plan.customised:
                yield replace(plan, customised=(*plan.customised, plenty))
        yield from later
        is_about_state = self._attempt.status in (HTTPStatus.CONFLICT, HTTPStatus.OK) and not self._blamed
        for recipe in made[:1] if is_about_state and not plan.customised else ():
            yield from (replace(plan, customised=(turned,)) for turned in with_a_flag_turned(recipe))

    def _swapped(self) -> Iterator[Choices]:
        """A preparation acts on the first of two records of one kind, and it may be the second that needs it."""
        for one, other in itertools.combinations(self._draft.sent.values(), 2):
            first, second = one.source, other.source
            if first and second and first.is_ours and first.resource is second.resource and first != second:
                yield self._choices.with_value(one.key, second).with_value(other.key, first)
                return

    def _scoped(self) -> Iterator[Choices]:
        """An optional reference that the operation cannot do without, such as the scope of a list."""
        unsent = [field for field in self._unsent() if field.source and not field.source.person]
        unsent.sort(key=lambda field: field.place != "header")
        yield from (self._choices.sending([field.key]) for field in unsent[:3])

    def _other_records(self) -> Iterator[Choices]:
        references = [field for field in self._draft.sent.values() if field.source]
        yield from _in_turns([itertools.islice(self._other_values(field), 5) for field in references[:MAX_BLAMED]])

    def _guessed(self) -> Iterator[Choices]:
        """Our own records, and then catalogues, for an input whose name points to none."""
        yield from self._as_described()
        yield from self._as_a_pair()
        plain = [field for field in self._plain() if field.name not in self._choices.undeclared]
        suspects = [field for field in self._blamed if field in plain]
        if not self._blamed:
            suspects = sorted(plain, key=lambda field: not self._draft.inputs[field.key].is_plainly_a_key)[:3]
        for field in suspects:
            for source in self._draft.references.guesses(self._draft.inputs[field.key]):
                yield self._with(field, source)

    def _as_described(self) -> Iterator[Choices]:
        """All at once, the inputs whose descriptions speak of a kind of record. No two get the same one."""
        choices, taken = self._choices, set()
        for field in self._plain():
            sources = self._draft.references.described(self._draft.inputs[field.key])
            if source := next((source for source in sources if source.template not in taken), None):
                choices = choices.with_value(field.key, source)
                taken.add(source.template)
        yield from [choices] if taken else []

    def _as_a_pair(self) -> Iterator[Choices]:
        """Two inputs may each name an entry of one list, as a source and a target do."""
        unnamed = [field for field in self._plain() if field.required and field.name not in values.FREE_TEXT]
        texts = [field for field in unnamed if values.is_fresh(field.value)]
        if len(texts) == 2:
            for source in self._draft.references.listed(self._draft.inputs[texts[0].key]):
                yield self._with(texts[0], source).with_value(texts[1].key, another(source))

    def _plain(self) -> list[Field]:
        return [field for field in self._draft.sent.values() if field.key in self._draft.inputs and not field.source]

    def _blind(self) -> Iterator[Choices]:
        """One input at a time, for a refusal that names none or is not cured where it points."""
        choices, sent = self._choices, list(self._draft.sent.values())
        if optional := [field.key for field in sent if not field.required]:
            yield choices.without(optional)
        yield from self._scoped()
        yield from itertools.islice(self._other_timings(), 2)
        yield from self._by_full_names()
        yield from self._other_records()
        if any(field.place == "body" for field in self._unsent()):
            yield replace(choices, everything=True)
        for branch in range(choices.branch + 1, self._draft.branches):
            yield replace(choices, branch=branch)
        yield from (choices.sending([field.key]) for field in self._unsent()[:MAX_BLIND] if field.place != "header")
        others = [_in_turns([self._other_values(field), self._copies(field)]) for field in sent[:MAX_BLIND]]
        yield from _in_turns([itertools.islice(each, 3) for each in others])
        yield from self._other_timings()

    def _other_timings(self) -> Iterator[Choices]:
        if self._draft.dates & self._draft.sent.keys():
            for timing in range(self._choices.timing + 1, len(dates.TIMINGS)):
                yield replace(self._choices, timing=timing)

    def _unsent(self) -> list[Field]:
        """The fields that could be added without a holder."""
        sent = self._draft.sent
        unsent = (field for field in self._draft.fields if field.key not in sent)
        return [field for field in unsent if len(field.path) == 1 or (field.place, field.path[:-1]) in sent]

    def _optional_holder(self, field: Field) -> InputKey | None:
        keys = ((field.place, field.path[:end]) for end in range(len(field.path), 0, -1))
        return next((key for key in keys if key in self._draft.sent and not self._draft.sent[key].required), None)

    def _with(self, field: Field, source: Source) -> Choices:
        return self._choices.with_value(field.key, source)


def _in_turns(groups: list[Iterator[Item]]) -> Iterator[Item]:
    """The first of each group, then the second of each, and so on."""
    for row in itertools.zip_longest(*groups):
        yield from (item for item in row if item is not None)
