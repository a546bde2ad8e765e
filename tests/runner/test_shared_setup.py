"""A record of the set-up is made once, and again only when a write may have changed it."""

import asyncio
import re
from pathlib import Path

from explorer.scenario.model import Step
from tests.support.apis import bank
from tests.support.apis.service import config_of
from tests.support.commands import explorer, explorer_json
from tests.support.live import described, open_runner
from tests.support.probing import config_for
from tests.support.servers import Api

ORDER = Step(id="order", request="POST /orders", body={"note": "${unique()}"})
LINE = Step(id="line", request="POST /orders/${order['id']}/lines", body={"note": "${unique()}"})
SENDING = Step(id="sending", request="POST /orders/${order['id']}/send")
CHANGE_LINE = "PATCH /orders/${order['id']}/lines/${line['id']}"
CHANGE_ORDER = "PATCH /orders/${order['id']}"
ROUTES = {
    "POST /orders": 201,
    "POST /orders/{order}/lines": 201,
    "POST /orders/{order}/send": 200,
    "PATCH /orders/{order}": 200,
    "PATCH /orders/{order}/lines/{line}": 200,
}


def made_for(*runs):
    """What was sent as set-up. Each run is a set-up, a request, and whether the API accepts that."""
    api = Api()

    def answer(status):
        return lambda request: 400 if request.json == {"note": ""} else (status, {"id": len(api.requests)})

    async def run():
        config = config_for(api.url, 'writes = "any"\n' + config_of(["alice", "bob"]))
        async with open_runner(config, described(*ROUTES)) as runner, runner.setups.borrow() as shared:
            for setup, request, is_accepted in runs:
                step = Step(id="response", request=request, body={"note": "new" if is_accepted else ""})
                async with shared.ready(setup, [step]) as ready:
                    await runner.begin(ready).perform([step])

    api.routes = {line: answer(status) for line, status in ROUTES.items()}
    with api:
        asyncio.run(run())
    return [line.rpartition("/")[2] for line in api.sent("POST")]


def test_a_refused_write_leaves_the_set_up_as_it_was():
    assert made_for(*[([ORDER, LINE], CHANGE_LINE, False)] * 3) == ["orders", "lines"]


def test_after_an_accepted_write_only_its_target_is_made_again():
    assert made_for(*[([ORDER, LINE], CHANGE_LINE, True)] * 2) == ["orders", "lines", "lines"]


def test_a_parent_whose_child_was_written_to_is_not_aimed_at():
    assert made_for(([ORDER, LINE], CHANGE_LINE, True), ([ORDER], CHANGE_ORDER, False)) == ["orders", "lines", "orders"]


def test_a_record_with_a_child_or_an_action_does_not_pass_for_a_new_one():
    runs = [(setup, CHANGE_ORDER, False) for setup in ([ORDER, LINE], [ORDER, SENDING], [ORDER])]
    assert made_for(*runs) == ["orders", "lines", "orders", "send", "orders"]


def test_a_longer_set_up_builds_on_a_shorter_one_unless_its_order_forbids():
    runs = [(setup, CHANGE_ORDER, False) for setup in ([ORDER], [ORDER, SENDING], [ORDER, LINE, SENDING])]
    assert made_for(*runs) == ["orders", "send", "orders", "lines", "send"]


def test_one_users_record_is_made_after_anothers_where_the_set_up_says_so():
    theirs, ours = ORDER.changed(id="theirs", actor="bob"), ORDER.changed(actor="alice")
    change = "PATCH /orders/${theirs['id']}"
    assert made_for(([theirs], change, False), *[([ours, theirs], change, False)] * 2) == ["orders"] * 3


def test_a_limit_on_leftovers_stops_only_the_checks_that_need_another():
    needed = ["POST /accounts*", "DELETE /accounts/*", "POST /transfers", "GET /transfers/*"]
    Path("explorer.toml").write_text(f"include = {needed}\n{bank.CONFIG}")
    with bank.build() as api:
        summary = explorer(api.url, "--model", "none", "--max-leftovers", 5, "--workers", 1).stdout
    rows = {row["operation"]: row for row in explorer_json("coverage")["operations"]}
    assert "the limit of --max-leftovers" in str(rows["POST /transfers"])
    assert re.search(r"POST /transfers \(.*\) and 4 more like it", summary)
    assert rows["GET /transfers/{transferId}"]["reached"]
