"""The request that removes what a step made, where the step does not give one."""

from __future__ import annotations

from http import HTTPStatus

from explorer.apimap.keys import MADE
from explorer.apimap.model import Resource
from explorer.apimap.paths import fill, path_templates, shape
from explorer.apimap.removals import adapted
from explorer.client.context import Context
from explorer.client.messages import Call, Response
from explorer.scenario import expressions, templates
from explorer.scenario.model import COPY_INDEX, Step, Undo


def has_created(context: Context, answer: Response) -> bool:
    if answer.new_keys or context.api_map.made_by(answer.exchange.operation or "") or undo_in_place(context, answer):
        return True
    return answer.status_code == HTTPStatus.CREATED and answer.exchange.operation not in context.api_map.recipes


def derived_undo(context: Context, step: Step, answer: Response, resource: Resource | None) -> Undo | None:
    """As its resource's trial showed, or else at the address that the description gives such records."""
    key = answer.exchange.operation or ""
    resource = resource or context.api_map.made_by(key)
    if resource and (undo := adapted(resource.removal, resource, _spelt_out(context, step, answer))):
        return undo
    if undo_in_place(context, answer):
        # A call would give another value next time.
        is_repeatable = "(" not in step.path and (step.each or not step.varies_by_copy)
        path = _spelt_out(context, step, answer).path if step.is_link else step.path.partition("?")[0]
        return Undo(request=f"DELETE {path}") if is_repeatable else None
    operation, facts = context.description.get(key), context.api_map.outline.facts.get(key)
    if not (operation and facts and facts.remover and answer.new_keys):
        return None
    made = f"{step.id}[{COPY_INDEX}]" if step.is_repeated else step.id
    path = _spelt_out(context, step, answer).path
    parents = path_templates(operation, path) if len(facts.remover.path_names) > 1 else []
    own = expressions.rename(answer.new_keys[0].expression, {MADE: made})
    return None if parents is None else Undo(request=fill(facts.remover, [*parents, f"${{{own}}}"]))


def aids_to_removal(context: Context, step: Step, answer: Response) -> tuple[Undo | None, Undo | None]:
    """The read that shows the record, where that is no GET, and the action that its delete has to follow."""
    api_map = context.api_map
    if not (resource := api_map.made_by(answer.exchange.operation or "")):
        return None, None
    reader = api_map.reader(resource)
    read = _as_request(reader.step) if reader and reader.operation.method != "GET" else None
    actions = [first for recipe in api_map.at(resource, "delete") for first in recipe.preparations[:1]]
    preparation = next((_as_request(action.step) for action in actions if action.target is resource), None)
    step = _spelt_out(context, step, answer)
    return adapted(read, resource, step), adapted(preparation, resource, step)


def may_have_created(context: Context, answer: Response) -> bool:
    """Whether it was a creation, and its answer leaves open what became of it."""
    key = answer.exchange.operation or ""
    facts, recipe = context.api_map.outline.facts.get(key), context.api_map.recipes.get(key)
    creates = recipe.role == "create" if recipe else facts is not None and facts.effect == "create"
    return creates and not answer.is_client_error and not answer.is_redirect


def _spelt_out(context: Context, step: Step, answer: Response) -> Step:
    """A link as the path of the operation that it led to, with each key cut from the link, for an undo to name."""
    if not step.is_link or not (operation := context.description.get(answer.exchange.operation or "")):
        return step
    described = operation.path.rstrip("/").split("/")
    sent = answer.exchange.target.partition("?")[0]
    from_end = [index - sent.count("/") - 1 for index, part in enumerate(described) if part[:1] + part[-1:] == "{}"]
    if sent.rstrip("/").count("/") + 1 != len(described) or len(from_end) != len(operation.path_names):
        return step  # a key is not one whole segment
    segments = f"{templates.as_expression(step.path)}.split('?')[0].split('/')"
    return step.model_copy(update={"request": fill(operation, [f"${{{segments}[{index}]}}" for index in from_end])})


def _as_request(step: Step) -> Undo:
    return Undo(request=step.request, query=step.query, headers=step.headers, body=step.body)


def undo_in_place(context: Context, answer: Response) -> Call | None:
    """What a PUT or PATCH created, or linked to its sender, is deleted at the same URL."""
    exchange = answer.exchange
    removable = context.description.get((exchange.operation or "").replace(exchange.method, "DELETE", 1))
    if exchange.method not in ("PUT", "PATCH") or not removable:
        return None
    collection, _, keys = shape(removable.path).partition("/{}")
    is_link = (
        not answer.request.content and set(keys) <= set("/{}") and not context.description.get(f"POST {collection}")
    )
    is_linked = is_link and exchange.method == "PUT" and answer.status_code == HTTPStatus.NO_CONTENT
    if answer.status_code == HTTPStatus.CREATED or is_linked:
        return Call(exchange.actor, "DELETE", exchange.target.partition("?")[0])
    return None
