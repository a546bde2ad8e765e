import asyncio
import threading

from explorer.client.fetching import read_description
from explorer.client.messages import Call
from explorer.discover.learner import Learner
from tests.support.apis.service import INTEGER, array, record
from tests.support.apis.styled import CONFIG, Racks, Style
from tests.support.live import open_runner
from tests.support.probing import config_for


def test_a_record_is_ours_although_a_list_showed_it_before_its_creation_answered():
    api, tickets = Racks(Style()), {}
    stored, listed = threading.Event(), threading.Event()
    ticket = record(id=INTEGER)

    def add_ticket(*_):
        made = tickets.setdefault(str(len(api.requests)), {"id": len(api.requests)})
        stored.set()
        listed.wait(5)
        return 201, made

    api.add("POST /tickets", None, returns=ticket, status=201)
    api.routes["POST /tickets"] = add_ticket
    api.add("GET /tickets", lambda *_: (200, list(tickets.values())), returns=array(ticket))
    api.add("GET /tickets/{id}", lambda key, _: (200, tickets[key]) if key in tickets else (404, {}), returns=ticket)

    async def race(config):
        async with open_runner(config, await read_description(config)) as runner:
            listed.set()
            await Learner(runner).learn()
            stored.clear()
            listed.clear()
            client, actor = runner.client, config.default_actor
            making = asyncio.create_task(client.send(Call(actor, "POST", "/tickets"), "step"))
            await asyncio.to_thread(stored.wait, 5)
            await client.send(Call(actor, "GET", "/tickets"), "step")
            listed.set()
            made = await making
            return client.ledger.is_ours(["ticket"], str(made.data["id"]))

    with api:
        assert asyncio.run(race(config_for(api.url, CONFIG)))
